"""Messages and facts that stay in the prompt word for word."""

from typing import NamedTuple

from pannier.core.errors import PannierError
from pannier.core.messages import Message
from pannier.store import Store

MAX_FACT_CHARACTERS = 2000


class Pin(NamedTuple):
    id: int
    message_id: int | None  # None for a typed fact, which holds on every branch
    role: str
    text: str


def pins_of(store: Store, chat_id: str) -> list[Pin]:
    sql = "SELECT id, message_id, role, text FROM pins WHERE chat_id = ? ORDER BY id"
    return [Pin(*row) for row in store.db.rows(sql, chat_id)]


def pinned_ids(store: Store, chat_id: str) -> set[int]:
    return {pin.message_id for pin in pins_of(store, chat_id) if pin.message_id}


def toggle_pin(store: Store, message: Message) -> None:
    with store.db.transaction():
        if not store.db.run("DELETE FROM pins WHERE message_id = ?", message.id).rowcount:
            sql = "INSERT INTO pins VALUES (NULL, ?, ?, ?, ?)"
            store.db.run(sql, message.chat_id, message.id, message.role, message.text)


def pin_fact(store: Store, chat_id: str, text: str) -> None:
    text = text.strip()
    if not 0 < len(text) <= MAX_FACT_CHARACTERS:
        raise PannierError(f"Type a fact of up to {MAX_FACT_CHARACTERS:,} characters to pin it.")
    if all(pin.message_id or pin.text != text for pin in pins_of(store, chat_id)):
        store.db.run("INSERT INTO pins VALUES (NULL, ?, NULL, 'user', ?)", chat_id, text)


def unpin(store: Store, pin_id: int) -> None:
    store.db.run("DELETE FROM pins WHERE id = ?", pin_id)
