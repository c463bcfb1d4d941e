"""Cuts text into passages that can be found and cited."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pannier.core.messages import Message

# In characters. A passage ends at the first sentence end past SHORT, and before LONG in any case.
SHORT, LONG = 400, 800
LONGEST_SENTENCE = 500
MAX_HEADER = 2000
SPEAKERS = {"user": "User", "assistant": "Assistant"}

_SENTENCE_END = re.compile(r"[.!?。！？।؟][\"'”’)]?\s*\Z|\n\s*\n\Z")
# The look-behinds spare titles and initials, such as "Dr. Okafor". A line that ends or starts in lower case was
# most likely wrapped.
_SENTENCE_BREAK = re.compile(
    r"(?<=[.!?।؟])(?<!\b[A-Z]\.)(?<!\b[DMS][rst]\.)(?<!\bMrs\.)(?<!\bProf\.)\s+|(?<=[。！？])\s*"
    r"|\n\s*\n\s*|(?<![a-z,])\n(?![ \t]*[a-zß-ÿа-я])|(?<=[a-z,])\n(?![ \t]*(?:[^\W\d]|\())"
)


class Passage(NamedTuple):
    first: int  # line, page or paragraph of a file, or the id of a message
    last: int
    text: str
    header: str = ""  # what it cannot be read without: the header row of its table, or who said it


def ends_sentence(text: str) -> bool:
    return _SENTENCE_END.search(text[-8:]) is not None


def sentences(text: str, longest: int = LONGEST_SENTENCE) -> Iterator[str]:
    """Cuts after each sentence and line, and inside one that is too long. No character is added or lost."""
    start = 0
    for end in [*(match.end() for match in _SENTENCE_BREAK.finditer(text)), len(text)]:
        if end > start:
            yield from _pieces(text[start:end], longest)
        start = end


def said(message: Message) -> list[Passage]:
    """Returns a message's tool results and its text, each under its speaker."""
    results = [(call.result, f"Result of {call.name}") for call in message.calls if call.status == "ok"]
    return [Passage(message.id, message.id, *one) for one in [*results, (message.text, SPEAKERS[message.role])]]


def pack(blocks: Iterable[Passage]) -> list[Passage]:
    """Joins lines, rows or paragraphs into passages. No character is added or lost."""
    passages: list[Passage] = []
    first, last, text, header = 0, 0, "", ""
    for block in blocks:
        for piece in _pieces(block.text, LONG):
            is_full = len(text) + len(piece) > LONG or (len(text) >= SHORT and ends_sentence(text))
            if text and (is_full or block.header != header):
                passages.append(Passage(first, last, text, header[:MAX_HEADER]))
                text = ""
            if not text:
                first, header = block.first, block.header
            text, last = text + piece, block.last
    return [*passages, Passage(first, last, text, header[:MAX_HEADER])] if text else passages


def _pieces(text: str, longest: int) -> Iterator[str]:
    """Cuts an overlong text, after a sentence or a word where it has one."""
    start = 0
    while len(text) - start > longest:
        ends = (text.rfind(mark, start + longest // 2, start + longest) + 1 for mark in (". ", "。", "\n", " ", ","))
        end = next(filter(None, ends), start + longest)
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
