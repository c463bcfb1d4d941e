"""SQLite files as a whole, Pannier's own and those that plugins keep."""

import hashlib
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from pannier.store.database import Damaged, explained

DATABASE_NAME = "pannier.db"
OWN_DATABASE = re.compile(r"(guests/[^/]+/)?pannier\.db")  # by its path in the data folder
SIDE_FILES = ("-wal", "-shm", "-journal")  # endings of the files that SQLite keeps beside a database


def is_database(path: Path) -> bool:
    # Ours is told by name: to open and close it as a plain file would drop this process's SQLite locks on it.
    if path.name == DATABASE_NAME:
        return True
    with suppress(OSError), path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"
    return False


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=30)) as db:
            yield db
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise explained(error, path)  # noqa: B904  (it may be the same error)


def is_sound(path: Path) -> bool:
    with suppress(Damaged), _opened(path) as db:
        return bool(db.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))
    return False


def copy_database(path: Path, copy: Path) -> None:
    """Takes a consistent copy, even while the app writes."""
    with _opened(path) as db, _opened(copy) as target:
        db.backup(target)


def digest_rows(path: Path) -> str | None:
    """Two copies of one database can differ byte for byte. Returns None for a file whose rows cannot be read."""
    digest = hashlib.sha256()
    if is_database(path):
        with suppress(sqlite3.Error), closing(sqlite3.connect(path, timeout=30)) as db:
            for statement in db.iterdump():
                digest.update(statement.encode())
            return digest.hexdigest()
    return None


def set_aside(path: Path, folder: Path) -> None:
    """Moves what a damaged database holds into a new folder, and leaves an empty one in its place."""
    files = [one for ending in ("", *SIDE_FILES) if (one := path.with_name(path.name + ending)).exists()]
    folder.mkdir(parents=True)
    for file in files:
        shutil.copyfile(file, folder / file.name)
    try:
        # Emptied through SQLite, the file stays the one that a running app has open.
        with _opened(path) as db, closing(sqlite3.connect(":memory:")) as empty:
            empty.execute("PRAGMA user_version = 0")  # gives it a first page
            empty.backup(db)
    except Damaged:
        for file in files:
            file.unlink(missing_ok=True)
