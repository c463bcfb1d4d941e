"""Traces the numbers, codes and names in an answer to where they came from."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

from pannier.core.messages import Figure, Message
from pannier.core.text import shorten
from pannier.prompts.prompt import PastTurn
from pannier.search.words import COMMON

QUOTE_WIDTH = 120
MAX_DIGITS = 24  # a longer run is a code

_NUMBER = r"\d{1,3}(?:[ \u00a0\u202f']\d{3})+(?![\d:-])(?:[.,]\d+)?|\d+(?:[.,]\d+)*"
_ADDRESS = r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
_CODE = r"(?<![A-Za-z0-9])(?=[A-Za-z][A-Za-z_-]{0,30}\d)[A-Za-z0-9]+(?:[-_.][A-Za-z0-9]+)*"
_NAME = r"\b[A-ZÀ-ÞА-Я][^\W\d_]+(?:[ -][A-ZÀ-ÞА-Я][^\W\d_]+)*"
# What an answer makes up by right: code, and the numbers of a list.
_SKIPPED = r"(?s:```.*?(?:```|\Z))|(?m:^[ \t]*\d{1,2}[.)] )"
_FIGURE = re.compile(f"{_SKIPPED}|(?P<code>{_ADDRESS}|{_CODE})|(?P<number>{_NUMBER})|(?P<name>{_NAME})")


class Source(NamedTuple):
    label: str
    text: str


def sources_of(turns: Sequence[PastTurn], settled: Sequence[Source]) -> list[Source]:
    """Returns what an answer may rest on, the last turn's results first. The model's own words are not among it."""
    found = []
    for question, reply in reversed(turns):
        found += [Source(f"Result of {call.name}", call.result) for call in reply.calls]
        found += [Source(shorten(note.label, 80), note.text) for note in reply.notes]
        found.append(Source("Your message", question.sent or question.text))
    return [source for source in (*found, *settled) if source.text]


def trace(reply: Message, sources: Sequence[Source]) -> list[Figure]:
    """A figure that stands nowhere is marked only if the turn had results or passages to go by."""
    is_strict = bool(reply.calls or any(note.text for note in reply.notes))
    finder, figures = _Finder(sources), []
    for found in _FIGURE.finditer(reply.text):
        if not found.lastgroup or found[0].lower() in COMMON:
            continue
        source, quote = finder.find(found.lastgroup, found[0]) or ("", "")
        if source or (is_strict and found.lastgroup != "name"):
            figures.append(Figure(start=found.start(), end=found.end(), source=source, quote=quote))
    return figures


class _Finder:
    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self._numbers: dict[int, dict[Decimal, tuple[str, str]]] = {}  # by the decimal places they are rounded to

    def find(self, kind: str, text: str) -> tuple[str, str] | None:
        if kind == "number" and (found := self._number(text)):
            return found
        pattern = re.compile(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", re.I if kind == "code" else re.NOFLAG)
        for source in self._sources:
            if match := pattern.search(source.text):
                return source.label, _quote(source.text, match)
        return None

    def _number(self, text: str) -> tuple[str, str] | None:
        """A number may be spelled in another country's way, or rounded to the places that it shows."""
        for value in _readings(text):
            places = -int(value.as_tuple().exponent)
            if places not in self._numbers:
                step, known = Decimal(1).scaleb(-min(places, 4)), reversed(list(self._known()))
                self._numbers[places] = {one.quantize(step, ROUND_HALF_UP): where for one, where in known}
            if value in self._numbers[places]:
                return self._numbers[places][value]
        return None

    def _known(self) -> Iterator[tuple[Decimal, tuple[str, str]]]:
        for label, text in self._sources:
            for match in re.finditer(_NUMBER, text):
                # In JSON and CSV, a comma also stands between numbers.
                parts = [match[0], *re.split("[, ]", match[0])]
                yield from ((value, (label, _quote(text, match))) for part in parts for value in _readings(part))
            with suppress(ValueError, RecursionError):
                if isinstance(items := json.loads(text), list):
                    yield Decimal(len(items)), (label, f"It lists {len(items)}.")


def _readings(number: str) -> Iterator[Decimal]:
    """Yields the values of a number with a decimal point and with a decimal comma, as far as it can be either."""
    digits = re.sub(r"[^\d.,]", "", number)
    for group, point in (",.", ".,") if len(digits) <= MAX_DIGITS else ():
        if re.fullmatch(rf"(\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{point}]\d+)?", digits):
            yield Decimal(digits.replace(group, "").replace(point, "."))


def _quote(text: str, match: re.Match[str]) -> str:
    start = max(match.start() - QUOTE_WIDTH // 2, 0)
    return "…" * bool(start) + shorten(text[start : start + 2 * QUOTE_WIDTH], QUOTE_WIDTH)
