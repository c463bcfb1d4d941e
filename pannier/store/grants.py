"""What the user allowed for the rest of a chat."""

from typing import Literal, NamedTuple

from pannier.store.database import Database


class Grant(NamedTuple):
    kind: Literal["tool", "host"]
    subject: str  # a tool's key, or a host off this machine
    scope: str = ""  # the one program or web site that a tool's grant holds for

    def __str__(self) -> str:
        return f"{self.kind}:{self.subject}" + (f"\n{self.scope}" if self.scope else "")


class Grants:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, chat_id: str, grant: Grant) -> None:
        self._db.run("INSERT OR IGNORE INTO grants VALUES (?, ?)", chat_id, str(grant))

    def holds(self, chat_id: str, grant: Grant) -> bool:
        return bool(self._db.value("SELECT 1 FROM grants WHERE chat_id = ? AND name = ?", chat_id, str(grant)))

    def all(self) -> list[tuple[str, str, Grant]]:
        """Returns the id and title of a chat with each of its grants, the newest first."""
        found = []
        for chat_id, title, name in self._db.rows(
            "SELECT chat_id, title, name FROM grants JOIN chats ON chats.id = chat_id"
            " WHERE listed AND deleted IS NULL ORDER BY grants.rowid DESC"
        ):
            kind, _, rest = name.partition(":")
            found.append((chat_id, title, Grant(kind, *rest.split("\n", 1))))
        return found

    def revoke(self, chat_id: str, grant: Grant) -> None:
        self._db.run("DELETE FROM grants WHERE chat_id = ? AND name = ?", chat_id, str(grant))

    def revoke_all(self) -> None:
        self._db.run("DELETE FROM grants")
