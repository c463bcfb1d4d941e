"""Views of a store that do not depend on its ids."""

from pannier.documents.shelf import Shelf
from pannier.memory.checkpoints import fold_in_force, history
from pannier.memory.pins import pinned_ids


def dump(store):
    with store.db.transaction() as connection:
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
        "calls": [(place[row[0]], *row[1:]) for row in store.db.rows(calls, chat_id)],
        "pins": [place[pinned] for pinned in pinned_ids(store, chat_id)],
        "folds": [
            (fold.summary, place[fold.anchor_id], place[fold.through_id], [place[one] for one in fold.elsewhere])
            for fold in history(store, fold_in_force(store, chat_id, chat.head_id), 9)
        ],
        "passages": [found[:2] for found in Shelf(store, chat_id).matches("quokkafile")],
    }
