"""Adds a backup to the data folder. Nothing there is replaced, so it is safe to repeat, and while the app runs."""

import hashlib
import json
import re
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import BinaryIO

from pannier.core.errors import PannierError
from pannier.core.text import counted
from pannier.export.backup import MANIFEST, VERSION, belongs, is_database
from pannier.export.records import Table, add_missing, tables
from pannier.export.whole_chat import WholeChat, put, take
from pannier.store import Store

MAX_FILES = 100_000
SET_ASIDE = "restored"

_STORE = re.compile(r"(guests/[^/]+/)?pannier\.db")


@dataclass
class Restored:
    chats: int = 0
    files: int = 0
    settings_kept: int = 0
    files_set_aside: int = 0

    @property
    def summary(self) -> str:
        sentences = [f"Restored {counted(self.chats, 'chat')} and {counted(self.files, 'file')}."]
        if self.settings_kept:
            sentences.append(f"Kept your present value of {counted(self.settings_kept, 'setting')}.")
        if self.files_set_aside:
            differing = counted(self.files_set_aside, "file")
            sentences.append(f"Put {differing} that you have another version of in the data folder's {SET_ASIDE}/.")
        return " ".join(sentences)


def restore(home: Path, file: BinaryIO) -> Restored:
    restored = Restored()
    with tempfile.TemporaryDirectory() as folder:
        stage = Path(folder)
        names = _unpack(file, stage)
        try:
            for name in names:
                if _STORE.fullmatch(name):
                    _merge_store((home / name).parent, (stage / name).parent, restored)
                else:
                    _merge_file(home, stage, name, restored)
        except (OSError, ValueError, sqlite3.Error) as error:
            raise PannierError(f"The restore stopped part way ({error}); nothing was lost, so try again.") from error
    return restored


def _unpack(file: BinaryIO, stage: Path) -> list[str]:
    """Checks the whole backup before any of it is used."""
    try:
        with zipfile.ZipFile(file) as archive:
            names = _names(archive, shutil.disk_usage(stage).free)
            archive.extractall(stage, names)
        for name in filter(_STORE.fullmatch, names):
            _check_store(stage / name)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, sqlite3.Error) as error:
        raise PannierError(f"The backup cannot be read ({error}), so nothing was restored; try another.") from error
    return names


def _names(archive: zipfile.ZipFile, free_bytes: int) -> list[str]:
    members = [member for member in archive.infolist() if not member.is_dir()]
    if len(members) > MAX_FILES or sum(member.file_size for member in members) > free_bytes / 2:
        raise PannierError("The backup needs more room than this disk has; free some space and try again.")
    names = [member.filename for member in members if member.filename != MANIFEST]
    if len(names) == len(members):
        raise PannierError("The file is not a Pannier backup; choose one that `pannier backup` or this app saved.")
    if json.loads(archive.open(MANIFEST).read(1000)) != {"version": VERSION}:
        raise PannierError("The backup is from another version of Pannier; upgrade Pannier and restore it again.")
    for name in names:
        windows = PureWindowsPath(name)  # reads both kinds of slash, and drives
        if windows.anchor or ".." in windows.parts or name != PurePosixPath(name).as_posix():
            raise ValueError("it names a file outside the data folder")
    return [name for name in names if belongs(PureWindowsPath(name))]


def _check_store(path: Path) -> None:
    with closing(sqlite3.connect(path)) as db:
        if db.execute("PRAGMA quick_check").fetchone() != ("ok",):
            raise ValueError("a database in it is damaged")
    Store(path.parent).db.close()  # brings an older one up to date, and refuses a newer one


def _merge_store(folder: Path, staged: Path, restored: Restored) -> None:
    source, target = Store(staged), Store(folder)
    with closing(source.db), closing(target.db):
        schema = tables(target.db)
        for (chat_id,) in source.db.rows("SELECT id FROM chats ORDER BY created"):
            if chat := source.chats.get(chat_id):
                restored.chats += _merge_chat(target, schema, take(source, schema, chat))
        restored.settings_kept += add_missing(target.db, source.db, schema)


def _merge_chat(target: Store, schema: list[Table], whole: WholeChat) -> bool:
    chat = whole.chat
    if target.chats.get(chat.id):
        present = {(message.created, message.text) for message in target.messages.all(chat.id)}
        if all((one.created, one.text) in present for one in whole.messages if one.status != "running"):
            return False
        # The two went separate ways, so both are kept. The copy's id is the same each time, to make it only once.
        texts = json.dumps([chat.id, *(message.text for message in whole.messages)])
        copy_id = hashlib.sha256(texts.encode()).hexdigest()[:16]
        if target.chats.get(copy_id):
            return False
        whole = replace(whole, chat=chat.model_copy(update={"id": copy_id, "title": f"{chat.title} (from backup)"}))
    put(target, schema, whole)
    return True


def _merge_file(home: Path, stage: Path, name: str, restored: Restored) -> None:
    source, target = stage / name, home / name
    if target.exists():
        digest = _digest(source)
        if target.is_file() and _digest(target) == digest:
            return
        target = home / SET_ASIDE / digest[:8] / name
        restored.files_set_aside += 1
    else:
        restored.files += 1
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        # In two steps, so that the plugin loader never finds half a file.
        shutil.copyfile(source, target.with_name(f".{target.name}.new")).replace(target)


def _digest(path: Path) -> str:
    if not is_database(path):
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    digest = hashlib.sha256()  # of the rows, since two copies of one database differ byte for byte
    with closing(sqlite3.connect(path)) as db:
        for statement in db.iterdump():
            digest.update(statement.encode())
    return digest.hexdigest()
