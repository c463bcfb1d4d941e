"""Tells a request about a whole file from a question about something in it, in any language."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from pannier.attachments.search import Found, words
from pannier.memory import upkeep
from pannier.servers.base import WireMessage
from pannier.text import shorten

if TYPE_CHECKING:
    from pannier.chat.turn import Turn

QUESTION_WIDTH = 300
TOPIC_TOKENS = 12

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
    ("Was steht da drin?", "the whole file"),
    ("Tell me more", "the last answer"),
    ("¿Quién es el autor?", "the author"),
]
_OF_FILE = re.compile(r"\b(whole|entire|file|document|text|pdf|contents?|summar\w+|overview|gist|main|key)\b")
_BROAD = re.compile(r"\b(points?|ideas?|topics?|themes?|subject|takeaways?|purpose|meaning|message|brief|short)\b")
_OF_CHAT = re.compile(r"\b(answers?|chat|conversation)\b")


async def scope_of(turn: Turn, question: str, found: Found, find: Callable[[str], Awaitable[Found]]) -> Found | None:
    """Returns the passages that a question is about, or None if it is about the whole file.

    Args:
        found: What a search for the question gave.
        find: Makes another search.
    """
    rest, asks_for_summary = _SUMMARIZE.subn(" ", question)
    if asks_for_summary and not words(rest):
        return None
    if found.is_placed or not question.strip() or (found.is_sure and not asks_for_summary):
        return found
    topic = await _topic(turn, question)
    if _OF_FILE.search(topic) and not words(_BROAD.sub(" ", _OF_FILE.sub(" ", topic))):
        return None
    if _OF_CHAT.search(topic):
        return found
    by_topic = await find(topic)
    if by_topic.is_sure:  # which also serves a question in another language than the file's
        return Found(list(dict.fromkeys(by_topic.hits[:1] + found.hits + by_topic.hits)))
    return None if asks_for_summary else found


async def _topic(turn: Turn, question: str) -> str:
    """Asks at the end of the chat's own prompt, so that the server keeps what it has read."""
    tail: list[WireMessage] = []
    for message, topic in [*_EXAMPLES, (shorten(question, QUESTION_WIDTH), "")]:
        tail.append({"role": "user", "content": f"Message: {message}" if tail else f"{_TASK}\n\nMessage: {message}"})
        tail.append({"role": "assistant", "content": f"Topic: {topic}"})
    turn.working("Working out which part of the file is meant")
    prompt = await upkeep.fit(turn, tail[:-1])
    answer = await turn.send(prompt, "topic", max_tokens=TOPIC_TOKENS, temperature=0, think=False)
    turn.working("")
    return answer.text.lower().strip().removeprefix("topic:").partition("\n")[0]
