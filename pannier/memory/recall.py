"""Finds what a question needs of the compacted part of its chat, or of the user's earlier chats."""

import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from pannier.core.messages import Note
from pannier.core.text import shorten
from pannier.memory.past import Memory
from pannier.memory.statements import is_personal, is_request, is_told, retold
from pannier.search.excerpts import Selection, excerpts
from pannier.search.finder import Hit, asked_part, find, opening
from pannier.search.passages import Passage
from pannier.search.words import terms
from pannier.store.indexes import MessageIndex

# Under the heading of the kept details, a small model would go on with their list in place of answering.
OPENING = "Earlier I told you:"
CLOSING = "If that helps, answer with the exact details from it:"
# Every recalled token is read before the first token of the answer.
MAX_TOKENS = 350
TYPED_TOKENS = 100  # what a typed question waits for, if it has not been read ahead
TOLD_TOKENS = 100  # for what the user stated, however much files take
OPENING_TOKENS, QUOTE_TOKENS = 20, 4
LISTED_CHATS = 4
FILLER_WORDS = 4

# Other chats are searched only when the user points to them: what was said there may be unwelcome here.
_YESTERDAY = r"yesterday|last night|gestern|hier soir|hier(?= *[?,])|ayer|ontem|ieri|gisteren|вчера"
_PAST = re.compile(
    rf"\b(?:(?P<yesterday>{_YESTERDAY})|last (?:time|week|month)|the other day|(?:days?|weeks?|months?) ago"
    r"|earlier today|neulich|letzte[ns]? (?:mal|woche)|l'autre jour|la dernière fois|la semaine dernière|el otro día"
    r"|la última vez|la semana pasada|в прошлый раз|на прошлой неделе)\b|(?P<unspaced>昨天|昨日|어제)|上次|前回",
    re.I,
)
_TALK = re.compile(
    r"\b(?:you (?:\w+ )?(?:tell|told|say|said|mention|suggest|recommend|g[ai]ve|wr[io]te|explain)\w*"
    r"|we (?:\w+ )?(?:discuss|talk|speak|spoke|decid|agree|chat)\w*|i (?:tell|told|ask\w*) you|did i (?:say|ask)"
    r"|gesagt|erzählt|besprochen|gesprochen|empfohlen|dit|parlé|dijiste|hablamos|disse|falamos|detto|parlato|gezegd"
    r"|(?:сказа|говори|обсужда)\w+)\b|说|告诉|聊|言|話|말",
    re.I,
)
_OTHER_CHAT = re.compile(
    r"\b(?:(?:an)?other|earlier|previous|last|past|old|andere\w*|frühere\w*|letzte\w*|autre|otr[oa]|друго\w+|прошл\w+) "
    r"(?:chats?|conversa\w+|gespräch\w*|чат\w*|разговор\w*)\b",
    re.I,
)


class OtherChats(NamedTuple):
    """What a question wants of earlier chats."""

    messages: MessageIndex
    subject: str
    is_dated: bool


def recall(
    memory: Memory, question: str, room: int, nearest: Mapping[int, float], spent: int, selection: Selection
) -> list[Note]:
    """Returns at most one note.

    Args:
        spent: The tokens of files that already stand beside the question. They count against recall's own.
    """
    compaction, asked = memory.past.compaction, set(terms(asked_part(question)))
    results = "".join(call.result for _, reply in memory.past.turns for call in reply.calls)

    def trust(sentence: Passage) -> float:
        # Of a turn that is still in the prompt, only the ends of its results are missing.
        is_cut_off = sentence.header.startswith("Result") and sentence.text.strip() not in results
        return _trust(sentence) * (sentence.first <= compaction.through_id or is_cut_off)

    likely = [detail.message_id for detail in compaction.details if asked.intersection(terms(detail.text))]
    found = find(memory.store.indexes.compacted(memory.chat_id, compaction), question, nearest, likely[-8:], trust)
    # A statement is not waiting for an answer from the past, so it takes a better match.
    is_asking = is_request(question[-400:]) or is_request(question[:400])
    hits = found.hits if found.is_sure or (is_asking and found.is_match) else []
    if hits and hits[0].score >= 1 and is_told(hits[0].passage):
        # The user's own statement has all of the question. Of the talk around it, only a correction could matter.
        hits = [hit for hit in hits if hit.score >= 1 or is_told(hit.passage)]
    if MAX_TOKENS - spent < TOLD_TOKENS:
        hits = [hit for hit in hits if found.is_sure and is_told(hit.passage)]
    budget = _budget(memory, min(room, max(MAX_TOKENS - spent, TOLD_TOKENS)))
    chosen = selection.choose(hits, memory.builder.counter.text, budget, QUOTE_TOKENS, TYPED_TOKENS)
    label = shorten(" · ".join(hit.passage.text for hit in chosen), 200)
    return [Note(source="recalled", label=label, text=f"{_retold(chosen)}\n{CLOSING}")] if chosen else []


