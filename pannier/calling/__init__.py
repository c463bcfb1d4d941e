"""How a model is told about tools and how its calls are read."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from pannier.attachments.notes import question_message
from pannier.messages import Call, Message
from pannier.servers.base import Json, WireMessage

if TYPE_CHECKING:
    from pannier.chat.dialogue import Dialogue
    from pannier.chat.turn import Turn

MAX_ROUNDS = 5


@dataclass(frozen=True)
class Head:
    """The mode's fixed part of every prompt."""

    instructions: str = ""
    examples: list[WireMessage] = field(default_factory=list)
    tools: list[Json] = field(default_factory=list)


class Mode(Protocol):
    name: str

    def head(self) -> Head: ...

    def replay(self, question: Message, reply: Message) -> list[WireMessage]:
        """Returns a finished turn as later prompts hold it."""

    def opening(self, text: str) -> list[WireMessage]:
        """Returns the tail of the first request of a turn that asks `text`, so that a draft can be read ahead."""

    async def answer(self, turn: Turn) -> None: ...


class Native:
    def __init__(self, dialogue: Dialogue) -> None:
        self._dialogue = dialogue
        self._tools = dialogue.tools if "tools" in dialogue.model.capabilities else []
        self.name = "native" if self._tools else "plain"

    def head(self) -> Head:
        return Head(tools=[tool.definition() for tool in self._tools])

    def opening(self, text: str) -> list[WireMessage]:
        return [{"role": "user", "content": text}]

    def replay(self, question: Message, reply: Message) -> list[WireMessage]:
        return [*self._so_far(question, reply), {"role": "assistant", "content": reply.text}]

    def _so_far(self, question: Message, reply: Message) -> list[WireMessage]:
        messages = [question_message(self._dialogue, question, reply)]
        for round_ in reply.rounds:
            calls = [{"id": c.id, "function": {"name": c.name, "arguments": c.arguments}} for c in round_.calls]
            messages.append({"role": "assistant", "content": "", "tool_calls": calls})
            for call in round_.calls:
                messages.append(
                    {"role": "tool", "content": call.result, "tool_name": call.name, "tool_call_id": call.id}
                )
        return messages

    async def answer(self, turn: Turn) -> None:
        for _ in range(MAX_ROUNDS):
            schema = None if self._tools else turn.dialogue.settings.output_schema
            whole = await turn.request(self._so_far(turn.question, turn.reply), "answer", turn.write, format=schema)
            if not whole.calls:
                return
            await turn.call([Call(name=call["name"], arguments=call["arguments"]) for call in whole.calls])


async def choose_mode(dialogue: Dialogue) -> Mode:
    return Native(dialogue)
