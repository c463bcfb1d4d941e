"""A whole chat as a JSON file. A file to import may come from anyone."""

import hashlib
import json
import sqlite3
import time
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from pannier.core.errors import PannierError
from pannier.core.messages import Chat, Message, new_id
from pannier.core.text import shorten
from pannier.export.records import GRANTS, Records, Table, tables
from pannier.export.transcript import local_time
from pannier.export.whole_chat import WholeChat, put, take
from pannier.store import Store

FORMAT = "pannier-chat"
VERSION = 1  # raise it with any migration that changes a chat's tables
MAX_FILE_BYTES = 200_000_000


class ChatFile(BaseModel):
    format: str = FORMAT
    version: int = VERSION
    chat: Chat
    messages: list[Message]
    records: Records = {}
    records_digest: str = ""  # records hold JSON inside text, where no type check would notice damage


def _schema(store: Store) -> list[Table]:
    return [table for table in tables(store.db) if table.name != GRANTS]


def _digest(records: Records) -> str:
    # A program that only reformats the file may sort its keys, or write 1.0 as 1.
    same_numbers = json.loads(json.dumps(records), parse_int=float)
    return hashlib.sha256(json.dumps(same_numbers, sort_keys=True).encode()).hexdigest()


def to_json(store: Store, chat: Chat) -> str:
    whole = take(store, _schema(store), chat)
    file = ChatFile(
        chat=whole.chat, messages=whole.messages, records=whole.records, records_digest=_digest(whole.records)
    )
    return file.model_dump_json(indent=1) + "\n"


def import_chat(store: Store, data: bytes) -> Chat:
    """Adds the file's chat as a new one, at the top of the list. A file that is refused changes nothing."""
    fields = _parse(data)
    try:
        file = ChatFile.model_validate(fields)
        file.records.pop(GRANTS, None)
        if file.records and file.records_digest != _digest(file.records):
            raise ValueError('its "records" were changed')
        anew = {"id": new_id(), "title": shorten(file.chat.title, 200), "updated": time.time()}
        chat = file.chat.model_copy(update=anew | {"listed": True, "deleted": None})
        with store.db.transaction():
            chat = put(store, _schema(store), WholeChat(chat, file.messages, file.records))
            _read_back(store, chat)
        return chat
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise _damaged(f"{shorten(place, 80)} is missing or wrong") from error
    except (ValueError, OverflowError, OSError, sqlite3.IntegrityError) as error:
        raise _damaged(str(error)) from error


def _parse(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_FILE_BYTES:
        raise PannierError(f"An import can be {MAX_FILE_BYTES // 10**6} MB at most; move this chat in a backup.")
    try:
        fields = from_json(data.decode(json.detect_encoding(data)), allow_inf_nan=False)
    except ValueError as error:
        raise PannierError(f"The file is not valid JSON ({error}); export the chat again, as JSON.") from error
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise PannierError("The file is not a Pannier chat; import one that Export saved as JSON.")
    if fields.get("version") != VERSION:
        raise PannierError("The file is from another version of Pannier; upgrade Pannier and import it again.")
    return fields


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
