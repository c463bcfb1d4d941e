"""Named, typed values. Secrets do not belong here: backups hold this table."""

import copy
import json
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

from pannier.store.database import Database, to_json

T = TypeVar("T")


@dataclass(frozen=True)
class Preference(Generic[T]):
    """Declared by the module that uses it."""

    name: str
    type: type[T]
    default: T

    def of(self, subject: str) -> "Preference[T]":
        """Returns the same preference for one of many things, such as a model."""
        return Preference(f"{self.name}:{subject}", self.type, self.default)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


class Preferences:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, preference: Preference[T]) -> T:
        stored = self._db.value("SELECT value FROM preferences WHERE name = ?", preference.name)
        kind: Any = preference.type
        return copy.deepcopy(preference.default) if stored is None else _adapter(kind).validate_json(stored)

    def set(self, preference: Preference[T], value: T) -> None:
        """Fields at their default are left out, so that they follow when a release changes it."""
        kind: Any = preference.type
        stored = to_json(_adapter(kind).dump_python(value, exclude_defaults=True))
        self._db.run("INSERT OR REPLACE INTO preferences VALUES (?, ?)", preference.name, stored)

    def add_missing(self, source: "Preferences") -> int:
        """Copies what only the source has. Returns how many of its values gave way to different ones."""
        clashes = 0
        with self._db.transaction():
            for name, text in source._db.rows("SELECT name, value FROM preferences"):
                theirs = json.loads(text)
                ours = json.loads(self._db.value("SELECT value FROM preferences WHERE name = ?", name) or text)
                if _is_collection(ours) and _is_collection(theirs):
                    ours |= {key: value for key, value in theirs.items() if key not in ours}
                    clashes += any(ours[key] != value for key, value in theirs.items())
                else:
                    clashes += ours != theirs
                self._db.run("INSERT OR REPLACE INTO preferences VALUES (?, ?)", name, to_json(ours))
        return clashes


def _is_collection(value: Any) -> bool:
    """Tells records by name, such as servers, from the fields of one record."""
    return isinstance(value, dict) and all(isinstance(item, dict) for item in value.values())
