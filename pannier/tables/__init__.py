"""Users' tables: read as people save them, and queried exactly."""
