"""Adds a backup to the data folder. Nothing there is replaced, so it is safe to repeat, and while the app runs."""

import errno
import hashlib
import json
import shutil
import tempfile
import time
import zipfile
import zlib
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import BinaryIO

from pannier.core.digest import file_digest
from pannier.core.errors import PannierError
from pannier.core.messages import new_id
from pannier.core.text import counted
from pannier.export.backup import DAMAGED, MANIFEST, NEVER_HELD, VERSION
from pannier.store import Store
from pannier.store.archive import WholeChat
from pannier.store.database import Damaged
from pannier.store.files import OWN_DATABASE, SIDE_FILES, digest_rows, is_sound, set_aside

MAX_FILES = 100_000
MAX_MANIFEST_BYTES = 50_000_000
SET_ASIDE = "restored"
_NO_ROOM = "The backup needs more room than this disk has; free some space and try again."


@dataclass
class Restored:
    chats: int = 0
    files: int = 0
    settings_kept: int = 0
    files_set_aside: int = 0
    repairs: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        sentences = [*self.repairs, f"Restored {counted(self.chats, 'chat')} and {counted(self.files, 'file')}."]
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
                if OWN_DATABASE.fullmatch(name):
                    _repair(home, home / name, restored)
                    _merge_store((home / name).parent, (stage / name).parent, restored)
                else:
                    _merge_file(home, stage, name, restored)
        except (OSError, ValueError) as error:
            raise PannierError(f"The restore stopped part way ({error}); nothing was lost, so try again.") from error
    return restored


def _unpack(file: BinaryIO, stage: Path) -> list[str]:
    """Checks the whole backup before any of it is used."""
    try:
        with zipfile.ZipFile(file) as archive:
            names = _names(archive, shutil.disk_usage(stage).free)
            archive.extractall(stage, names)
        for name in filter(OWN_DATABASE.fullmatch, names):
            if not _is_whole(stage / name):  # this also brings an older one up to date, and refuses a newer one
                raise ValueError("a database in it is damaged")
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG):
            raise PannierError(_NO_ROOM) from error
        raise PannierError(f"The backup cannot be read ({error}), so nothing was restored; try another.") from error
    return names


def _names(archive: zipfile.ZipFile, free_bytes: int) -> list[str]:
    members = [member for member in archive.infolist() if not member.is_dir()]
    if len(members) > MAX_FILES or sum(member.file_size for member in members) > free_bytes / 2:
        raise PannierError(_NO_ROOM)
    names = [member.filename for member in members if member.filename != MANIFEST]
    if len(names) == len(members):
        raise PannierError("The file is not a Pannier backup; choose one that `pannier backup` or this app saved.")
    manifest = json.loads(archive.open(MANIFEST).read(MAX_MANIFEST_BYTES))
    if not isinstance(manifest, dict) or manifest.get("version") not in range(1, VERSION + 1):
        raise PannierError("The backup is from a newer Pannier; upgrade Pannier and restore it again.")
    for name in names:
        windows = PureWindowsPath(name)  # reads both kinds of slash, and drives
        if windows.anchor or ".." in windows.parts or name != PurePosixPath(name).as_posix():
            raise ValueError("it names a file outside the data folder")
    return [
        name
        for name in names
        if PureWindowsPath(name.lower()).parts[0] not in NEVER_HELD
        and not any(
            OWN_DATABASE.fullmatch(name.lower().removesuffix(end)) and name.lower().endswith(end) for end in SIDE_FILES
        )
    ]


def _is_whole(path: Path) -> bool:
    """SQLite's own check does not look inside the values."""
    if is_sound(path):
        with suppress(Damaged, ValueError), closing(Store(path.parent)) as store:
            for chat_id in store.archive.chat_ids():
                store.archive.take(chat_id)
            return True
    return False


def _repair(home: Path, path: Path, restored: Restored) -> None:
    """Sets a damaged database aside. What can still be read of it is newer than the backup, so it goes in first."""
    if not path.exists() or _is_whole(path):
        return
    aside = home / DAMAGED / f"{time.strftime('%Y-%m-%d')}-{new_id()[:6]}"
    set_aside(path, aside)
    saved = 0
    with suppress(Damaged), closing(Store(path.parent)) as target, closing(Store(aside)) as damaged:
        with suppress(Damaged, ValueError):
            target.preferences.add_missing(damaged.preferences)
        with suppress(Damaged, ValueError):
            target.archive.add_missing(damaged.archive)
        for chat_id in damaged.archive.chat_ids():
            with suppress(Damaged, ValueError):
                saved += _merge_chat(target, damaged.archive.take(chat_id))
    restored.repairs.append(f"Set a damaged database aside in {aside}, and saved {counted(saved, 'chat')} from it.")


def _merge_store(folder: Path, staged: Path, restored: Restored) -> None:
    with closing(Store(staged)) as source, closing(Store(folder)) as target:
        restored.chats += sum(_merge_chat(target, source.archive.take(one)) for one in source.archive.chat_ids())
        restored.settings_kept += target.preferences.add_missing(source.preferences)
        target.archive.add_missing(source.archive)


def _merge_chat(target: Store, whole: WholeChat | None) -> bool:
    if whole is None:
        return False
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
    target.archive.put(whole)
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
    return digest_rows(path) or file_digest(path)
