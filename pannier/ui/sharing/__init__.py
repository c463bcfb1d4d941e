"""Links, guests, export and backups on the page."""
