"""A person who uses Pannier."""

from dataclasses import dataclass

from pannier.store import Store

OWNER_ID = "owner"


@dataclass(frozen=True)
class User:
    """The owner or a guest. Each has a store of their own, so no query can cross from one to another."""

    id: str
    store: Store

    @property
    def is_owner(self) -> bool:
        return self.id == OWNER_ID
