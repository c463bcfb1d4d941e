"""The secrets that this process was given, and how they are kept out of text.

Whoever reads a key or a password calls `remember`. The gate, and whatever else passes on text from outside, calls
`redact`.
"""

import base64
import html
import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pannier.core.text import storable

HIDDEN = "[hidden]"

# A password such as "postgres" or "2024" is also an ordinary word, which results must be able to hold.
_ORDINARY = re.compile(r".{1,5}|[A-Za-z][a-z]{1,11}|[A-Z]{1,12}|\d{1,8}")
_BEFORE_A_SECRET = (
    r"""(?i:(?:pass(?:word|wd|phrase|code)?|pwd?|key|token|secret|pin|auth)[\\"']{0,2}(?: ?[=:] ?| is )[\\"']{0,2}"""
    r"|--pass(?:word)? |bearer |://[^/\s:@]{0,100}:)"
)
_IN_AN_ADDRESS = re.compile(
    r"(?i)([?&][\w-]{0,30}(?:key|token|secret|password|signature|appid)=|://[^/\s:@]{0,100}:(?=[^/\s]{1,200}@)"
    r"|authorization\W{1,6}b?\W?(?:basic|bearer) )"
    r"""[^\s&@'"]+"""
)
_SIGN = re.compile("[^A-Za-z0-9]")

# The longest comes first, so that a secret which holds another is hidden whole.
_spellings: list[str] = []


def remember(*secrets: str) -> None:
    """Hides these from now on, also where they are escaped, or encoded as Base64 or hexadecimal."""
    for secret in filter(None, map(str.strip, secrets)):
        new = {secret} if _ORDINARY.fullmatch(secret) else {secret, *_encodings(secret.encode(errors="replace"))}
        _spellings[:] = sorted(new.union(_spellings), key=len, reverse=True)


def _encodings(secret: bytes) -> Iterator[str]:
    yield from (secret.hex(), secret.hex().upper())
    # Inside a longer text, as in `user:password`, Base64 spells it in three ways. The ends depend on the neighbours.
    for shift, start in enumerate((0, 2, 3)):
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield encode(bytes(shift) + secret).decode()[start : (shift + len(secret)) * 4 // 3]


def _escaped_or_not(found: re.Match[str]) -> str:
    """Returns a pattern for a sign as it is, and as an address, HTML, JSON or Python writes it, once or twice over."""
    sign = found[0]
    by_byte = "".join(rf"(?:%|%25|\\{{1,2}}x){byte:02x}" for byte in sign.encode(errors="replace"))
    forms = [by_byte, rf"\\{{1,2}}[ux]0*{ord(sign):x}|&#0*{ord(sign)};|&#x0*{ord(sign):x};"]
    if sign in '&<>"':
        forms.append(html.escape(sign))
    elif not " " <= sign <= "~":
        forms.append(json.dumps(sign)[1:-1].replace("\\", r"\\{1,2}"))
    plain = r"[ +]|%2b" if sign == " " else rf"\\{{0,3}}{re.escape(sign)}"
    return f"(?i:(?>{'|'.join(forms)})|{plain})"  # atomic, or forms that overlap would multiply the tries


def remember_named(values: Mapping[str, str]) -> None:
    """A plugin may take a key from the environment or a setting without saying that it is one. Its name tells."""
    for name, value in values.items():
        is_key = re.search("KEY$|TOKEN$", name.upper()) and len(value) >= 12 and re.search(r"\d", value)
        is_password = re.search("PASSWORD$|SECRET$|_(PASS|PASSWD|PWD)$", name.upper())
        if (is_key or is_password) and not os.path.exists(value):  # noqa: PTH110
            remember(value)
        remember(*re.findall(r"://[^/\s:@]*:([^/\s]+)@", value))


def redact(text: str, *, strict: bool = False) -> str:
    """Hides a secret that is an ordinary word only where it stands as one, as in `password=postgres`.

    Args:
        text: Whole, since a secret that was cut in two is no longer found.
        strict: The text is an error, not data, so such a word is hidden wherever it stands alone. So is whatever
            stands as a key or a password in an address, known or not.
    """
    text = storable(text)  # all text from outside passes here
    for spelling in tuple(_spellings):
        if max(_SIGN.split(spelling), key=len) not in text:
            continue
        pattern = _SIGN.sub(_escaped_or_not, spelling)
        if _ORDINARY.fullmatch(spelling):
            before = r"(?<!\w)" if strict and len(spelling) > 3 else _BEFORE_A_SECRET
            text = re.sub(rf"({before}){pattern}(?!\w)", rf"\1{HIDDEN}", text)
        else:
            text = re.sub(pattern, HIDDEN, text)
    return _IN_AN_ADDRESS.sub(rf"\1{HIDDEN}", text) if strict else text


def redact_bytes(data: bytes) -> bytes | None:
    """Returns None for a binary file that holds a secret, as it cannot be changed without damage."""
    text = data.decode(errors="replace")
    hidden = redact(text)
    return data if hidden == text else hidden.encode() if text.encode() == data else None


def redact_values(value: Any) -> Any:
    """Works on each text in a JSON value by itself, so that the whole stays JSON."""
    if isinstance(value, dict):
        return {redact(name): redact_values(item) for name, item in value.items()}
    if isinstance(value, list):
        return [redact_values(item) for item in value]
    return redact(value) if isinstance(value, str) else value
