"""All that a store holds of one chat, taken out and put back in."""

from dataclasses import dataclass

from pannier.core.messages import Chat, Message
from pannier.export.records import Records, Table, read_records, write_records
from pannier.store import Store


@dataclass(frozen=True)
class WholeChat:
    chat: Chat
    messages: list[Message]
    records: Records


def take(store: Store, schema: list[Table], chat: Chat) -> WholeChat:
    with store.db.transaction():
        now = store.chats.get(chat.id) or chat
        return WholeChat(now, store.messages.all(chat.id), read_records(store.db, schema, chat.id))


def put(store: Store, schema: list[Table], whole: WholeChat) -> Chat:
    """Adds all of the chat or none of it. Raises ValueError if its messages are not a tree of turns."""
    chat, added = whole.chat.model_copy(update={"head_id": None}), dict[int, Message]()
    with store.db.transaction():
        store.chats.add(chat)
        for message in whole.messages:
            parent = added.get(message.parent_id or 0)
            expected = "assistant" if parent and parent.role == "user" else "user"
            if message.id in added or bool(parent) != (message.parent_id is not None) or message.role != expected:
                raise ValueError(f"message {message.id} is out of place")
            copy = message.model_copy(deep=True, update={"chat_id": chat.id, "parent_id": parent and parent.id})
            added[message.id] = store.messages.add(_settled(copy))
        if whole.chat.head_id is not None:
            if whole.chat.head_id not in added:
                raise ValueError("its last message is missing")
            chat.head_id = added[whole.chat.head_id].id
            store.db.run("UPDATE chats SET head_id = ? WHERE id = ?", chat.head_id, chat.id)
        write_records(store.db, schema, chat.id, whole.records, {old: new.id for old, new in added.items()})
    return chat


def _settled(message: Message) -> Message:
    """No turn runs in a copy, and no call in it may wait for its chance to run."""
    if message.status == "running":
        message.status = "stopped"
    for call in message.calls:
        if call.status in ("pending", "waiting", "running"):
            call.status, call.result = "error", "The chat was copied before this call ended; its outcome is unknown."
    return message
