"""API keys. Only a key's hash is kept, in a file that backups leave out."""

import hashlib
import os
import time
from pathlib import Path

from pydantic import BaseModel, Field

from pannier.core import private_file, secrets
from pannier.core.text import shorten
from pannier.sharing.links import new_secret
from pannier.tools.tool import Tool

VARIABLE = "PANNIER_API_KEY"


class Key(BaseModel):
    id: str  # the hash
    name: str
    tools: frozenset[str] = frozenset()  # that run without asking: by Tool.key, or by name for this run's own key
    remote: bool = False  # its requests may go to a model that is not on this machine
    created: float = Field(default_factory=time.time)


def needs_leave(tool: Tool) -> bool:
    """The owner's "allow" on the Tools page is for the owner's own chats: each key needs its own."""
    return bool(tool.asks or tool.writes or tool.sends_to)


class _Saved(BaseModel):
    keys: list[Key] = []


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Keys:
    """Reads the file at each use, so that a key revoked in the page is also refused by `pannier serve`.

    `tools` and `remote` are what the key in the environment is allowed.
    """

    def __init__(self, home: Path, tools: frozenset[str] = frozenset(), remote: bool = False) -> None:
        self._path = home / "secrets" / "api_keys.json"
        secret = os.environ.get(VARIABLE, "").strip()
        secrets.remember(secret)
        self._given = [Key(id=_hash(secret), name=VARIABLE, tools=tools, remote=remote)] if secret else []

    def saved(self) -> list[Key]:
        return private_file.load(self._path, _Saved, "delete it, and make new keys").keys

    def all(self) -> list[Key]:
        return self.saved() + self._given

    def find(self, secret: str) -> Key | None:
        return next((key for key in self.all() if key.id == _hash(secret)), None)

    def add(self, name: str, tools: frozenset[str] = frozenset(), remote: bool = False) -> str:
        """Returns the new key's secret, which cannot be had again."""
        secret = f"pannier-{new_secret()}"
        key = Key(id=_hash(secret), name=shorten(name, 60) or "Key", tools=tools, remote=remote)
        private_file.save(self._path, _Saved(keys=[*self.saved(), key]))
        return secret

    def revoke(self, key_id: str) -> None:
        private_file.save(self._path, _Saved(keys=[key for key in self.saved() if key.id != key_id]))
