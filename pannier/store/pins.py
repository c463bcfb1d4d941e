"""Messages and facts that stay in the prompt word for word."""

from typing import NamedTuple

from pannier.core.errors import PannierError
from pannier.core.messages import Message
from pannier.store.database import Database

MAX_FACT_CHARACTERS = 2000


class Pin(NamedTuple):
    id: int
    chat_id: str | None  # None for a fact that holds in all chats
    message_id: int | None  # None for a typed fact, which holds on every branch
    role: str
    text: str


class Pins:
    def __init__(self, db: Database) -> None:
        self._db = db

    def of(self, chat_id: str) -> list[Pin]:
        """Returns the pins for all chats, then the chat's own. Checks and API requests, being unlisted, get none."""
        sql = """SELECT * FROM pins WHERE chat_id = ?1
                 OR chat_id IS NULL AND NOT EXISTS (SELECT 1 FROM chats WHERE id = ?1 AND NOT listed)
                 ORDER BY chat_id, id"""
        return [Pin(*row) for row in self._db.rows(sql, chat_id)]

    def message_ids(self, chat_id: str) -> set[int]:
        return {pin.message_id for pin in self.of(chat_id) if pin.message_id}

    def toggle(self, message: Message) -> None:
        with self._db.transaction():
            if not self._db.run("DELETE FROM pins WHERE message_id = ?", message.id).rowcount:
                sql = "INSERT INTO pins VALUES (NULL, ?, ?, ?, ?)"
                self._db.run(sql, message.chat_id, message.id, message.role, message.text)

    def add_fact(self, chat_id: str | None, text: str) -> None:
        """Pins a fact for one chat or, with None, for all."""
        text = text.strip()
        if not 0 < len(text) <= MAX_FACT_CHARACTERS:
            raise PannierError(f"Type a fact of up to {MAX_FACT_CHARACTERS:,} characters to pin it.")
        sql = """INSERT INTO pins SELECT NULL, ?1, NULL, 'user', ?2
                 WHERE NOT EXISTS (SELECT 1 FROM pins WHERE chat_id IS ?1 AND message_id IS NULL AND text = ?2)"""
        self._db.run(sql, chat_id, text)

    def remove(self, pin_id: int) -> None:
        self._db.run("DELETE FROM pins WHERE id = ?", pin_id)
