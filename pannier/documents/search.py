"""Finds the passages of attached files that a question is about, by its words or by a place that it names."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pannier.documents.reader import Reader
from pannier.search.finder import Entry, Found, Hit, asked_part, find, opening
from pannier.search.passages import Passage
from pannier.search.words import keywords, words
from pannier.store import Store
from pannier.store.attachments import Attachments, File

# A laptop reads some 30 tokens a second, so a few good sentences beat a full window. One who raises the context size
# past the usual has a faster machine.
PASSAGE_TOKENS, WINDOW_SHARE = 340, 1 / 25
TYPED_SHARE = 0.8  # of those, what a typed question waits for if it has not been read ahead
PLACE_TOKENS = 800  # for pages or lines that were asked for
FRAME_TOKENS, CAPTION_TOKENS = 40, 7  # what a note says around a file's passages, and above each
MAX_PLACES = 8
MAX_PLACED_PASSAGES = 24

_THE_FILE = re.compile(r"\b(?:attached|attachments?|documents?|files?|pdf)\b", re.I)
_LINE = "lines?|rows?|zeilen?|lignes?|l[ií]neas?|linhas?|rig[ah]e?|строк[аеуи]", "行"
_PLACE_NAMES = {  # for each unit, what may stand before its number, and what after
    "page": ("pages?|pp?\\.|seiten?|p[aá]ginas?|pagine|stron[aiey]+|страниц[аеуы]", "页|頁|ページ|페이지"),
    "line": _LINE,
    "row": _LINE,
    "paragraph": ("paragraphs?|absatz|paragraphes?|párrafos?|абзаце?", "段"),
    "slide": ("slides?|folien?|diapositi\\w+|слайде?", "张"),
}
_RANGE = r"(\d{1,9})(?:\s*(?:[-–]|to|and)\s*(\d{1,9}))?"


@dataclass(frozen=True)
class Located(Found):
    is_placed: bool = False  # the question names the pages or lines


def subject(question: str) -> str:
    """Returns a question without its words for the file itself."""
    return _THE_FILE.sub(" ", asked_part(question))


def search(store: Store, files: Sequence[File], question: str, nearest: Mapping[int, float]) -> Located:
    question = subject(question)
    found = find(store.indexes.files(files), question, nearest)
    placed: list[Hit] = []
    for file in files:
        before, after = _PLACE_NAMES.get(file.unit, (file.unit, file.unit))
        for match in list(re.finditer(rf"\b(?:{before})\s*{_RANGE}\b|{_RANGE}\s*(?:{after})", question, re.I))[
            :MAX_PLACES
        ]:
            if not _names_a_thing(match, found):
                ends = [int(end) for end in match.groups() if end]
                placed += _hits_at(store.attachments, file, min(ends), max(ends), len(placed))
    # A place may be a guess, or a thing that the file spells otherwise, so a good match by words goes in as well.
    by_words = found.hits if found.is_sure or not placed else []
    others = [hit for hit in by_words if all(hit.passage.text not in one.passage.text for one in placed)]
    return Located(others[:3] + placed + others[3:], found.share, found.closeness, found.known, bool(placed))


def _names_a_thing(place: re.Match[str], found: Found) -> bool:
    """Tells "production line 3" from a third line: a good match has these words and more of the question."""
    rest = set(keywords(place.string)) - set(words(place[0]))
    texts = [" ".join(words(hit.passage.text)) for hit in found.hits[:3]]
    is_quoted = any(f" {' '.join(words(place[0]))} " in f" {text} " and rest & set(text.split()) for text in texts)
    return found.is_sure and is_quoted


def _hits_at(attachments: Attachments, file: File, first: int, last: int, before: int = 0) -> list[Hit]:
    """Returns the passages that touch a range. Their places are below 0, apart from those of any search."""
    passages = attachments.passages(file, first, last, MAX_PLACED_PASSAGES)
    return [Hit(2 * before + at - 10**6, file.id, passage) for at, passage in enumerate(passages)]


def opening_hits(attachments: Attachments, file: File) -> list[Hit]:
    passages = tuple(attachments.passages(file, limit=2))
    return opening([Entry(0, None, file.id, passages, any(one.header for one in passages))])


def choose_passages(
    hits: Sequence[Hit], reader: Reader, room: int, is_placed: bool = False
) -> dict[str, list[Passage]]:
    """Returns the passages to send of each file, by its id: the best that fit."""
    budget, count = (
        max(PASSAGE_TOKENS, int(reader.window * WINDOW_SHARE), PLACE_TOKENS * is_placed),
        reader.counter.text,
    )
    sources: list[str] = []
    # Best first, while the room holds their frames and a sentence of each.
    for source, header in {hit.source: hit.passage.header for hit in hits}.items():
        if room - count(header) - FRAME_TOKENS >= FRAME_TOKENS * (len(sources) + 1):
            sources.append(source)
            room -= count(header) + FRAME_TOKENS
    hits, least = [hit for hit in hits if hit.source in sources], budget if is_placed else int(budget * TYPED_SHARE)
    chosen: dict[str, list[Passage]] = defaultdict(list)
    for hit in reader.selection.choose(hits, count, min(budget, room), CAPTION_TOKENS, least):
        chosen[hit.source].append(hit.passage)
    return chosen
