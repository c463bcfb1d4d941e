"""The SQLite connection and its migrations."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from pannier.core.errors import PannierError

# The scripts in folder N take a database from version N - 1 to version N.
MIGRATIONS = Path(__file__).with_name("migrations")


class Database:
    """One connection that page threads and the engine's loop take in turn."""

    def __init__(self, path: Path, migrations: Path = MIGRATIONS) -> None:
        self.path = path
        self._lock = threading.RLock()
        try:
            self._connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
            self._connection.row_factory = sqlite3.Row
            # The app and `pannier ask` may open a new file at the same moment.
            with FileLock(path.with_suffix(".lock")):
                for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON", "secure_delete=ON"):
                    self.rows(f"PRAGMA {pragma}")
                self._migrate(migrations)
        except sqlite3.DatabaseError as error:
            raise PannierError(
                f"{path} cannot be opened ({error}); move it aside to start afresh, or restore a backup."
            ) from error

    def _migrate(self, migrations: Path) -> None:
        current = self.value("PRAGMA user_version")
        latest = max(int(folder.name) for folder in migrations.glob("[0-9]*"))
        if current > latest:
            raise PannierError(f"{self.path} was written by a newer Pannier; upgrade Pannier to open it.")
        for version in range(current + 1, latest + 1):
            scripts = [script.read_text("utf-8") for script in sorted((migrations / str(version)).glob("*.sql"))]
            with self._connection:  # commits, or rolls back a script that fails
                self._connection.executescript("\n".join(["BEGIN;", *scripts, f"PRAGMA user_version={version};"]))

    def rows(self, sql: str, *values: Any) -> list[sqlite3.Row]:
        with self._lock:
            return self._connection.execute(sql, values).fetchall()

    def value(self, sql: str, *values: Any) -> Any:
        """Returns the first column of the first row, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def run(self, sql: str, *values: Any) -> sqlite3.Cursor:
        with self._lock:
            return self._connection.execute(sql, values)

    def insert(self, sql: str, *values: Any) -> int:
        """Returns the new row's id. RETURNING would need a newer SQLite than Debian 11 has."""
        with self._lock:
            return self.run(sql, *values).lastrowid or 0

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Makes the statements inside all or nothing. An inner transaction joins the outer one."""
        with self._lock:
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield self._connection

    def close(self) -> None:
        with self._lock:
            self._connection.close()
