"""Named JSON values. Secrets do not belong here: backups hold this table."""

import json
from typing import Any

from pannier.store.database import Database


class Preferences:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, name: str, default: Any = None) -> Any:
        value = self._db.value("SELECT value FROM preferences WHERE name = ?", name)
        return default if value is None else json.loads(value)

    def set(self, name: str, value: Any) -> None:
        self._db.run("INSERT OR REPLACE INTO preferences VALUES (?, ?)", name, json.dumps(value))
