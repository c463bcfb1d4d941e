"""API keys. Pannier stores only a key's name, and reads its value from the environment or a secrets file."""

import os
import tomllib
from pathlib import Path

from pannier.core import paths, secrets
from pannier.core.errors import PannierError


def read_key(name: str, home: Path) -> str:
    """No message repeats the name, as people paste the key itself in its place."""
    key = find_value(name, home).strip()
    if not key:
        raise PannierError(
            "No environment variable or secret has the name given for the key; "
            f'set it, or add a line NAME = "key" to {home / "secrets" / "secrets.toml"}, and give that NAME.'
        )
    if not (key.isascii() and key.isprintable()):
        raise PannierError("The key holds a line break or a character that no key has; copy it again.")
    secrets.remember(key)
    return key


def find_value(name: str, home: Path) -> str:
    if given := os.environ.get(name):
        return given
    for folder in (home / "secrets", paths.APP / ".streamlit", Path.home() / ".streamlit"):
        path = folder / "secrets.toml"
        try:
            value = tomllib.loads(path.read_text("utf-8-sig")).get(name)
        except FileNotFoundError:
            continue
        except (OSError, ValueError):
            # The cause would carry the file's text into a log.
            raise PannierError(f'{path} cannot be read; save it as UTF-8, with lines like NAME = "key".') from None
        if isinstance(value, str):
            return value
    return ""
