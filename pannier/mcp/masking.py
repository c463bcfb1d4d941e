"""Finds the secrets in a server's settings and keeps them out of text.

Hiding every value would spoil results: with TZ=Europe/Berlin, no tool could name that zone. So a value stays
visible if nothing in its name says it is a secret and it looks like a word, a number, a path or an address.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, unquote

from pannier.mcp.spec import Spec

HIDDEN = "[hidden]"
_SHORTEST = 4
_PROSE = ("description", "default", "examples")

_SECRET_NAME = re.compile(
    r"(key|token|secret|pass(word|wd|phrase|code)?|pwd|credentials?|cookie|signature|authorization|bearer)(?![a-z])"
    r"|(?<![a-z])(auth|pat|sig|pin|pw)(?![a-z])",
    re.IGNORECASE,
)
_PATH = re.compile(r"(/|\.\.?[/\\]|[A-Za-z]:[/\\])[^+=]*")
_SETTING = re.compile(r"true|false|none|null|auto", re.IGNORECASE)
_WORDS = re.compile(r".{0,9}|[A-Za-z]{1,14}( [A-Za-z]{1,14})*|[A-Z][a-z]+(/[A-Z][A-Za-z_]+)+")
_URL = re.compile(r"\b[a-z][a-z0-9+.-]{1,20}://(?:([^/\s]*)@)?[^/?#\s]*([^?#\s]*)(\S*)", re.IGNORECASE)
_SCHEME = re.compile(r"\b(?:bearer|basic|token)\s+([^\s\"']+)", re.IGNORECASE)
_PAIR = re.compile(r"""(?<![\w-])([\w-]+)["']?\s*[=:]\s*["']?(?!//)([^\s"'&;,]+)""")
_LONG_WORD = re.compile(r"[\w+=-]{20,}")


def secrets_of(spec: Spec) -> set[str]:
    found = set(_inside(spec.url))
    for name, value in (*spec.env.items(), *spec.headers.items()):
        found.update(secrets_in(name, value))
    for before, argument in zip(["", *spec.args], spec.args, strict=False):
        found.update(_inside(argument))
        if before.startswith("-") and "=" not in before and _is_named_secret(before, argument):
            found.add(argument)
        if _is_random(argument):
            found.add(argument)
    return found


def secrets_in(name: str, value: str) -> Iterator[str]:
    """Yields the secrets in one environment variable or header."""
    is_plain = _WORDS.fullmatch(value) or _PATH.fullmatch(value) or _URL.fullmatch(value)
    if _is_named_secret(name, value) or not (is_plain or name.lower() in ("accept", "content-type", "path")):
        yield value
        yield from (line.strip() for line in value.splitlines() if len(line) > 16)
    yield from _inside(value)


def _is_named_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _SETTING.fullmatch(value) and not value.startswith("--")


def _is_random(word: str) -> bool:
    """Tells a key from a long name, such as a package's, by its run of mixed letters and digits."""
    runs = re.findall(r"[A-Za-z0-9]{8,}", word) if _LONG_WORD.fullmatch(word) else []
    return any(re.search(r"\d", run) and re.search(r"[A-Za-z]", run) for run in runs)


def _inside(text: str) -> Iterator[str]:
    """Yields the secrets within an argument, an address or a longer value."""
    yield from _SCHEME.findall(text)
    for name, value in _PAIR.findall(text) + _PAIR.findall(text.partition("=")[2]):
        if (_is_named_secret(name, value) or _is_random(value)) and value.lower() not in ("bearer", "basic", "token"):
            yield from (value, unquote(value))
    for user, path, _ in _URL.findall(text):
        password = user.partition(":")[2] or (user if len(user) > 12 else "")
        yield from (password, unquote(password))
        yield from filter(_is_random, path.split("/"))


class Mask:
    """Replaces known secrets, also as JSON and addresses spell them."""

    def __init__(self) -> None:
        self._spellings: list[str] = []

    def add(self, secrets: Iterable[str]) -> None:
        kept = [secret for secret in secrets if len(secret) >= _SHORTEST and "${" not in secret]
        new = {one for secret in kept for one in (secret, json.dumps(secret)[1:-1], quote(secret, safe=""))}
        # The longest goes first, so that a secret which holds another is hidden whole.
        self._spellings = sorted(new.union(self._spellings), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, HIDDEN)
        return text

    def in_schema(self, node: Any, is_prose: bool = False) -> Any:
        """Masks descriptions and defaults. A password that is also a parameter's name must not break the schema."""
        if isinstance(node, dict):
            return {key: self.in_schema(value, key in _PROSE) for key, value in node.items()}
        if isinstance(node, list):
            return [self.in_schema(item, is_prose) for item in node]
        return self(node) if is_prose and isinstance(node, str) else node
