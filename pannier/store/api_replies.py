"""The replies that the API gave, and to which key."""

from typing import Literal

from pannier.store.database import Database


class ApiReplies:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, message_id: int, key_id: str, asked: str) -> None:
        self._db.run("INSERT INTO api_replies VALUES (?, ?, ?, '')", message_id, key_id, asked)

    def set_answered(self, message_id: int, answered: str) -> None:
        self._db.run("UPDATE api_replies SET answered = ? WHERE message_id = ?", answered, message_id)

    def find(self, column: Literal["asked", "answered"], digest: str) -> int | None:
        found: int | None = self._db.value(f"SELECT max(message_id) FROM api_replies WHERE {column} = ?", digest)
        return found

    def key_of(self, message_id: int) -> str | None:
        found: str | None = self._db.value("SELECT key_id FROM api_replies WHERE message_id = ?", message_id)
        return found

    def recent(self, limit: int) -> dict[int, str]:
        """Returns the key of each of the latest replies, newest first."""
        rows = self._db.rows("SELECT message_id, key_id FROM api_replies ORDER BY message_id DESC LIMIT ?", limit)
        return {row[0]: row[1] for row in rows}

    def chat_ids(self) -> list[str]:
        sql = "SELECT DISTINCT chat_id FROM api_replies JOIN messages ON id = message_id"
        return [row[0] for row in self._db.rows(sql)]
