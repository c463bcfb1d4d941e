"""A whole chat as a JSON file. A file to import may come from anyone."""

import hashlib
import json
import re
import time
from typing import Any

from pydantic import BaseModel, ValidationError

from pannier.core.errors import PannierError
from pannier.core.messages import PIN_SOURCE, PINS_HEADING, Chat, Message, new_id
from pannier.core.text import shorten
from pannier.export.transcript import local_time
from pannier.store import Store
from pannier.store.archive import Records, WholeChat, upgraded
from pannier.store.database import VERSION

FORMAT = "pannier-chat"
# What the user allowed is no part of what was said, and a file from elsewhere must not be able to allow anything.
GRANTS = "grants"


class ChatFile(BaseModel):
    format: str = FORMAT
    version: int = VERSION  # of the schema that the records follow
    chat: Chat
    pinned: bool = False
    folder: str = ""
    messages: list[Message]
    records: Records = {}
    records_digest: str = ""  # records hold JSON inside text, where no type check would notice damage


def _digest(records: Records) -> str:
    # A program that only reformats the file may sort its keys, or write 1.0 as 1.
    same_numbers = json.loads(json.dumps(records), parse_int=float)
    return hashlib.sha256(json.dumps(same_numbers, sort_keys=True).encode()).hexdigest()


def to_json(store: Store, chat: Chat) -> str:
    whole = store.archive.take(chat.id) or WholeChat(chat, [])
    whole.records.pop(GRANTS, None)
    _drop_libraries(whole.chat, *whole.messages)
    _drop_other_pins(whole)
    text = ChatFile(**vars(whole), records_digest=_digest(whole.records)).model_dump_json(indent=1)
    # JSON may hold these as they are, but a terminal would obey them.
    return re.sub("[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text) + "\n"


def import_chat(store: Store, fields: dict[str, Any]) -> Chat:
    """Adds the file's chat as a new one, at the top of the list. A file that is refused changes nothing."""
    if fields.get("version") not in range(1, VERSION + 1):
        raise PannierError("The file is from a newer Pannier; upgrade Pannier and import it again.")
    try:
        whole = _as_new(ChatFile.model_validate(fields))
        with store.transaction():
            chat = store.archive.put(whole)
            _read_back(store, chat)
        return chat
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise _damaged(f"{shorten(place, 80)} is missing or wrong") from error
    except (ValueError, OverflowError, OSError) as error:
        raise _damaged(str(error)) from error


def _as_new(file: ChatFile) -> WholeChat:
    file.records.pop(GRANTS, None)
    if file.records and file.records_digest != _digest(file.records):
        raise ValueError('its "records" were changed')
    anew = {"id": new_id(), "title": shorten(file.chat.title, 200), "updated": time.time()}
    chat = file.chat.model_copy(update=anew | {"listed": True, "deleted": None})
    _drop_libraries(chat, *file.messages)
    whole = WholeChat(chat, file.messages, file.records, file.pinned, file.folder)
    return upgraded(whole, file.version) if file.version < VERSION else whole


def _drop_libraries(*holders: Chat | Message) -> None:
    """An export does not tell the path of the owner's folder, and a file from elsewhere may not name one here."""
    for holder in holders:
        if holder.settings:
            holder.settings = holder.settings.changed(library="")


def _drop_other_pins(whole: WholeChat) -> None:
    """Facts pinned for all chats, now or once, are the user's and not this chat's. They head a prompt's pins."""
    own = [f": {pin['text']}\n" for pin in whole.records.get("pins", [])]
    for piece in whole.records.get("request_pieces", []):
        sent = json.loads(str(piece["json"]))
        text = sent.get("content") if isinstance(sent, dict) else None
        if isinstance(text, str) and text.startswith(PINS_HEADING):
            after_speaker = re.sub(r"^\s*\w+", "", text.removeprefix(PINS_HEADING)) + "\n"
            if not after_speaker.startswith(tuple(own)):
                piece["json"] = json.dumps(sent | {"content": "[Pins and any summary, left out of the export]"})
    for message in whole.messages:
        for figure in message.figures:
            if figure.source == PIN_SOURCE:
                figure.quote = ""


def _read_back(store: Store, chat: Chat) -> None:
    """Fails now, while it can be undone, on values that can be stored but not loaded or shown."""
    store.chats.get(chat.id)
    local_time(chat.created)
    for message in store.messages.all(chat.id):
        local_time(message.created)
        if message.role == "assistant" and message.settings is None:
            raise ValueError("a reply has no settings")


def _damaged(why: str) -> PannierError:
    return PannierError(f"The file is damaged ({why}), so nothing was imported; export the chat again.")
