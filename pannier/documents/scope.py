"""Works out, in any language, whether a question is about a whole file or about which part of it."""

import math
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from pannier.core.text import shorten
from pannier.documents.reader import Reader
from pannier.documents.search import Located, subject
from pannier.search.words import COMMON, keywords, words
from pannier.servers.base import WireMessage

Find = Callable[[str], Awaitable[Located]]

# Smaller models take most messages for a request to read everything, which can cost an hour.
LEAST_PARAMETERS = 1_000_000_000
QUESTION_WIDTH = 300
POOR_SHARE = 0.25  # of a question's words; a match below that is mostly by chance
TOPIC_TOKENS, TERMS_TOKENS = 12, 24

# These settle the plainest requests without a wait. Any other wording or language is for the model to judge.
_SUMMARIZE = re.compile(
    r"\b(?:summar[iy]|tl;?dr|overview|synops|zusammenfass|samenvat|sammanfatt|résum|resum[ai]|riassu|podsum|streszcz"
    r"|özet|резюмир|перескаж|суммир)\w*|总结|總結|概括|摘要|要約|요약|لخص|सारांश",
    re.I,
)

# Asked to classify, a small model gives every message the same label. But it can name a message's topic in English,
# and a topic that is no narrower than the file itself means the whole of it.
_TASK = "I attached a file. Name the topic of each of my next messages, in English."
_EXAMPLES = [
    ("When is the payment due?", "the payment date"),
    ("Fais-en un résumé", "the whole file"),
    ("Sum up the part on hiring", "hiring"),
    ("Nice work, cheers", "a greeting"),
    ("Was steht da drin?", "the whole file"),
    ("¿Quién es el autor?", "the author"),
    ("Tell me more", "the last answer"),
]
_TERMS_TASK = "Give the formal terms that a document would use for each question."
_TERMS_EXAMPLE = (
    "Can I get my money back if it shows up in pieces?",
    "refund, return, damaged goods, delivery, defect, claim",
)
_OF_FILE = re.compile(r"\b(whole|entire|files?|document|text|pdf|contents?|summar\w+|overview|gist|main|key)\b")
_BROAD = re.compile(
    r"\b(points?|ideas?|topics?|themes?|subject|takeaways?|purpose|meaning|message|brief|short|briefly)\b"
)
_OF_CHAT = re.compile(r"\b(answers?|chat|conversation)\b")


async def scope_of(
    reader: Reader, room: int, question: str, found: Located, find: Find, is_fresh: bool
) -> Located | None:
    """Returns the passages that a question is about, or None if it is about the whole file.

    Args:
        found: What a search for the question gave.
        find: Makes another search.
        is_fresh: The file came with this question.
    """
    rest, asks_for_summary = _SUMMARIZE.subn(" ", question)
    if asks_for_summary:
        return await _scope_of_summary(reader, room, question, _narrowing(rest), find)
    is_aside = not is_fresh and len(words(question)) < 3  # such as "Thanks" or "Go on"
    if found.is_placed or found.is_sure or is_aside or not question.strip():
        return found
    if not (found.is_match and _is_specific(question)):
        topic = await _topic(reader, room, question)
        if _is_whole(topic):
            return None
        # This serves a question in another language than the file's. But a topic's one word can match surely in the
        # wrong place, so the question's own match comes first.
        if not found.is_match and (by_topic := await find(topic)).is_sure:
            return by_topic
    if found.share > POOR_SHARE or found.closeness or "?" not in question or not _is_specific(question):
        return found
    return await _in_other_words(reader, room, question, found, find)


async def _in_other_words(reader: Reader, room: int, question: str, found: Located, find: Find) -> Located:
    """With no search by meaning, the model's terms lead from a question's everyday words to a document's own."""
    examples = [_TERMS_EXAMPLE, (shorten(question, QUESTION_WIDTH), "")]
    terms = await _label(reader, room, _TERMS_TASK, ("Question", "Terms"), examples, TERMS_TOKENS)
    # Each search numbers its own places, and those of two must not pass for neighbours.
    others = [hit._replace(place=hit.place + 10**6) for hit in (await find(terms)).hits] if terms else []
    return replace(found, hits=others + found.hits)


async def _scope_of_summary(reader: Reader, room: int, question: str, rest: str, find: Find) -> Located | None:
    """A summary is of the whole file, unless the rest of the question names a part of it, or the chat."""
    if not keywords(rest):
        return None
    found = await find(rest)
    if found.is_placed or (len(keywords(rest)) > 1 and math.isclose(found.share, 1)):
        return found
    topic = await _topic(reader, room, question)
    if _OF_CHAT.search(topic):
        return Located([])
    by_topic = await find(_narrowing(topic))
    return by_topic if by_topic.is_sure else None


def _narrowing(text: str) -> str:
    """Returns the text without the words that could be said of any file."""
    return _BROAD.sub(" ", _OF_FILE.sub(" ", subject(text).lower()))


def _is_specific(question: str) -> bool:
    """Spares the wait for the model's judgement. Only in English is it known which words say nothing."""
    is_english = sum(word in COMMON for word in words(question)) >= 2
    return is_english and len(keywords(_narrowing(question))) >= 3


def _is_whole(topic: str) -> bool:
    return bool(_OF_FILE.search(topic)) and not keywords(_narrowing(topic))


async def _topic(reader: Reader, room: int, question: str) -> str:
    examples = [*_EXAMPLES, (shorten(question, QUESTION_WIDTH), "")]
    return await _label(reader, room, _TASK, ("Message", "Topic"), examples, TOPIC_TOKENS)


async def _label(
    reader: Reader, room: int, task: str, names: tuple[str, str], examples: list[tuple[str, str]], tokens: int
) -> str:
    """Has the model complete the last example, after the chat's own prompt, which the server keeps. May be empty."""
    tail: list[WireMessage] = []
    given, wanted = names
    for text, label in examples:
        tail.append({"role": "user", "content": f"{given}: {text}" if tail else f"{task}\n\n{given}: {text}"})
        tail.append({"role": "assistant", "content": f"{wanted}: {label}"})
    if 0 < reader.model.parameters < LEAST_PARAMETERS or reader.counter.messages(tail) > room:
        return ""
    reader.progress("Working out which part of the file is meant")
    answer = await reader.ask_in_chat(tail[:-1], "topic", {"max_tokens": tokens, "temperature": 0, "think": False})
    reader.progress("")
    return answer.text.lower().strip().removeprefix(f"{wanted.lower()}:").partition("\n")[0]
