"""What every calling mode gives the engine, and the limits that they share."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from pannier.core.messages import Call, Message
from pannier.core.settings import Settings
from pannier.prompts.output import schema_instruction
from pannier.prompts.prompt import Head
from pannier.servers.base import Json, WireMessage
from pannier.tools.tool import Tool
from pannier.tools.validate import find_tool, validate

if TYPE_CHECKING:
    from pannier.chat.turn import Turn

MAX_ROUNDS = 5
MAX_CALL_TOKENS = 2048
# A penalty on repeats works against copying a value or a result: "not found" comes out as "unavailable".
COPYING = {"repeat_penalty": 1}
ANSWER_NOW = "Now answer in plain words, without another tool call."


# Gives a question as the model gets it, with its reply's notes and images.
Asked = Callable[[Message, Message], WireMessage]


@dataclass(frozen=True)
class Setup:
    settings: Settings
    tools: list[Tool]
    window: int
    asked: Asked


class Mode(Protocol):
    name: str

    def head(self) -> Head: ...

    def replay(self, question: Message, reply: Message) -> list[WireMessage]:
        """Returns a turn, finished or not, as later prompts hold it."""

    def opening(self, text: str) -> list[WireMessage]:
        """Returns the tail of the first request of a turn that asks `text`, so that a draft can be read ahead."""

    async def answer(self, turn: Turn) -> None: ...


def instructions(dialogue: Setup, *parts: str) -> str:
    return "\n\n".join(filter(None, [*parts, schema_instruction(dialogue.settings)]))


def with_hint(tail: list[WireMessage], hint: str) -> list[WireMessage]:
    """Adds words for the model at the very end, where they cost nothing that is cached."""
    if not hint:
        return tail
    if tail[-1]["role"] != "user":
        return [*tail, {"role": "user", "content": hint}]
    last = tail[-1].copy()
    last["content"] += f"\n\n{hint}"
    return [*tail[:-1], last]


def call_room(turn: Turn, tail: list[WireMessage]) -> int:
    """Returns the tokens that a call may take. The reply length caps the answer, not the calls."""
    dialogue = turn.dialogue
    left = dialogue.window - dialogue.prompt(tail).tokens
    return max(dialogue.settings.max_tokens, min(MAX_CALL_TOKENS, left))


def answer_options(turn: Turn) -> Json:
    return COPYING if turn.reply.calls else {}


def without_repeats(turn: Turn, calls: Iterable[Call]) -> list[Call]:
    """Returns the calls that this turn has not made yet, and records the others."""

    def identity(call: Call) -> str:
        tool = find_tool(turn.dialogue.tools, call.name)
        told = [tool.name, validate(tool, call.arguments).arguments] if tool else [call.name, call.arguments]
        return json.dumps(told, sort_keys=True)

    seen, fresh = set(map(identity, turn.reply.calls)), []
    for call in calls:
        if identity(call) in seen:
            notice_once(turn, f"The model repeated a call to {call.name}, which was not run again.")
        else:
            seen.add(identity(call))
            fresh.append(call)
    return fresh


def notice_once(turn: Turn, text: str) -> None:
    if text not in turn.reply.notices:
        turn.notice(text)


def notice_cap(turn: Turn) -> None:
    turn.notice(f"After {MAX_ROUNDS} rounds of tool calls, the model was told to answer with what it had.")
