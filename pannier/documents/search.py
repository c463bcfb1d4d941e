"""Finds the passages that bear on a question."""

import math
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from pannier.documents.shelf import File, Shelf
from pannier.store.search import indexable, phrase

MAX_TERMS = 40
MAX_HITS = 64
SHORTEST_STEM = 5

# A word's rarity in the file sets its weight, in any language. That misjudges the words that questions are made of,
# which are rare in logs and tables, so the English ones are dropped outright.
FILLER = frozenset(
    """a about an and any are as at attached attachment be but by can could did do document does file for from give had
    has have how i if in is it its many me much my of on or our pdf please s say says show t tell than that the their
    them there these they this to us was we were what when where which who why will with would you your""".split()  # noqa: SIM905
)

_PLACE_WORDS = {
    "page": "pages?|pp?\\.|seiten?|p[aá]ginas?|pagine|stron[aiey]+|страниц[аеуы]",
    "line": "lines?|rows?|zeilen?|lignes?|l[ií]neas?|linhas?|rig[ah]e?|строк[аеуи]",
    "paragraph": "paragraphs?|absatz|paragraphes?|párrafos?|абзаце?",
}
_PLACE_SIGNS = {"page": "页|頁|ページ|페이지", "line": "行", "paragraph": "段"}
_RANGE = r"(\d{1,9})(?:\s*(?:[-–]|to|and)\s*(\d{1,9}))?"


class Hit(NamedTuple):
    file_id: str
    number: int


@dataclass(frozen=True)
class Found:
    hits: list[Hit]  # best first
    share: float = 0  # of the question's words, by weight, that the best passage holds
    is_placed: bool = False  # the question names the pages or lines

    @property
    def is_sure(self) -> bool:
        return self.share > 0.5


def words(text: str) -> list[str]:
    """Returns what is worth looking for. A code such as `AB-12` stays whole, and unspaced scripts give pairs."""
    found: list[str] = []
    for run in re.split(r"[\s'’]+|[、。،]|[,;?!](?!\d)", unicodedata.normalize("NFKC", text).lower()):
        parts = [re.sub(r"^\W+|[\"”».:)\]}`*]+$", "", part) for part in indexable(run[:200]).split()]
        parts = [part for part in parts if part]
        pairs = [one + other for one, other in pairwise(parts) if len(one) == len(other) == 1]
        found += pairs + [part for part in parts if len(part) > 1 or part.isascii() or not pairs]
    return [word for word in found if word not in FILLER]


def search(shelf: Shelf, files: list[File], question: str) -> Found:
    placed = [Hit(file.id, number) for file in files for number in _named_places(shelf, file, question)]
    if placed:
        return Found(placed, is_placed=True)
    asked = words(question)[-MAX_TERMS:]
    ranking = _Ranking(shelf, files)
    for word in dict.fromkeys(asked):
        ranking.add_word(word)
    for pair in dict.fromkeys(pairwise(asked)):
        ranking.add_pair(*pair)
    return ranking.found()


def _named_places(shelf: Shelf, file: File, question: str) -> list[int]:
    """Returns the passages on the pages or lines that the question names."""
    pattern = rf"\b(?:{_PLACE_WORDS[file.unit]})\s*{_RANGE}\b|{_RANGE}\s*(?:{_PLACE_SIGNS[file.unit]})"
    numbers: list[int] = []
    for match in re.findall(pattern, question, re.I)[:MAX_TERMS]:
        ends = [int(end) for end in match if end]
        numbers += shelf.numbers_at(file, min(ends), max(ends), MAX_HITS)
    return list(dict.fromkeys(numbers))


class _Ranking:
    """Weighs words by their rarity in these files alone. The index's own scores count the user's other chats too."""

    def __init__(self, shelf: Shelf, files: list[File]) -> None:
        self._shelf, self._ids = shelf, {file.id for file in files}
        self._total = sum(shelf.count(file) for file in files)
        self._scores: dict[Hit, float] = defaultdict(float)
        self._held: dict[Hit, float] = defaultdict(float)  # the weight of the words that a passage holds
        self._asked_weight = 0.0

    def add_word(self, word: str) -> None:
        matches = next(filter(None, map(self._matches, _queries(word))), {})
        weight = self._weigh(matches)
        self._asked_weight += weight
        for hit in matches:
            self._held[hit] += weight

    def add_pair(self, one: str, other: str) -> None:
        self._weigh(self._matches(phrase(f"{one} {other}")), share=0.5)

    def _matches(self, query: str) -> dict[Hit, float]:
        rows = self._shelf.matches(query)
        return {Hit(file_id, number): score for file_id, number, score in rows if file_id in self._ids}

    def _weigh(self, matches: dict[Hit, float], share: float = 1) -> float:
        count, best = max(len(matches), 1), max(matches.values(), default=1)
        weight = share * math.log(1 + (self._total - count + 0.5) / (count + 0.5))
        for hit, score in matches.items():
            self._scores[hit] += weight * (0.7 + 0.3 * score / best)
        return weight

    def found(self) -> Found:
        ranked = sorted(self._scores, key=lambda hit: (-self._scores[hit], hit))[:MAX_HITS]
        if not ranked:
            return Found([])
        # A passage that scores far below the best costs reading time and distracts a small model.
        hits = [hit for hit in ranked if self._scores[hit] >= self._scores[ranked[0]] / 2]
        return Found(hits, self._held[hits[0]] / self._asked_weight)


def _queries(word: str) -> list[str]:
    """Returns ever looser ways to look for a word: as it is, with another ending, and by its parts."""
    queries = [phrase(word)]
    if word.isalpha() and len(word) >= SHORTEST_STEM:
        queries.append(phrase(word[: max(SHORTEST_STEM, len(word) - 2)]) + "*")
    if len(parts := [part for part in re.split(r"[-_/.]", word) if part]) > 1:
        queries.append(f"({' AND '.join(map(phrase, parts))})")
    return queries
