"""Tells the secrets in a server's settings from the rest.

Hiding every value would spoil results: with PGHOST=db.example, no tool could name that host. So a value is a secret
if its name says so, or if it looks like a random key and its name does not say what else it is.
"""

import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

from pannier.mcp.spec import Spec

_SECRET_NAME = re.compile(
    r"((?<!mon|hot)key|token|secret|(?<!by)pass(word|wd|phrase|code)?|pwd|credentials?|cookie|signature|authorization|bearer)(?![a-z])"
    r"|(?<![a-z])(auth|pat|sig|pin|pw)(?![a-z])",
    re.IGNORECASE,
)
# The end of a name says what the value is: TOKEN_URL is an address, and TENANT_ID is no key however random it looks.
_PUBLIC_NAME = re.compile(
    r"((?<![a-z])id|(?-i:Id)|host|port|user|name|email|path|file|dir|folder|root|ur[li]|endpoint|type|mode|method"
    r"|provider|model|region|bucket|database|project|account|tenant|workspace|branch|commit|version|sha\d*"
    r"|server|domain|issuer|audience|scopes?|policy|format|algorithm|field|column|prefix|suffix|separator"
    r"|limit|size|length|count|ttl|timeout|expiry|seconds|minutes|days"
    r"|(project|space|public|primary|foreign|partition|sort|cache)[_-]?key)$",
    re.IGNORECASE,
)
_SECRET_ID = re.compile(r"(key|secret|session)[_-]?id$", re.IGNORECASE)
_SETTING = re.compile(r"true|false|none|null|auto|yes|no|on|off|[01]|--\w.*|.*\$\{.*", re.IGNORECASE)
_FILE = re.compile(r"(/|\.\.?[/\\]|[A-Za-z]:[/\\]).*\.\w{2,6}")
_URL = re.compile(r"\b[a-z][a-z0-9+.-]{1,20}://(?:([^/\s]*)@)?[^/?#\s]*([^?#\s]*)(\S*)", re.IGNORECASE)
_SCHEME = re.compile(r"\b(?:bearer|basic|token)\s+([^\s\"']+)", re.IGNORECASE)
_PAIR = re.compile(r"""(?<![\w-])([\w-]+)["']?\s*[=:]\s*["']?(?!//)([^\s"'&;,]+)""")
_CONNECTION_PAIR = re.compile(r";\s*(\w+) *= *([^;]+)")  # as in ODBC's strings, where a value may hold spaces
_KEY_SHAPE = re.compile(r"[\w+=-]{16,}|eyJ[\w.-]{20,}|\w[A-Za-z0-9+/]{31,}=*")  # a long word, a JWT, or Base64


def secrets_of(spec: Spec) -> set[str]:
    found = set(_inside(spec.url))
    for name, value in (*spec.env.items(), *spec.headers.items()):
        found.update(secrets_in(name, value))
    for before, argument in zip(["", *spec.args], spec.args, strict=False):
        found.update(secrets_in(before if before.startswith("-") and "=" not in before else "", argument))
    return found


def secrets_in(name: str, value: str) -> Iterator[str]:
    """Yields the secrets in one environment variable, header or option."""
    if _is_secret(name, value):
        yield value
    if "PRIVATE KEY" in value:
        yield from re.findall(r"[A-Za-z0-9+/=]{16,}", value.replace("\\n", "\n"))
    yield from _inside(value)


def _is_secret(name: str, value: str) -> bool:
    if _SETTING.fullmatch(value) or (_PUBLIC_NAME.search(name) and not _SECRET_ID.search(name)):
        return False
    is_path = _FILE.fullmatch(value) or (os.sep in value and os.path.exists(value))  # noqa: PTH110  (never raises)
    return not is_path and (bool(_SECRET_NAME.search(name)) or _is_random(value))


def _is_random(word: str) -> bool:
    """Tells a key from a long name, such as prod2024backup, by how often its letters and digits take turns."""
    runs = re.findall(r"[A-Za-z0-9]{8,}", word) if _KEY_SHAPE.fullmatch(word) else []
    text = " ".join(runs)
    return len(re.findall(r"\d[A-Za-z]", text)) + len(re.findall(r"[a-z][A-Z]", text)) // 3 > 1


def _inside(text: str) -> Iterator[str]:
    """Yields the secrets within an argument, an address or a longer value."""
    yield from (value for value in _SCHEME.findall(text) if not _SETTING.fullmatch(value))
    for name, value in _PAIR.findall(text) + _PAIR.findall(text.partition("=")[2]) + _CONNECTION_PAIR.findall(text):
        if _is_secret(name, value) and value.lower() not in ("bearer", "basic", "token"):
            yield from (value, unquote(value))
    for user, path, _ in _URL.findall(text):
        password = user.partition(":")[2] or (user if len(user) > 12 else "")
        yield from (password, unquote(password))
        yield from filter(_is_random, path.split("/"))
