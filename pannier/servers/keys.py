"""API keys. Pannier stores only a key's name, and reads its value from the environment or a secrets file."""

import os
from pathlib import Path

from pannier.core import paths, private_file, secrets
from pannier.core.errors import PannierError


def read_key(name: str, home: Path) -> str:
    """No message repeats the name, as people paste the key itself in its place."""
    key = _find_value(name, home).strip()
    if not key:
        raise PannierError(
            "No environment variable or secret has the name given for the key; "
            f'set it, or add a line NAME = "key" to {home / "secrets" / "secrets.toml"}, and give that NAME.'
        )
    if not (key.isascii() and key.isprintable()):
        raise PannierError("The key holds a line break or a character that no key has; copy it again.")
    secrets.remember(key)
    return key


def _find_value(name: str, home: Path) -> str:
    if given := os.environ.get(name):
        return given
    for folder in (home / "secrets", paths.APP / ".streamlit", Path.home() / ".streamlit"):
        value = private_file.named_values(folder / "secrets.toml").get(name)
        if isinstance(value, str):
            return value
    return ""
