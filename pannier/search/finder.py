"""The one search: finds the sentences of a chat, a file or a library that bear on a question.

An index names the likeliest texts. Each of their sentences is then scored by the question's rare words in it or near
it, since an answer seldom repeats its question, and by how close its text is in meaning.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, Protocol

from pannier.search.passages import Passage, sentences
from pannier.search.ranking import rarity
from pannier.search.words import is_code, terms

# These bound the work, whatever the length of the question or the size of the index.
QUESTION_END = 400  # characters; a long message asks its question first or last
MAX_TERMS = 32
MAX_HOLDERS = 3000
FEWEST_TEXTS = 20  # in fewer, no word would seem rare
BY_WORDS, BY_MEANING = 20, 8  # texts that are looked at closely

# The share of a word's weight that a sentence next to it gets, and the characters over which that falls to nothing.
AFTER, AFTER_REACH = 0.9, 700
BEFORE, BEFORE_REACH = 0.7, 500
QUESTION_WEIGHT = 0.7  # a sentence that asks has the words of a question, and seldom its answer
# In share of the question's words, or in closeness. A weak share counts if the index knows most of the other words.
SURE, FAIR, WEAK = 0.5, 0.4, 0.2
# A sentence is sent if it has this share of the best one's score, and up to RISE more if that is a full match.
LEAST, RISE = 0.3, 0.35
RARE = 0.2  # of the question's weight, from which one word counts as a thing that it is about
MAX_THINGS = 5


class Entry(NamedTuple):
    """One indexed text: a passage of a file, or a message."""

    id: int
    previous: int | None  # the entry that it follows
    source: str  # the id of its file or chat
    passages: tuple[Passage, ...]
    is_table: bool = False  # each line stands alone
    title: str = ""  # of its file


class Index(Protocol):
    @property
    def total(self) -> int: ...

    def holders(self, terms: Sequence[str], limit: int) -> list[int]:
        """Returns the entries that hold all the terms, newest first."""

    def around(self, ids: Collection[int]) -> list[Entry]:
        """Returns the entries and their neighbours, in reading order."""


class Hit(NamedTuple):
    place: int  # in reading order; neighbours differ by 1
    source: str
    passage: Passage
    score: float = 0  # 1 for all of the question's words; meaning adds to that


@dataclass(frozen=True)
class Found:
    hits: list[Hit] = field(default_factory=list)  # best first
    share: float = 0  # of the question's words, by weight, that the best place holds
    closeness: float = 0  # in meaning, of the closest text
    known: float = 0  # the share of the question's words that stand anywhere

    @property
    def is_sure(self) -> bool:
        return max(self.share, self.closeness) > SURE

    @property
    def is_fair(self) -> bool:
        return max(self.share, self.closeness) > FAIR

    @property
    def is_match(self) -> bool:
        """Most questions are about something else, and share a word by chance."""
        return self.is_fair or (max(self.share, self.closeness) > WEAK and self.known > SURE)


def asked_part(question: str) -> str:
    return question if len(question) <= 2 * QUESTION_END else f"{question[:QUESTION_END]} {question[-QUESTION_END:]}"


def find(
    index: Index,
    question: str,
    nearest: Mapping[int, float],
    likely: Iterable[int] = (),
    trust: Callable[[Passage], float] = lambda sentence: 1,
) -> Found:
    """Returns the sentences worth reading.

    Args:
        nearest: The closeness of the entries that are closest in meaning, best first. May be empty.
        likely: Entries to look at in any case.
        trust: Scales a sentence's score; 0 leaves it out.
    """
    asked = list(dict.fromkeys(terms(asked_part(question))))
    asked = asked if len(asked) <= MAX_TERMS else asked[: MAX_TERMS // 2] + asked[-MAX_TERMS // 2 :]
    total = max(index.total, FEWEST_TEXTS)
    holders = {term: index.holders([term], MAX_HOLDERS) for term in asked}
    weights = {term: rarity(_count(ids, total), total) for term, ids in holders.items()}
    candidates = {*_likeliest(index, holders, weights), *list(nearest)[:BY_MEANING], *likely}
    whole, least = sum(weights.values()) or 1, min(nearest.values(), default=0)
    hits: list[Hit] = []
    best_share, place = 0.0, 0
    for run in _runs(index.around(candidates)):
        parts = _whole_sentences(run)
        credits = _credits([sentence for _, sentence in parts], weights, run[0])
        for (entry, sentence), credit in zip(parts, credits, strict=True):
            place += 1
            score = credit / whole + nearest.get(entry.id, least) - least
            score *= QUESTION_WEIGHT if sentence.text.rstrip().endswith(("?", "？", "؟")) else 1
            if score > 0 and sentence.text.strip() and (factor := trust(sentence)):
                hits.append(Hit(place, entry.source, sentence, score * factor))
                best_share = max(best_share, credit / whole)
        place += 1
    hits.sort(key=lambda hit: (-round(hit.score, 6), -hit.place))
    known = sum(map(bool, holders.values())) / max(len(asked), 1)
    return Found(_worth_reading(hits, weights, best_share), best_share, max(nearest.values(), default=0), known)


def _count(holders: Sequence[int], total: int) -> int:
    """Past the limit, goes by how densely the newest entries hold the term."""
    if len(holders) < MAX_HOLDERS:
        return len(holders) or 1
    return max(MAX_HOLDERS, total * MAX_HOLDERS // (holders[0] - holders[-1] + 1))


def _likeliest(index: Index, holders: Mapping[str, list[int]], weights: Mapping[str, float]) -> list[int]:
    held: dict[int, float] = defaultdict(float)
    for term, ids in holders.items():
        for one in ids:
            held[one] += weights[term]
    # Half the credit of the neighbours brings up a question and its answer, which share the words between them.
    best = heapq.nlargest(BY_WORDS, held, key=lambda one: (held[one] + held.get(one - 1, 0) / 2, one))
    best += [ids[0] for ids in holders.values() if 0 < len(ids) <= BY_WORDS]
    if any(len(ids) == MAX_HOLDERS for ids in holders.values()):  # older holders were not listed
        best += index.holders([term for term, ids in holders.items() if ids], BY_WORDS)
    return best


def _runs(entries: Iterable[Entry]) -> list[list[Entry]]:
    runs: list[list[Entry]] = []
    for entry in entries:
        if not runs or (entry.previous, entry.is_table) != (runs[-1][-1].id, runs[-1][-1].is_table):
            runs.append([])
        runs[-1].append(entry)
    return runs


def _whole_sentences(run: Sequence[Entry]) -> list[tuple[Entry, Passage]]:
    """A passage may end in mid-sentence, and half a sentence can say the opposite of the whole."""
    parts: list[tuple[Entry, Passage]] = []
    for entry in run:
        own = list(_split(entry))
        if parts and own and not entry.is_table and parts[-1][1].header == own[0].header:
            before, start = parts[-1]
            if len(list(sentences(text := start.text + own[0].text))) == 1:
                parts[-1] = before, start._replace(last=own.pop(0).last, text=text)
        parts += [(entry, sentence) for sentence in own]
    return parts


def _split(entry: Entry) -> Iterator[Passage]:
    """Yields an entry's sentences or rows, each with its own place where the line ends tell that."""
    for passage in entry.passages:
        first, last, text, header = passage
        is_by_line = text.rstrip("\n").count("\n") <= last - first <= text.count("\n")
        for piece in text.splitlines(keepends=True) if entry.is_table else sentences(text):
            end = first + piece.rstrip().count("\n") if is_by_line else last
            yield Passage(first, end, piece, header)
            first = min(first + piece.count("\n") * is_by_line, last)


@lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def _credits(run: Sequence[Passage], weights: Mapping[str, float], entry: Entry) -> list[float]:
    """Returns for each sentence the weight of the terms in it, and a share of those near it or in its title."""
    held = [weights.keys() & _terms(one.text + " " + one.header * entry.is_table) for one in run]
    shares = [dict.fromkeys(own, 1.0) for own in held]
    places = range(0 if entry.is_table else len(run))
    for order, most, reach in ((places, AFTER, AFTER_REACH), (reversed(places), BEFORE, BEFORE_REACH)):
        seen_at: dict[str, int] = {}
        at = 0
        for place in order:
            for term, seen in seen_at.items():
                if (share := most * (1 - (at - seen) / reach)) > shares[place].get(term, 0):
                    shares[place][term] = share
            at += len(run[place].text)
            seen_at |= dict.fromkeys(held[place], at)
    titled = dict.fromkeys(weights.keys() & _terms(entry.title), AFTER)
    best = [own and {term: max(own.get(term, 0), titled.get(term, 0)) for term in own | titled} for own in shares]
    return [math.fsum(weights[term] * share for term, share in own.items()) for own in best]


def _worth_reading(hits: list[Hit], weights: Mapping[str, float], share: float) -> list[Hit]:
    """Every token is read before the answer starts, so the better the best match, the fewer others go with it."""
    if not hits:
        return []
    enough = hits[0].score * (LEAST + RISE * share**4)
    good = [hit for hit in hits if hit.score >= enough]
    # A question may be about several things. Each rare word that the best match lacks gets its own best sentence.
    rare = [term for term in weights if weights[term] >= RARE * sum(weights.values()) or is_code(term)]
    best = hits[:1]
    for term in sorted(rare, key=lambda term: -weights[term]):
        if len(best) <= MAX_THINGS and not any(term in _terms(hit.passage.text) for hit in best + good[:2]):
            best += islice((hit for hit in hits if term in _terms(hit.passage.text)), 1)
    # Another document may hold the rule to which the best match is an exception.
    of_each = {hit.source: hit for hit in reversed(hits) if hit.score > FAIR}
    return list(dict.fromkeys(best + good + sorted(of_each.values(), key=lambda hit: -hit.score)))


def opening(entries: Iterable[Entry]) -> list[Hit]:
    """Returns the sentences of some texts, with the first of each ahead of the second of any."""
    hits = [
        Hit(-(10**7) + 10**4 * number + at, entry.source, sentence, -at)
        for number, entry in enumerate(entries)
        for at, sentence in enumerate(_split(entry))
    ]
    return sorted(hits, key=lambda hit: -hit.score)
