"""The SQLite connection and its migrations."""

import json
import re
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic_core import to_jsonable_python

from pannier.core.errors import PannierError
from pannier.core.text import storable
from pannier.search.words import normalized
from pannier.store.search import index_text

# The scripts in folder N take a database from version N - 1 to version N.
MIGRATIONS = Path(__file__).with_name("migrations")
VERSION = 2


class StoreError(PannierError):
    """The database could not be read or written. What failed changed nothing."""


class Damaged(StoreError):
    """The file is not a whole database."""


_REMEDIES = {
    sqlite3.SQLITE_FULL: "the disk is full; free some space and try again",
    sqlite3.SQLITE_IOERR: "the disk failed or is full; check it and try again",
    sqlite3.SQLITE_READONLY: "it is read-only; check the permissions of the file and its folder",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened; check its permissions, and that the disk has room",
    sqlite3.SQLITE_BUSY: "another program has locked it; close that and try again",
    sqlite3.SQLITE_TOOBIG: "a value is over 1 GB; try a smaller one",
}


# Damage that SQLite meets as an ordinary error: in a text, or in the header's format or version.
_DAMAGE = re.compile("decode|unsupported file format|already exists")


def explained(error: sqlite3.Error | UnicodeDecodeError, path: Path | None) -> Exception:
    """Returns a failure of the disk or the file as a sentence for the user, and a fault in the SQL as it is."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # the rest is the extended code
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or _DAMAGE.search(str(error)):
        return Damaged(f"{path} is damaged; run `pannier restore` on a backup, or move it aside to start afresh.")
    return StoreError(f"Pannier cannot save to {path}: {_REMEDIES[code]}.") if code in _REMEDIES else error


class Database:
    """One connection that page threads and the engine's loop take in turn. With no path, it is in memory."""

    def __init__(self, path: Path | None, version: int = VERSION, migrations: Path = MIGRATIONS) -> None:
        self.path, self._migrations = path, migrations
        self._lock = threading.RLock()
        with self._locked():
            with suppress(OSError):  # connecting then fails, and says so
                if path:
                    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                path or ":memory:", timeout=30, isolation_level=None, check_same_thread=False
            )
        self._connection.row_factory = sqlite3.Row
        for function in (index_text, normalized):
            self._connection.create_function(function.__name__, 1, function, deterministic=True)
        try:
            # The app and `pannier ask` may open a new file at the same moment.
            with FileLock(path.with_suffix(".lock")) if path else nullcontext():
                for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON", "secure_delete=ON"):
                    self.rows(f"PRAGMA {pragma}")
                self.migrate(version)
        except OSError as error:
            self.close()
            raise StoreError(f"{path} cannot be opened ({error.strerror}); check its folder.") from error
        except PannierError:
            self.close()  # or Windows would not let a damaged file be moved
            raise

    def migrate(self, wanted: int = VERSION) -> None:
        current = self.value("PRAGMA user_version")
        if current > wanted:
            raise PannierError(f"{self.path} was written by a newer Pannier; upgrade Pannier to open it.")
        for version in range(current + 1, wanted + 1):
            scripts = [script.read_text("utf-8") for script in sorted(self._migrations.glob(f"{version}/*.sql"))]
            with self._locked(), self._connection:  # commits, or rolls back a script that fails
                self._connection.executescript("\n".join(["BEGIN;", *scripts, f"PRAGMA user_version={version};"]))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, UnicodeDecodeError) as error:
                raise explained(error, self.path)  # noqa: B904  (it may be the same error)

    def _execute(self, sql: str, values: tuple[Any, ...]) -> sqlite3.Cursor:
        try:
            return self._connection.execute(sql, values)
        except UnicodeEncodeError:
            return self._connection.execute(sql, [storable(one) if isinstance(one, str) else one for one in values])

    def rows(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        with self._locked():
            return self._execute(sql, values).fetchall()

    def value(self, sql: str, *values: Any) -> Any:
        """Returns the first column of the first row, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def run(self, sql: str, *values: Any) -> sqlite3.Cursor:
        with self._locked():
            return self._execute(sql, values)

    def insert(self, sql: str, *values: Any) -> int:
        """Returns the new row's id. RETURNING would need a newer SQLite than Debian 11 has."""
        return self.run(sql, *values).lastrowid or 0

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Makes the statements inside all or nothing. An inner transaction joins the outer one."""
        with self._locked():
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield self._connection

    def close(self) -> None:
        with self._lock:
            self._connection.close()


def from_json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise Damaged("A stored chat is damaged; run `pannier restore` on a backup, which keeps all else.") from error


def to_json(value: Any) -> str:
    """Unlike pydantic's own writer, this takes half a surrogate pair, which a cut emoji leaves."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=to_jsonable_python)
    if "NaN" in text or "Infinity" in text:  # which are not JSON, so SQLite's functions would refuse the whole
        text = json.dumps(json.loads(text, parse_constant=lambda _: None), ensure_ascii=False)
    return storable(text)
