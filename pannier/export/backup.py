"""The data folder as a zip file."""

import json
import os
import sqlite3
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path, PurePath
from typing import BinaryIO

from pannier.core.errors import PannierError

MANIFEST = "pannier-backup.json"
VERSION = 1

# Secrets, and what can be downloaded again.
_LEFT_OUT = {"secrets", "ollama", "models", "downloads", "cache"}
_SKIPPED_ANYWHERE = {"__pycache__", ".env", ".git", ".venv", "secrets.toml"}
_PASSING = (".lock", "-wal", "-shm", "-journal")


def backup_name() -> str:
    return time.strftime("pannier-backup-%Y-%m-%d-%H%M%S.zip")


def belongs(path: PurePath) -> bool:
    """Tells whether a path, relative to the data folder, is one that backups hold."""
    parts = [part.lower() for part in path.parts]
    return not (parts[0] in _LEFT_OUT or _SKIPPED_ANYWHERE.intersection(parts) or parts[-1].endswith(_PASSING))


def write_backup(home: Path, file: BinaryIO) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        archive.writestr(MANIFEST, json.dumps({"version": VERSION}))
        for path in _files(home):
            name = path.relative_to(home).as_posix()
            if is_database(path):
                _add_database(archive, path, name)
            elif not _is_same(path, file):
                archive.write(path, name)


def _files(home: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(home):
        inside = Path(folder).relative_to(home)
        subfolders[:] = sorted(name for name in subfolders if belongs(inside / name))
        paths = (home / inside / name for name in sorted(names) if belongs(inside / name))
        # A link may lead to a secret, or out of the data folder.
        yield from (path for path in paths if path.is_file() and not path.is_symlink())


def _is_same(path: Path, file: BinaryIO) -> bool:
    """A backup that is saved into the data folder must not swallow itself."""
    return path == Path(getattr(file, "name", "")).resolve()


def is_database(path: Path) -> bool:
    # By name: to open and close a database as a plain file would drop this process's SQLite locks on it.
    return path.suffix in (".db", ".sqlite", ".sqlite3")


def _add_database(archive: zipfile.ZipFile, path: Path, name: str) -> None:
    """Takes a consistent copy, even while the app writes."""
    with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(path, timeout=30)) as db:
        copy = Path(folder) / "copy.db"
        try:
            db.execute("VACUUM INTO ?", [str(copy)])
        except sqlite3.Error as error:
            raise PannierError(f"{path} cannot be copied ({error}); move it aside and back up again.") from error
        archive.write(copy, name)
