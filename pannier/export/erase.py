"""Deleting chats for good."""

from collections.abc import Iterable

from pannier.store import Store


def erase(store: Store, chat_ids: Iterable[str]) -> None:
    """Removes the chats from every table, and their words from the database's files."""
    db = store.db
    with db.transaction():
        for chat_id in chat_ids:
            store.chats.purge(chat_id)
        # A full-text index only marks an entry as deleted, and keeps its words until it is merged.
        for (index,) in db.rows("SELECT name FROM sqlite_schema WHERE sql LIKE 'CREATE VIRTUAL TABLE % USING fts5(%'"):
            db.run(f"INSERT INTO {index} ({index}) VALUES ('optimize')")
    db.rows("PRAGMA wal_checkpoint(TRUNCATE)")
