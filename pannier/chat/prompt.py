"""The one place where a prompt is put together, with its tokens counted by source."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pannier.core.messages import Message, Note
from pannier.memory.past import Past
from pannier.prompts.tokens import IMAGE_TOKENS, Counter
from pannier.servers.base import Json, WireMessage

if TYPE_CHECKING:
    from pannier.chat.dialogue import Dialogue

SOURCES = ("system", "tools", "summary", "pins", "recalled", "attached", "recent")
ACKNOWLEDGEMENT = "Noted. I will use this when it is relevant."


@dataclass(frozen=True)
class Prompt:
    messages: list[WireMessage]
    tools: list[Json]
    sources: dict[str, int]  # estimated tokens of each of SOURCES

    @property
    def tokens(self) -> int:
        return sum(self.sources.values())

    def crediting(self, notes: Iterable[Note], count: Counter) -> Prompt:
        """Returns the prompt with the tokens of notes, which stand inside recent messages, under their own source."""
        sources = dict(self.sources)
        for note in notes:
            tokens = min(count.text(note.text) + IMAGE_TOKENS * len(note.images), sources["recent"])
            sources[note.source] += tokens
            sources["recent"] -= tokens
        return replace(self, sources=sources)


def build_prompt(dialogue: Dialogue, tail: Sequence[WireMessage], past: Past | None = None) -> Prompt:
    """Orders the parts from the steadiest to the newest, so that each request extends the one before."""
    head, count, past = dialogue.mode.head(), dialogue.counter, past or dialogue.past
    system = "\n\n".join(filter(None, [dialogue.settings.system, head.instructions]))
    opening: list[WireMessage] = [{"role": "system", "content": system}] if system else []
    pinned, summary = past.pinned_text, past.summary_text
    memory = _as_turn(dialogue, "\n\n".join(filter(None, [pinned, summary])))
    recent = [message for turn in past.turns for message in dialogue.mode.replay(*turn)] + list(tail)

    sources = dict.fromkeys(SOURCES, 0)
    instructions = count.text(head.instructions)
    sources["system"] = count.messages(opening) - instructions
    sources["tools"] = instructions + count.messages(head.examples) + count.tools(head.tools)
    sources["pins"] = count.text(pinned) if summary else count.messages(memory)
    sources["summary"] = count.messages(memory) - sources["pins"]
    sources["recent"] = count.messages(recent)
    prompt = Prompt([*opening, *head.examples, *memory, *recent], head.tools, sources)
    return prompt.crediting((note for _, reply in past.turns for note in reply.notes), count)


def _as_turn(dialogue: Dialogue, text: str) -> list[WireMessage]:
    # As a system message, most templates would lift this above the tools, and those would be read again.
    if not text:
        return []
    question = Message(chat_id=dialogue.chat_id, role="user", text=text)
    reply = Message(chat_id=dialogue.chat_id, role="assistant", text=ACKNOWLEDGEMENT, mode=dialogue.mode.name)
    return dialogue.mode.replay(question, reply)
