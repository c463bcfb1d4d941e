"""What a prompt holds of the earlier chat."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from pannier.core.messages import Call, Message, Note
from pannier.memory.checkpoints import Fold, fold_in_force
from pannier.memory.passages import SPEAKERS, retold
from pannier.memory.pins import Pin, pins_of
from pannier.prompts.prompt import PastTurn, Prompt, PromptBuilder
from pannier.prompts.tokens import MESSAGE_TOKENS
from pannier.servers.base import WireMessage
from pannier.store import Store
from pannier.store.messages import message_from

PAGE_MESSAGES = 64
# In characters, so that a better token estimate never changes a prompt that the server has cached.
SHRUNK_CHARACTERS = 300


@dataclass(frozen=True)
class Past:
    turns: list[PastTurn]  # shared with other threads: copy a message before changing it
    fold: Fold
    pins: list[Pin]  # of the whole chat
    skipped: set[int]  # messages since the fold that are not among the turns, such as a question with no answer
    partial: bool = False  # the turns overflow the window, and older ones that no fold covers were not loaded

    @property
    def notes(self) -> list[Note]:
        return [note for _, reply in self.turns for note in reply.notes]

    @property
    def pinned_text(self) -> str:
        """A pinned message joins this only once it is folded, so that pinning it leaves the cached prompt alone."""
        lines = [
            f"{SPEAKERS[pin.role]}: {pin.text}"
            for pin in self.pins
            if not pin.message_id
            or pin.message_id in self.skipped
            or (pin.message_id <= self.fold.through_id and pin.message_id not in self.fold.elsewhere)
        ]
        return "\n".join(["Pinned, to keep in mind:", *lines]) if lines else ""

    @property
    def summary_text(self) -> str:
        pinned = {pin.message_id for pin in self.pins}
        details = [
            (detail.speaker, detail.text)
            for detail in self.fold.details
            if detail.kept and (detail.message_id not in pinned or detail.speaker not in SPEAKERS.values())
        ]
        summary = self.fold.summary and f"Summary of this chat so far:\n{self.fold.summary}"
        # Sorted by speaker alone, each one's details share one heading and keep their order.
        kept = retold(sorted(details, key=lambda line: line[0]), "Remember what I told you earlier:", "\n")
        return "\n\n".join(filter(None, [kept, summary]))


@dataclass(frozen=True)
class Memory:
    """One branch of a chat, as far as a prompt holds it."""

    store: Store
    chat_id: str
    last_id: int | None  # the reply that the next question follows
    builder: PromptBuilder
    past: Past

    @classmethod
    def load(
        cls, store: Store, chat_id: str, last_id: int | None, builder: PromptBuilder, fold: Fold | None = None
    ) -> Self:
        """Loads the turns after the fold in force, or after `fold`."""
        fold = fold or fold_in_force(store, chat_id, last_id)
        return cls(store, chat_id, last_id, builder, _load_past(store, chat_id, last_id, builder, fold))

    def at(self, last_id: int | None, fold: Fold | None = None) -> Self:
        return self.load(self.store, self.chat_id, last_id, self.builder, fold)

    def prompt(self, tail: Sequence[WireMessage] = ()) -> Prompt:
        return self.builder.build(self.past.pinned_text, self.past.summary_text, self.past.turns, tail)


def _load_past(store: Store, chat_id: str, last_id: int | None, builder: PromptBuilder, fold: Fold) -> Past:
    """The cost is bounded by the window, not the chat."""
    turns: list[PastTurn] = []
    skipped: set[int] = set()
    tokens = 0
    for page in _pages(store, last_id, fold.through_id):
        if tokens > builder.window:
            return Past(turns, fold, pins_of(store, chat_id), skipped, partial=True)
        whole = [turn for turn in zip(page[::2], page[1::2], strict=True) if not turn[1].is_blank]
        skipped |= {question.id for question in page[::2]} - {question.id for question, _ in whole}
        turns = [shrunk(turn) if turn[1].id <= fold.shrunk_id else turn for turn in whole] + turns
        texts = [message.text for turn in whole for message in turn]
        tokens += builder.counter.text("".join(texts)) + MESSAGE_TOKENS * len(texts)
    return Past(turns, fold, pins_of(store, chat_id), skipped)


def _pages(store: Store, last_id: int | None, after: int) -> Iterator[list[Message]]:
    """Yields a branch from its end, a page at a time."""
    sql = """WITH RECURSIVE line (id) AS (
                 SELECT ? UNION ALL SELECT parent_id FROM messages JOIN line USING (id) WHERE parent_id > ? LIMIT ?)
             SELECT messages.* FROM line CROSS JOIN messages USING (id) ORDER BY id"""
    while last_id and last_id > after:
        page = [_parsed(row) for row in store.db.rows(sql, last_id, after, PAGE_MESSAGES)]
        yield page
        last_id = page[0].parent_id if page else None


# Every page draw loads the same rows. A row is its own key, so a changed message is never served stale.
@lru_cache(maxsize=2048)
def _parsed(row: sqlite3.Row) -> Message:
    message = message_from(row)
    for call in message.calls:
        call.settle()  # after a crash, a stored call may have no result
    return message


def shrunk(turn: PastTurn) -> PastTurn:
    """Returns a turn with each long tool result cut to its start, and without what was recalled or long files."""
    question, reply = turn
    if not (reply.rounds or reply.notes):
        return turn
    rounds = [one.model_copy(update={"calls": [_shrunk_call(call) for call in one.calls]}) for one in reply.rounds]
    notes = [
        note
        for note in reply.notes
        if note.source == "attached" and len(note.text) <= SHRUNK_CHARACTERS and not note.images
    ]
    return question, reply.model_copy(update={"rounds": rounds, "notes": notes})


def _shrunk_call(call: Call) -> Call:
    mark = "\n[The rest of this old result was left out to save room.]"
    if len(call.result) <= SHRUNK_CHARACTERS + len(mark):
        return call
    return call.model_copy(update={"result": call.result[:SHRUNK_CHARACTERS] + mark, "excerpt": True})


def folds(store: Store, message_ids: Iterable[int]) -> dict[int, int]:
    """For the end of a branch, returns each message at which it was folded, with the count folded up to there."""
    shown = set(message_ids)
    sql = """SELECT through_id, json_extract(record, '$.count') FROM folds
             WHERE anchor_id IN (SELECT value FROM json_each(?)) AND NOT undone"""
    return {through: count for through, count in store.db.rows(sql, json.dumps(list(shown))) if through in shown}
