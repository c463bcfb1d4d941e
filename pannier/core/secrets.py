"""The secrets that this process was given, and how they are kept out of text.

Whoever reads a key or a password calls `remember`. The gate, and whatever else passes on text from outside, calls
`redact`.
"""

import json
import os
import re
from typing import Any
from urllib.parse import quote, quote_plus

HIDDEN = "[hidden]"

# A password such as "postgres" or "2024" is also an ordinary word, which results must be able to hold.
_ORDINARY = re.compile(r".{1,5}|[A-Za-z][a-z]{1,11}|[A-Z]{1,12}|\d{1,8}")
_BEFORE_A_SECRET = (
    r"""(?i:(?:pass(?:word|wd|phrase|code)?|pwd?|key|token|secret|pin|auth)[\\"']{0,2}(?: ?[=:] ?| is )[\\"']{0,2}"""
    r"|--pass(?:word)? |bearer |://[^/\s:@]{0,100}:)"
)
_IN_AN_ADDRESS = re.compile(
    r"(?i)([?&][\w-]{0,30}(?:key|token|secret|password|signature|appid)=|://[^/\s:@]{0,100}:(?=[^/\s]{1,200}@))"
    r"""[^\s&@'"]+"""
)

# The longest comes first, so that a secret which holds another is hidden whole.
_spellings: list[str] = []


def remember(*secrets: str) -> None:
    """Hides these from now on, also as JSON, Python and addresses spell them."""
    for secret in filter(None, map(str.strip, secrets)):
        raw = secret.encode(errors="replace")
        escaped = json.dumps(secret), json.dumps(secret, ensure_ascii=False), repr(secret)
        new = {secret, quote(raw), quote(raw, safe=""), quote_plus(raw), *(one[1:-1] for one in escaped)}
        _spellings[:] = sorted(new.union(_spellings), key=len, reverse=True)


def remember_environment() -> None:
    """Plugins inherit the environment, and may take a key from it without saying so."""
    for name, value in os.environ.items():
        is_key = re.search("KEY$|TOKEN$", name.upper()) and len(value) >= 12 and re.search(r"\d", value)
        if (is_key or re.search("PASSWORD$|SECRET$", name.upper())) and not os.path.exists(value):  # noqa: PTH110
            remember(value)


def redact(text: str, *, strict: bool = False) -> str:
    """Hides a secret that is an ordinary word only where it stands as one, as in `password=postgres`.

    Args:
        text: Whole, since a secret that was cut in two is no longer found.
        strict: The text is an error, not data, so such a word is hidden wherever it stands alone. So is whatever
            stands as a key or a password in an address, known or not.
    """
    for spelling in tuple(_spellings):
        if spelling not in text:
            continue
        if _ORDINARY.fullmatch(spelling):
            before = r"(?<!\w)" if strict and len(spelling) > 3 else _BEFORE_A_SECRET
            text = re.sub(rf"({before}){re.escape(spelling)}(?!\w)", rf"\1{HIDDEN}", text)
        else:
            text = text.replace(spelling, HIDDEN)
    return _IN_AN_ADDRESS.sub(rf"\1{HIDDEN}", text) if strict else text


def redact_values(value: Any) -> Any:
    """Works on each text in a JSON value by itself, so that the whole stays JSON."""
    if isinstance(value, dict):
        return {redact(name): redact_values(item) for name, item in value.items()}
    if isinstance(value, list):
        return [redact_values(item) for item in value]
    return redact(value) if isinstance(value, str) else value
