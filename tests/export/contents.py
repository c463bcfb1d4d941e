"""Views of a store that do not depend on its ids."""

import io
import json

from pannier.export.importing import import_file
from pannier.store.user import OWNER_ID, User


def imported(store, data):
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    return import_file(User(OWNER_ID, store), io.BytesIO(data))


def import_chat(store, data):
    return store.chats.get(imported(store, data).chat_id)


def dump(store):
    with store._db.transaction() as connection:
        return list(connection.iterdump())


def contents(store, chat_id):
    messages = store.messages.all(chat_id)
    place = {message.id: number for number, message in enumerate(messages)}
    calls = "SELECT message_id, tool, arguments, result FROM tool_calls JOIN tool_results USING (id) WHERE chat_id = ?"
    chat = store.chats.get(chat_id)
    return {
        "chat": (chat.title, chat.settings, chat.created, place[chat.head_id]),
        "tree": [place.get(message.parent_id) for message in messages],
        "messages": [message.model_dump(exclude={"id", "chat_id", "parent_id"}) for message in messages],
        "requests": [store.requests.of(message.id) for message in messages],
        "calls": [(place[row[0]], *row[1:]) for row in store._db.rows(calls, chat_id)],
        "folder": store.chats.listing(chat_id).folder,
        "pins": [(place.get(pin.message_id), pin.text) for pin in store.pins.of(chat_id)],
        "compactions": [
            (
                one.summary,
                [place[link] for link in (one.anchor_id, one.through_id, *one.elsewhere)],
                [(place[detail.message_id], detail.text) for detail in one.details],
            )
            for one in store.compactions.history(store.compactions.in_force(chat_id, chat.head_id), 9)
        ],
        "files": {
            file.name: store.attachments.image(chat_id, file.id)
            or [one.text for one in store.attachments.passages(file)]
            for file in store.attachments.files(chat_id)
        },
        "found": len(store.indexes.files(store.attachments.files(chat_id)).holders(["quokkafile"], 9)),
        "outputs": [row[0] for row in store._db.rows("SELECT data FROM outputs WHERE chat_id = ?", chat_id)],
    }
