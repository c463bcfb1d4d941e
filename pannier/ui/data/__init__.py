"""The Data page: imports, backups and deleted chats."""
