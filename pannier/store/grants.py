"""What the user allowed for the rest of a chat."""

from typing import Literal, NamedTuple

from pannier.store.database import Database


class Grant(NamedTuple):
    kind: Literal["tool", "host"]
    subject: str  # a tool's key, or a host off this machine

    def __str__(self) -> str:
        return f"{self.kind}:{self.subject}"


class Grants:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, chat_id: str, grant: Grant) -> None:
        self._db.run("INSERT OR IGNORE INTO grants VALUES (?, ?)", chat_id, str(grant))

    def holds(self, chat_id: str, grant: Grant) -> bool:
        return bool(self._db.value("SELECT 1 FROM grants WHERE chat_id = ? AND name = ?", chat_id, str(grant)))
