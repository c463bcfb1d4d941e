"""Named, typed values. Secrets do not belong here: backups hold this table."""

import copy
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