def other_chats(memory: Memory, question: str) -> OtherChats | None:
    """If the question points to an earlier chat, returns the messages that it may mean and what to look for there."""
    question = asked_part(question)
    when = _PAST.search(question)
    if not (_OTHER_CHAT.search(question) or (when and _TALK.search(question) and is_request(question))):
        return None
    today = datetime.combine(date.today(), time())
    # In the small hours, "yesterday" may reach a day further back, or past midnight.
    span = (today - timedelta(hours=30), today + timedelta(hours=5)) if when and when.lastgroup else None
    since, until = (span[0].timestamp(), span[1].timestamp()) if span else (0, float("inf"))
    index = memory.store.indexes.other_chats(memory.chat_id, since, until)
    return OtherChats(index, _OTHER_CHAT.sub(" ", _TALK.sub(" ", _PAST.sub(" ", question))), bool(span))


def recall_chats(memory: Memory, wanted: OtherChats, nearest: Mapping[int, float], room: int) -> list[Note]:
    """Returns a note for each chat that speaks of the subject or else, given a day or no subject, on how they began."""
    index, subject, is_dated = wanted
    found = find(index, subject, nearest, trust=_trust)
    hits = found.hits if found.is_match else []
    # Outside English, a question with no subject still has a few words that seem to be one.
    if not hits and len(terms(subject)) <= FILLER_WORDS * is_dated:
        hits = opening(index.around(index.openings(LISTED_CHATS)))
    chats, notes = list(dict.fromkeys(hit.source for hit in hits))[:LISTED_CHATS], []
    budget = _budget(memory, room - LISTED_CHATS * OPENING_TOKENS)
    chosen = excerpts([hit for hit in hits if hit.source in chats], memory.builder.counter.text, budget, QUOTE_TOKENS)
    for chat_id in dict.fromkeys(hit.source for hit in chosen):
        own = [hit for hit in chosen if hit.source == chat_id]
        chat, message = memory.store.chats.get(chat_id), memory.store.messages.get(own[0].passage.first)
        if chat and message:
            day = date.fromtimestamp(message.created)
            ago = {0: "today", 1: "yesterday"}.get((date.today() - day).days, f"on {day}")
            text = f"From another chat of ours {ago}:\n{_retold(own)}"
            label = f"From your chat “{chat.title}”, {day:%d %b %Y}"
            notes.append(Note(source="recalled", label=label, text=text, chat_id=chat_id))
    nothing = "A search of our other chats found nothing on this."
    return notes or [Note(source="recalled", label="Your other chats were searched: nothing found", text=nothing)]


def _trust(sentence: Passage) -> float:
    """What the user said of themselves cannot be had again in any other way."""
    return 1.1 if is_told(sentence) and is_personal(sentence) else 1


def _budget(memory: Memory, room: int) -> int:
    return min(room, MAX_TOKENS, memory.builder.window // 5) - OPENING_TOKENS


def _retold(hits: Sequence[Hit]) -> str:
    """What was read ahead is not in the chat's order, and an old statement must not pass for a correction."""
    lines, newest = [], 0
    for passage in (hit.passage for hit in hits):
        is_older = is_told(passage) and passage.first < newest
        lines.append((passage.header, f'{"Before that: " * is_older}"{passage.text.strip()}"'))
        newest = max(newest, passage.first * is_told(passage))
    return retold(lines, OPENING, " ")
