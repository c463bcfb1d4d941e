"""The one place where a prompt is put together, with its tokens counted by source."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from pannier.core.messages import Message, Note
from pannier.prompts.tokens import IMAGE_TOKENS, Counter
from pannier.servers.base import Json, WireMessage

SOURCES = ("system", "tools", "summary", "pins", "recalled", "attached", "recent")
ACKNOWLEDGEMENT = "Noted. I will use this when it is relevant."

PastTurn = tuple[Message, Message]


@dataclass(frozen=True)
class Head:
    """What opens every prompt, after the user's system prompt."""

    instructions: str = ""
    examples: list[WireMessage] = field(default_factory=list)
    tools: list[Json] = field(default_factory=list)


@dataclass(frozen=True)
class Prompt:
    messages: list[WireMessage]
    tools: list[Json]
    sources: dict[str, int]  # estimated tokens of each of SOURCES

    @property
    def tokens(self) -> int:
        return sum(self.sources.values())

    def crediting(self, notes: Iterable[Note], count: Counter) -> Self:
        """Returns the prompt with the tokens of notes, which stand inside recent messages, under their own source."""
        sources = dict(self.sources)
        for note in notes:
            tokens = min(count.text(note.text) + IMAGE_TOKENS * len(note.images), sources["recent"])
            sources[note.source] += tokens
            sources["recent"] -= tokens
        return replace(self, sources=sources)


@dataclass(frozen=True)
class PromptBuilder:
    system: str
    head: Head
    replay: Callable[[Message, Message], list[WireMessage]]  # gives a question and its reply as the model reads them
    counter: Counter
    window: int
    largest_window: int  # that the model can have
    reply_room: int  # tokens that a prompt must leave free

    @property
    def limit(self) -> int:
        """The most tokens that a prompt may have."""
        return self.window - self.reply_room

    def size(self, turn: PastTurn) -> int:
        return self.counter.messages(self.replay(*turn))

    def build(self, pinned: str, summary: str, turns: Sequence[PastTurn], tail: Sequence[WireMessage]) -> Prompt:
        """Orders the parts from the steadiest to the newest, so that each request extends the one before."""
        head, count = self.head, self.counter
        system = "\n\n".join(filter(None, [self.system, head.instructions]))
        opening: list[WireMessage] = [{"role": "system", "content": system}] if system else []
        memory = _as_turn("\n\n".join(filter(None, [pinned, summary])))
        recent = [message for turn in turns for message in self.replay(*turn)] + list(tail)

        sources = dict.fromkeys(SOURCES, 0)
        instructions = count.text(head.instructions)
        sources["system"] = count.messages(opening) - instructions
        sources["tools"] = instructions + count.messages(head.examples) + count.tools(head.tools)
        sources["pins"] = count.text(pinned) if summary else count.messages(memory)
        sources["summary"] = count.messages(memory) - sources["pins"]
        sources["recent"] = count.messages(recent)
        prompt = Prompt([*opening, *head.examples, *memory, *recent], head.tools, sources)
        return prompt.crediting((note for _, reply in turns for note in reply.notes), count)


def _as_turn(text: str) -> list[WireMessage]:
    # As a system message, most templates would lift this above the tools, and those would be read again.
    return [{"role": "user", "content": text}, {"role": "assistant", "content": ACKNOWLEDGEMENT}] if text else []
