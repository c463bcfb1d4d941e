"""The sheets of attached tables."""

from collections.abc import Iterable

from pannier.store.database import Database


class TableFiles:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, chat_id: str, attachment_id: str, sheets: Iterable[tuple[str, str]]) -> None:
        sql = "INSERT OR IGNORE INTO attachment_sheets VALUES (?, ?, ?, ?, ?)"
        for number, (name, text) in enumerate(sheets):
            self._db.run(sql, chat_id, attachment_id, number, name, text)

    def sheets(self, chat_id: str, attachment_id: str) -> list[tuple[str, str]]:
        """Returns the name and the text of each."""
        sql = "SELECT name, text FROM attachment_sheets WHERE chat_id = ? AND attachment_id = ? ORDER BY number"
        return [(name, text) for name, text in self._db.rows(sql, chat_id, attachment_id)]
