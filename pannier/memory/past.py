"""What a prompt holds of the earlier chat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from pannier.core.messages import PINS_HEADING, Call, Note
from pannier.memory.statements import retold
from pannier.prompts.prompt import PastTurn, Prompt, PromptBuilder
from pannier.prompts.tokens import MESSAGE_TOKENS
from pannier.search.passages import SPEAKERS
from pannier.servers.base import WireMessage
from pannier.store import Store
from pannier.store.compactions import Compaction
from pannier.store.pins import Pin

# In characters, so that a better token estimate never changes a prompt that the server has cached.
SHRUNK_CHARACTERS = 300


@dataclass(frozen=True)
class Past:
    turns: list[PastTurn]  # shared with other threads: copy a message before changing it
    compaction: Compaction
    pins: list[Pin]  # of the whole chat, and those for all chats
    skipped: set[int]  # messages since the compaction that are not among the turns, such as a question with no answer
    partial: bool = False  # the turns overflow the window, and older ones that no compaction covers were not loaded

    @property
    def notes(self) -> list[Note]:
        return [note for _, reply in self.turns for note in reply.notes]

    @property
    def pinned_text(self) -> str:
        """A pinned message joins this only once it is compacted, so that pinning it leaves the cached prompt alone."""
        lines = [
            f"{SPEAKERS[pin.role]}: {pin.text}"
            for pin in self.pins
            if not pin.message_id or pin.message_id in self.skipped or self.compaction.covers(pin.message_id)
        ]
        return "\n".join([PINS_HEADING, *lines]) if lines else ""

    @property
    def summary_text(self) -> str:
        pinned = {pin.message_id for pin in self.pins}
        details = [
            (detail.speaker, detail.text)
            for detail in self.compaction.details
            if detail.kept and (detail.message_id not in pinned or detail.speaker not in SPEAKERS.values())
        ]
        summary = self.compaction.summary and f"Summary of this chat so far:\n{self.compaction.summary}"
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
        cls,
        store: Store,
        chat_id: str,
        last_id: int | None,
        builder: PromptBuilder,
        compaction: Compaction | None = None,
    ) -> Self:
        """Loads the turns after the compaction in force, or after `compaction`."""
        compaction = compaction or store.compactions.in_force(chat_id, last_id)
        return cls(store, chat_id, last_id, builder, _load_past(store, chat_id, last_id, builder, compaction))

    def at(self, last_id: int | None, compaction: Compaction | None = None) -> Self:
        return self.load(self.store, self.chat_id, last_id, self.builder, compaction)

    def prompt(self, tail: Sequence[WireMessage] = ()) -> Prompt:
        return self.builder.build(self.past.pinned_text, self.past.summary_text, self.past.turns, tail)


def _load_past(store: Store, chat_id: str, last_id: int | None, builder: PromptBuilder, compaction: Compaction) -> Past:
    """The cost is bounded by the window, not the chat."""
    turns: list[PastTurn] = []
    skipped: set[int] = set()
    tokens = 0
    for page in store.messages.pages_back(last_id, after=compaction.through_id):
        if tokens > builder.window:
            return Past(turns, compaction, store.pins.of(chat_id), skipped, partial=True)
        whole = [turn for turn in zip(page[::2], page[1::2], strict=True) if not turn[1].is_blank]
        skipped |= {question.id for question in page[::2]} - {question.id for question, _ in whole}
        turns = [shrunk(turn) if turn[1].id <= compaction.shrunk_id else turn for turn in whole] + turns
        texts = [message.text for turn in whole for message in turn]
        tokens += builder.counter.text("".join(texts)) + MESSAGE_TOKENS * len(texts)
    return Past(turns, compaction, store.pins.of(chat_id), skipped)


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
