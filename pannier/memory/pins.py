"""The old names of `store.pins`, until the chat page has moved."""

from pannier.core.messages import Message
from pannier.store import Store


def pinned_ids(store: Store, chat_id: str) -> set[int]:
    return store.pins.message_ids(chat_id)


def toggle_pin(store: Store, message: Message) -> None:
    store.pins.toggle(message)
