"""The data folder as a zip file."""

import json
import os
import tempfile
import time
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path, PurePath
from typing import BinaryIO

from pannier.core import paths
from pannier.core.errors import PannierError
from pannier.core.text import storable
from pannier.documents.folder import is_key_file
from pannier.store.database import Damaged
from pannier.store.files import DATABASE_NAME, OWN_DATABASE, SIDE_FILES, copy_database, is_database, is_sound

MANIFEST = "pannier-backup.json"
VERSION = 2
DAMAGED = "damaged"  # where a restore sets a damaged database aside

_SECRET, _REMADE = "may hold secrets", "can be made or downloaded again"
# Folders of the data folder itself.
NEVER_HELD = {"secrets": _SECRET, DAMAGED: "holds damaged databases"} | dict.fromkeys(
    ("ollama", "models", "downloads", "cache", "libraries"), _REMADE
)
# Names at any depth, beside the key files that no model may read either.
_NAMES = {
    _SECRET: ".env[._-]* .envrc .npmrc .pypirc .ssh .aws .azure .docker .kube .gnupg",
    _REMADE: "__pycache__ .venv",
    "is a repository's history, whose settings may hold secrets": ".git",
}
_OURS = {"presets", "templates", "checks"}  # where reset-password.yaml is no secret
_SAMPLES = (".example", ".sample", ".template")


@dataclass
class Contents:
    """Paths inside the data folder."""

    files: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # each with its reason

    @property
    def notes(self) -> list[str]:
        return [f"{storable(name)} {reason}" for name, reason in self.left_out.items()]


def backup_name() -> str:
    return time.strftime("pannier-backup-%Y-%m-%d-%H%M%S.zip")


def contents_of(home: Path) -> Contents:
    contents = Contents(
        left_out={} if paths.INSTALLED else {"The checkout's plugins folder": "is not in the data folder"}
    )
    for folder, subfolders, names in os.walk(home):
        for name in sorted([*subfolders, *names]):
            path = Path(folder, name)
            inside = path.relative_to(home)
            if _is_side_file(path):
                continue
            if reason := _reason_to_leave_out(path, inside):
                contents.left_out[inside.as_posix()] = reason
                with suppress(ValueError):
                    subfolders.remove(name)
            elif not path.is_dir():
                contents.files.append(inside.as_posix())
    return contents


def _is_side_file(path: Path) -> bool:
    """A database's copy holds all that these do."""
    owners = (path.with_name(path.name.removesuffix(end)) for end in SIDE_FILES if path.name[1:].endswith(end))
    is_lock = path.name == "pannier.lock" and path.with_name(DATABASE_NAME).exists()
    return is_lock or any(owner.is_file() and is_database(owner) for owner in owners)


def _reason_to_leave_out(path: Path, inside: PurePath) -> str:
    name = path.name.lower()
    if len(inside.parts) == 1 and name in NEVER_HELD:
        return NEVER_HELD[name]
    for reason, patterns in _NAMES.items():
        if any(fnmatch(name, pattern) for pattern in patterns.split()) and not name.endswith(_SAMPLES):
            return reason
    if path.is_symlink():
        return "is a link, which may lead to a secret"
    if storable(name) != name:
        return "has a name that is not UTF-8"
    if not ((path.is_file() or path.is_dir()) and os.access(path, os.R_OK)):
        return "cannot be read"
    is_ours = path.name == DATABASE_NAME or _OURS.intersection(inside.parts[-2:-1])
    return _SECRET if path.is_file() and not is_ours and is_key_file(path) else ""


def write_backup(home: Path, file: BinaryIO) -> Contents:
    contents, itself = contents_of(home), Path(getattr(file, "name", "")).resolve()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for name in contents.files:
            # A backup that is saved into the data folder must not swallow itself.
            if (path := home / name).resolve() != itself and path.exists():
                _add(archive, path, name)
        archive.writestr(MANIFEST, json.dumps({"version": VERSION, "left_out": contents.notes}, indent=1))
    return contents


def _add(archive: zipfile.ZipFile, path: Path, name: str) -> None:
    if OWN_DATABASE.fullmatch(name) and not is_sound(path):
        raise PannierError(f"{path} is damaged; run `pannier restore` on an earlier backup, or move it aside.")
    if is_database(path):
        with suppress(Damaged), tempfile.TemporaryDirectory() as folder:  # another's damaged file goes in as it is
            copy_database(path, Path(folder, "copy"))
            return archive.write(Path(folder, "copy"), name)
    return archive.write(path, name)
