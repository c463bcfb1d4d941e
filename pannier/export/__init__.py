"""Chats as files, and backups of the whole data folder."""
