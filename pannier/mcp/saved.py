"""What the user has pasted, agreed to and trusted. It lives in `secrets/`, which backups leave out."""

import secrets
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field

from pannier.core import private_file
from pannier.mcp.config import Entries


class Saved(BaseModel):
    """Every dict but `pasted` goes by a server's key, which is its origin and its name there."""

    pasted: Entries = {}
    inputs: dict[str, dict[str, str]] = {}
    agreed: dict[str, str] = {}  # the fingerprint of the settings that the user saw
    trusted: dict[str, str] = {}
    removed: set[str] = set()  # servers of a file, which Pannier does not edit
    salt: str = Field(default_factory=secrets.token_hex)  # so that no password can be guessed from a hash in a backup

    @classmethod
    def load(cls, path: Path) -> Self:
        return private_file.load(path, cls, "mend or delete this list of MCP servers")

    def forget(self, key: str) -> None:
        for record in (self.inputs, self.agreed, self.trusted):
            record.pop(key, None)
