"""Finds the folded passages that bear on a question."""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pannier.core.messages import Message, Note
from pannier.core.text import shorten
from pannier.memory.passages import Passage, is_request, keywords, passages, retold
from pannier.memory.past import Memory
from pannier.store.search import indexable, phrase

# Under the heading of the kept details, a small model would go on with their list in place of answering.
OPENING = "Earlier I told you:"
CLOSING = "If that helps, answer with the exact details from it:"
LEAD_TOKENS = 24
# Every recalled token is read before the first token of the answer, so recall takes few and short passages.
MAX_TOKENS = 160
MAX_PASSAGES = 4
# These bound the work, whatever the length of the question or of the chat.
MAX_WORDS = 16
MAX_HITS = 24
MAX_MESSAGES = 12
# A word that stands once in the chat scores 1.
MIN_SCORE = 0.4
SHARE_OF_BEST = 2 / 3  # a weaker match beside a good one misleads a small model
RELATED_WEIGHT = 0.7


class Term(NamedTuple):
    word: str  # of the question
    query: str
    weight: float
    hits: list[int]


def recall(memory: Memory, question: str, room: int) -> list[Note]:
    """Returns at most one note. It keeps the chat's order, so that a correction follows what it corrects."""
    fold = memory.past.fold
    if not fold.id:
        return []
    terms = _terms(memory, question)
    left = min(room, MAX_TOKENS) - LEAD_TOKENS
    most = MAX_PASSAGES if is_request(question[-400:]) or is_request(question[:400]) else MAX_PASSAGES // 2
    chosen: list[Passage] = []
    for group in _ranked(memory, terms):
        fresh = [one for one in group if all(one.text != other.text for other in chosen)]
        cost = sum(memory.builder.counter.text(one.line) + 2 for one in fresh)
        if cost <= left and len(chosen) < most:
            chosen += fresh
            left -= cost
    chosen.sort(key=lambda passage: passage.message_id)
    if not chosen:
        return []
    text = retold([(passage.speaker, f'"{passage.text}"') for passage in chosen], OPENING, " ")
    label = shorten(" · ".join(passage.text for passage in chosen), 200)
    return [Note(source="recalled", label=label, text=f"{text}\n{CLOSING}")]


