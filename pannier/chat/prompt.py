"""The one place where a prompt is put together, with its tokens counted by source."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pannier.servers.base import Json, WireMessage

if TYPE_CHECKING:
    from pannier.chat.dialogue import Dialogue


@dataclass(frozen=True)
class Prompt:
    messages: list[WireMessage]
    tools: list[Json]
    sources: dict[str, int]  # estimated tokens: system, tools, summary, pins, recalled, attached, recent

    @property
    def tokens(self) -> int:
        return sum(self.sources.values())


def build_prompt(dialogue: Dialogue, tail: Sequence[WireMessage]) -> Prompt:
    """Orders the parts from the steadiest to the newest, so that each request extends the one before."""
    head, count = dialogue.mode.head(), dialogue.counter
    system = "\n\n".join(filter(None, [dialogue.settings.system, head.instructions]))
    opening: list[WireMessage] = [{"role": "system", "content": system}] if system else []
    recent = [message for turn in dialogue.past.turns for message in dialogue.mode.replay(*turn)] + list(tail)
    sources = {
        "system": count.text(dialogue.settings.system),
        "tools": count.text(head.instructions) + count.messages(head.examples) + count.tools(head.tools),
        "recent": count.messages(recent),
    }
    return Prompt([*opening, *head.examples, *recent], head.tools, sources)
