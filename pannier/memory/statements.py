"""Tells what a user stated from what they asked for, and gives it back in their voice."""

import re
from collections.abc import Iterable
from itertools import groupby

from pannier.search.passages import Passage

_REQUEST = re.compile(
    r"[?？؟]\W*$|^\W*(?:(?:please|now|and|also|ok|okay|next),? )*(?:tell|explain|describe|write|give|show|list|suggest"
    r"|name|help|compare|summari[sz]e|translate|recommend|find|look|check|define|what|how|why|who|which|can|could)\b",
    re.I,
)
_PERSONAL = re.compile(
    r"\b(?:i|my|mine|we|our|remember|note|decided|agreed|ich|mein\w*|unser\w*|je|mon|ma|mes|notre|mis?|nuestr[oa]"
    r"|meu|minha|mi[oa]|mijn|я|мо[йяеи])\b|[我私僕]",
    re.I,
)


def is_request(text: str) -> bool:
    return bool(_REQUEST.search(text))


def is_told(passage: Passage) -> bool:
    """Only the chat can know what the user stated."""
    return passage.header == "User" and not is_request(passage.text)


def is_personal(passage: Passage) -> bool:
    return passage.header == "User" and bool(_PERSONAL.search(passage.text))


def retold(lines: Iterable[tuple[str, str]], told: str, between: str, answered: str = "Earlier you said:") -> str:
    """Returns (speaker, text) pairs in the user's voice. Small models skip over a transcript inside a message."""
    parts, openings = [], {"User": told, "Assistant": answered}
    for speaker, run in groupby(lines, key=lambda line: line[0]):
        opening = openings.get(speaker, f"{speaker} from earlier, which may be out of date:")
        parts.append(between.join([opening, *(text for _, text in run)]))
    return "\n".join(parts)