def _terms(memory: Memory, question: str) -> list[Term]:
    """Looks up each word, and the words related to it, and weighs them by how rare they are in this chat."""
    fold = memory.past.fold
    total = max(fold.count, 8)
    # A long message usually asks its question first or last.
    words = keywords(question[:400] + " " + question[-400:] if len(question) > 800 else question)
    words = words if len(words) <= MAX_WORDS else words[: MAX_WORDS // 2] + words[-MAX_WORDS // 2 :]
    terms = []
    for word in words:
        for query, weight in ((phrase(word), 1), (_related(word), RELATED_WEIGHT)):
            if query and (hits := _search(memory, query)):
                uses = len(hits) if len(hits) < MAX_HITS else max(MAX_HITS, total / 8)
                terms.append(Term(word, query, weight * math.log(1 + total / uses) / math.log(1 + total), hits))
    _reach_back(memory, [term for term in terms if len(term.hits) == MAX_HITS and term.query == phrase(term.word)])
    return terms


def _reach_back(memory: Memory, common: Sequence[Term]) -> None:
    """Only the newest uses of a common word were found. Adds the old messages that hold them all, or a detail."""
    together = _search(memory, " AND ".join(term.query for term in common)) if len(common) > 1 else []
    for term in common:
        details = [detail.message_id for detail in memory.past.fold.details if term.word in detail.text.lower()]
        term.hits.extend(together + details)


def _search(memory: Memory, query: str) -> list[int]:
    """Returns the newest matches among the messages of this branch that the prompt does not hold whole."""
    fold = memory.past.fold
    sql = """SELECT rowid FROM message_search WHERE message_search MATCH ? AND rowid <= ?
             ORDER BY rowid DESC LIMIT ?"""
    match = f"chat_id: {phrase(memory.chat_id)} AND body: ({query})"
    rows = memory.store.db.rows(sql, match, max(fold.through_id, fold.shrunk_id), MAX_HITS + len(fold.elsewhere))
    return [row[0] for row in rows if row[0] not in fold.elsewhere][:MAX_HITS]


def _scores(terms: Sequence[Term]) -> dict[int, float]:
    """Each word of the question counts once, by its best match."""
    best: dict[int, dict[str, float]] = defaultdict(dict)
    for term in terms:
        for hit in term.hits:
            best[hit][term.word] = max(best[hit].get(term.word, 0), term.weight)
    return {hit: sum(weights.values()) for hit, weights in best.items()}


def _ranked(memory: Memory, terms: Sequence[Term]) -> list[list[Passage]]:
    """Returns the passages that match well enough, best first, each with its answer if it is a question."""
    scores = _scores(terms)
    found = [one for message in _best_messages(memory, scores) for one in _unseen(memory, message)]
    with closing(_index([(one.text, "") for one in found])) as index:
        matches = _scores([term._replace(hits=_matching(index, term.query)) for term in terms])
    ranked = sorted(((score * _trust(found[place]), place) for place, score in matches.items()), reverse=True)
    enough = max(MIN_SCORE, ranked[0][0] * SHARE_OF_BEST) if ranked else 0
    return [_with_answer(memory, found[place]) for score, place in ranked[: MAX_PASSAGES * 2] if score >= enough]


def _best_messages(memory: Memory, scores: dict[int, float]) -> list[Message]:
    """Takes questions and replies apart, or long replies, which hold many words, would crowd out what the user said."""
    store = memory.store
    best = sorted(scores, key=lambda hit: (scores[hit], hit), reverse=True)[: MAX_MESSAGES * 8]
    sql = "SELECT id, role FROM messages WHERE id IN (SELECT value FROM json_each(?))"
    roles = {row["id"]: row["role"] for row in store.db.rows(sql, json.dumps(best))}
    questions = [hit for hit in best if roles.get(hit) == "user"][: MAX_MESSAGES * 2 // 3]
    replies = [hit for hit in best if roles.get(hit) == "assistant"][: MAX_MESSAGES // 3]
    return [message for message in map(store.messages.get, sorted(questions + replies)) if message]


def _unseen(memory: Memory, message: Message) -> list[Passage]:
    if message.id <= memory.past.fold.through_id:
        # A question that got no answer was never in a prompt, and may be far larger than one.
        is_unanswered = message.role == "user" and _reply_to(memory, message.id) is None
        return [] if is_unanswered else list(passages(message))
    # The turn is still in the prompt, but for the ends of its results.
    shown = "".join(call.result for _, reply in memory.past.turns if reply.id == message.id for call in reply.calls)
    return [one for one in passages(message) if one.speaker.startswith("Result") and one.text not in shown]


def _trust(passage: Passage) -> float:
    if passage.is_told:
        return 1.3 if passage.is_personal else 1.1
    return 0.8 if passage.speaker.startswith("Result") else 0.4


def _with_answer(memory: Memory, passage: Passage) -> list[Passage]:
    if passage.speaker != "User" or passage.is_told:
        return [passage]
    reply = memory.store.messages.get(_reply_to(memory, passage.message_id))
    return [passage, *islice(passages(reply) if reply else (), 2)]


def _reply_to(memory: Memory, question_id: int) -> int | None:
    """Returns the id of a question's reply on this branch, unless that is blank."""
    sql = """SELECT id FROM messages WHERE chat_id = ? AND parent_id = ?
             AND (text != '' OR json_array_length(details, '$.rounds')) ORDER BY id"""
    fold, rows = memory.past.fold, memory.store.db.rows(sql, memory.chat_id, question_id)
    return next((row[0] for row in rows if row[0] <= fold.through_id and row[0] not in fold.elsewhere), None)


def _index(rows: Sequence[tuple[str, str]]) -> sqlite3.Connection:
    """Returns a small index in memory that stems as the chat's own does. Rows are numbered from 0."""
    index = sqlite3.connect(":memory:", check_same_thread=False)
    index.execute("CREATE VIRTUAL TABLE texts USING fts5(body, kinds, tokenize='porter unicode61 remove_diacritics 2')")
    numbered = [(place, indexable(body), kinds) for place, (body, kinds) in enumerate(rows)]
    index.executemany("INSERT INTO texts (rowid, body, kinds) VALUES (?, ?, ?)", numbered)
    index.commit()
    return index


def _matching(index: sqlite3.Connection, query: str) -> list[int]:
    return [row[0] for row in index.execute("SELECT rowid FROM texts WHERE texts MATCH ?", [query])]


@cache
def _thesaurus() -> sqlite3.Connection:
    lines = Path(__file__).with_name("related.txt").read_text("utf-8").splitlines()
    return _index([line.partition(":")[::2] for line in lines if not line.startswith("#")])


@lru_cache(maxsize=4096)
def _related(word: str) -> str:
    """Returns a query for the words that may stand for this one, or nothing."""
    words = []
    for columns, wanted in (("body", "body || kinds"), ("kinds", "body")):
        rows = _thesaurus().execute(f"SELECT {wanted} FROM texts WHERE {columns} MATCH ?", [phrase(word)])
        words += [other for row in rows for other in row[0].split()]
    return " OR ".join(map(phrase, dict.fromkeys(words)))
