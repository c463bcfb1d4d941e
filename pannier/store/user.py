"""A person who uses Pannier."""

from dataclasses import dataclass, field

from pannier.core.settings import Settings
from pannier.store import Store

OWNER_ID = "owner"


@dataclass(frozen=True)
class Published:
    """The one assistant that a guest's link opens. Their turns run with this, whatever their page asks for."""

    name: str
    settings: Settings
    tool_keys: frozenset[str]
    greeting: str = ""
    suggestions: tuple[str, ...] = ()


@dataclass(frozen=True)
class User:
    """The owner or a guest. Each has a store of their own, so no query can cross from one to another."""

    id: str
    store: Store
    published: Published | None = field(default=None, hash=False)

    @property
    def is_owner(self) -> bool:
        return self.id == OWNER_ID
