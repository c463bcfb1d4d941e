"""Imports a chat of ours or another app's export, as JSON or in a zip file. The content says which it is."""

import json
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import IO, Any

from pannier.core.errors import PannierError
from pannier.core.text import counted, shorten
from pannier.export import chat_file
from pannier.export.backup import MANIFEST
from pannier.export.moving_in import Mover, listed
from pannier.export.other_apps import read_chat
from pannier.prompts.presets import default_settings
from pannier.store.user import User

MAX_MEGABYTES = 1000  # of JSON, once it is unzipped
GUEST_MEGABYTES = 200
NAMED_FAILURES = 10

_CHATS_IN_ZIP = re.compile(r"(.*/)?(conversations|(all-)?chats?-export)[\w-]*\.json", re.I)
_OTHERS_IN_ZIP = {"projects.json": "projects", "memories.json": "memories", "message_feedback.json": "ratings"}
_SPACE = re.compile(r"[\s,]*")
_UNKNOWN = "The file is not a Pannier chat, nor an export of ChatGPT, Claude or Open WebUI; choose one that is."


@dataclass
class Imported:
    app: str = ""
    chat_id: str = ""  # the last that the file held
    chats: int = 0
    messages: int = 0
    extended: int = 0
    present: int = 0
    lost: Counter[str] = field(default_factory=Counter)
    unreadable: list[str] = field(default_factory=list)  # titles
    beside_chats: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        if self.app == "Pannier":
            return f"Imported {counted(self.messages, 'message')} as chat {self.chat_id}."
        sentences = [f"Imported {counted(self.chats, 'chat')} from {self.app}."]
        if self.extended:
            sentences.append(f"Added new messages to {counted(self.extended, 'chat')}.")
        if self.present:
            sentences.append(f"You already had {counted(self.present, 'chat')}.")
        return " ".join(sentences)

    @property
    def left_out(self) -> list[str]:
        named = ", ".join(f"“{title}”" for title in self.unreadable[:NAMED_FAILURES])
        more = ", …" if self.unreadable[NAMED_FAILURES:] else ""
        unreadable = named and f"{counted(len(self.unreadable), 'chat')} that could not be read: {named}{more}"
        return [line for line in (listed(self.lost), unreadable, ", ".join(self.beside_chats)) if line]


def import_file(user: User, file: IO[bytes], progress: Callable[[float], None] = lambda share: None) -> Imported:
    """Each chat comes in whole or not at all. `progress` gets the share that is done."""
    imported, settings = Imported(), default_settings(user)
    for data, share in _chats_in(file, imported, MAX_MEGABYTES if user.is_owner else GUEST_MEGABYTES):
        if isinstance(data, dict) and data.get("format") == chat_file.FORMAT:
            imported.app, imported.chat_id = "Pannier", chat_file.import_chat(user.store, data).id
            imported.chats, imported.messages = imported.chats + 1, imported.messages + len(data["messages"])
            continue
        try:
            if (other := read_chat(data)) is None:
                raise ValueError("it is no chat")
            imported.app = other.app
            if not any(part.value for node in other.nodes if node.role for part in node.parts):
                imported.lost["empty chat"] += 1
                continue
            with user.store.transaction():
                mover = Mover(user.store, other, settings)
                mover.move()
            _count(imported, mover)
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
            title = isinstance(data, dict) and (data.get("title") or data.get("name"))
            imported.unreadable.append(shorten(str(title or "Untitled"), 40))
        progress(share)
    if not imported.app:
        raise PannierError(_UNKNOWN)
    return imported


def _count(imported: Imported, mover: Mover) -> None:
    imported.chat_id = mover.chat_id
    imported.chats += mover.is_new
    imported.extended += bool(mover.added and not mover.is_new)
    imported.present += not mover.added
    imported.messages += len(mover.added)
    imported.lost += mover.lost


def _check_size(size: int, megabytes: int) -> None:
    if size > megabytes * 10**6:
        raise PannierError(f"An import can hold {megabytes:,} MB of JSON; import its files or its chats in parts.")


def _chats_in(file: IO[bytes], imported: Imported, megabytes: int) -> Iterator[tuple[Any, float]]:
    is_zip = file.read(2) == b"PK"
    if not is_zip:
        _check_size(file.seek(0, os.SEEK_END), megabytes)
        file.seek(0)
        yield from _items(file, imported)
        return
    try:
        with zipfile.ZipFile(file) as archive:
            if MANIFEST in archive.namelist():
                raise PannierError("The file is a backup; restore it, on the Data page or with `pannier restore`.")
            imported.beside_chats = [
                noun
                for member in archive.infolist()
                if (noun := _OTHERS_IN_ZIP.get(member.filename.rpartition("/")[2])) and member.file_size > len("[]")
            ]
            names = sorted(filter(_CHATS_IN_ZIP.fullmatch, archive.namelist()))  # a large export has several
            _check_size(sum(archive.getinfo(name).file_size for name in names), megabytes)
            for number, name in enumerate(names):
                with archive.open(name) as member:
                    yield from ((data, (number + share) / len(names)) for data, share in _items(member, imported))
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise PannierError(f"The zip file cannot be read ({error}); download it again.") from error


def _items(file: IO[bytes], imported: Imported) -> Iterator[tuple[Any, float]]:
    """Parses a list an item at a time: as objects, a whole export takes several times the memory of its text."""
    data, decoder = file.read(), json.JSONDecoder(parse_constant=_refuse)
    try:
        text = data.decode(json.detect_encoding(data))
        del data
        if text[(at := _skip(text, 0)) : at + 1] != "[":
            whole = decoder.decode(text)
            chats = whole.get("conversations", [whole]) if isinstance(whole, dict) else []
            yield from ((chat, (number + 1) / len(chats)) for number, chat in enumerate(chats or []))
            return
        at += 1
        while text[(at := _skip(text, at)) : at + 1] != "]":
            item, at = decoder.raw_decode(text, at)
            yield item, at / len(text)
    except (ValueError, TypeError, RecursionError) as error:
        kept = f" The {counted(imported.chats, 'chat')} before that came in." if imported.chats else ""
        raise PannierError(f"The file is not valid JSON ({error}); export it again.{kept}") from error


def _skip(text: str, at: int) -> int:
    return found.end() if (found := _SPACE.match(text, at)) else at


def _refuse(constant: str) -> None:
    raise ValueError(f"it holds {constant}")
