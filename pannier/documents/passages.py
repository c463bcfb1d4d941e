"""A file's text, cut into passages that can be found and cited."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pannier.core.errors import PannierError

MAX_CHARACTERS = 20_000_000

# In characters. A passage ends at the first sentence end past SHORT, and before LONG in any case.
SHORT, LONG = 400, 800
MAX_HEADER = 2000

_SENTENCE_END = re.compile(r"[.!?。！？।؟][\"'”’)]?\s*\Z|\n\s*\n\Z")


class Unreadable(PannierError):
    """Why a file cannot be attached, as the rest of a sentence that starts with its name."""


class Passage(NamedTuple):
    first: int  # line, page or paragraph
    last: int
    text: str
    header: str = ""  # of the table that it is part of


@dataclass(frozen=True)
class Content:
    """What was read from a file: passages or an image."""

    unit: str = ""
    extent: int = 0
    passages: list[Passage] = field(default_factory=list)
    image: bytes = b""
    remark: str = ""  # what was lost in reading, as a sentence


def check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise Unreadable(f"holds more than {MAX_CHARACTERS:,} characters of text; attach the part that matters.")


def ends_sentence(text: str) -> bool:
    return _SENTENCE_END.search(text[-8:]) is not None


def pack(blocks: Iterable[Passage]) -> list[Passage]:
    """Joins lines, rows or paragraphs into passages. No character is added or lost."""
    passages: list[Passage] = []
    first, last, text, header = 0, 0, "", ""
    for block in blocks:
        for piece in _pieces(block.text):
            is_full = len(text) + len(piece) > LONG or (len(text) >= SHORT and ends_sentence(text))
            if text and (is_full or block.header != header):
                passages.append(Passage(first, last, text, header[:MAX_HEADER]))
                text = ""
            if not text:
                first, header = block.first, block.header
            text, last = text + piece, block.last
    return [*passages, Passage(first, last, text, header[:MAX_HEADER])] if text else passages


def _pieces(text: str) -> Iterator[str]:
    """Cuts an overlong block, after a sentence or a word where it has one."""
    start = 0
    while len(text) - start > LONG:
        ends = (text.rfind(mark, start + SHORT, start + LONG) + 1 for mark in (". ", "。", "\n", " ", ","))
        end = next(filter(None, ends), start + LONG)
        yield text[start:end]
        start = end
    yield text[start:]


def cite(unit: str, spans: Iterable[tuple[int, int]]) -> str:
    """Names places in a file, with neighbouring ones joined into ranges."""
    merged: list[tuple[int, int]] = []
    for first, last in sorted(spans):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(last, merged[-1][1])
        else:
            merged.append((first, last))
    numbers = ", ".join(str(first) if first == last else f"{first}–{last}" for first, last in merged)
    return f"{unit}{'' if numbers.isdigit() else 's'} {numbers}"
