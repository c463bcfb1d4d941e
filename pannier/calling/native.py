"""The server's own tool calling, with a grammar as the rescue when a call leaks, vanishes or is invalid."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from pannier.calling import subset
from pannier.calling.closing import close
from pannier.calling.leaks import Screen, is_call, read_calls
from pannier.calling.listing import call_grammar, listing
from pannier.calling.mode import (
    ANSWER_NOW,
    MAX_ROUNDS,
    Setup,
    call_room,
    instructions,
    notice_cap,
    with_hint,
    without_repeats,
)
from pannier.core.messages import Call, CallOrigin, Message
from pannier.prompts.prompt import Head
from pannier.prompts.tokens import estimate
from pannier.servers.base import Chunk, WireMessage
from pannier.tools.tool import Tool
from pannier.tools.validate import find_tool, validate

if TYPE_CHECKING:
    from pannier.chat.turn import Turn

AS_JSON = 'Write the tool call as JSON: [{"name": "tool_name", "arguments": {"parameter": "value"}}]'
SURE_MATCHES = 3


class Native:
    name = "native"

    def __init__(self, dialogue: Setup, garbled: bool) -> None:
        """With `garbled`, the template spoils the tool list, so the system message holds a readable one too."""
        self._dialogue, self._garbled = dialogue, garbled
        self._is_crowded = sum(map(self._cost, dialogue.tools)) > subset.budget(dialogue)
        self._offered = self._fitting(dialogue.tools) if self._is_crowded else dialogue.tools

    def _cost(self, tool: Tool) -> int:
        return estimate(json.dumps(tool.definition())) + self._garbled * estimate(listing([tool]))

    def _fitting(self, tools: list[Tool]) -> list[Tool]:
        names = {tool.name for tool in subset.fitting(tools, self._cost, subset.budget(self._dialogue))}
        return [tool for tool in self._dialogue.tools if tool.name in names]

    def head(self) -> Head:
        readable = f"The tools and their parameters:\n{listing(self._offered)}" if self._garbled else ""
        return Head(instructions(self._dialogue, readable), tools=[tool.definition() for tool in self._offered])

    def opening(self, text: str) -> list[WireMessage]:
        return [{"role": "user", "content": text}]

    def replay(self, question: Message, reply: Message) -> list[WireMessage]:
        asked = with_hint(self._so_far(question, reply, thinking=False), reply.mode_data.hint)
        return [*asked, {"role": "assistant", "content": reply.text}]

    def _so_far(self, question: Message, reply: Message, thinking: bool = True) -> list[WireMessage]:
        messages = [self._dialogue.asked(question, reply)]
        for round_ in reply.rounds:
            calls = [{"id": c.id, "function": {"name": c.name, "arguments": c.arguments}} for c in round_.calls]
            # Some templates show a message's text or its calls, never both.
            messages.append({"role": "assistant", "content": "", "tool_calls": calls})
            if thinking and round_.thinking:
                messages[-1]["thinking"] = round_.thinking
            messages += [
                {"role": "tool", "content": call.result, "tool_name": call.name, "tool_call_id": call.id}
                for call in round_.calls
            ]
        return messages

    async def answer(self, turn: Turn) -> None:
        if self._is_crowded:
            self._choose_tools(turn)
        for _ in range(MAX_ROUNDS):
            calls = await self._next_calls(turn, self._so_far(turn.question, turn.reply))
            if not calls and turn.reply.text.strip():
                return
            if not (calls := without_repeats(turn, calls)):
                break
            await turn.call(calls)
        else:
            notice_cap(turn)
        await close(turn, self._so_far(turn.question, turn.reply), ANSWER_NOW)

    def _choose_tools(self, turn: Turn) -> None:
        """Keeps the last turn's tools while they serve, as a change has the whole chat read again."""
        past, likely = turn.dialogue.past.turns, subset.likeliest(turn)
        names = past[-1][1].mode_data.offered if past else []
        kept = [tool for tool in self._dialogue.tools if tool.name in names]
        serves = kept and all(tool.name in names for tool in likely[:SURE_MATCHES])
        self._offered = self._fitting(kept if serves else subset.distinct([*likely, *kept, *self._dialogue.tools]))
        subset.announce(turn, self._offered)

    async def _next_calls(self, turn: Turn, tail: list[WireMessage]) -> list[Call]:
        """Returns the calls that the model makes next, or else writes its answer."""
        settings, tools = self._dialogue.settings, self._dialogue.tools
        if settings.tool_choice == "required" and not turn.reply.rounds:
            return await self._guided(turn, tail, self._offered, "guided")
        # Under an output schema, only the closing request's text is the answer.
        screen = Screen((lambda _: None) if settings.output_schema else turn.write)
        whole = await turn.request(tail, "answer", screen.feed)
        if whole.cut and (whole.calls or not whole.text.strip() or is_call(screen.held, tools, cut=True)):
            turn.notice("The reply length cut off a tool call, so it was tried again with more room.")
            screen = Screen(lambda _: None)
            whole = await turn.request(tail, "call", screen.feed, max_tokens=call_room(turn, tail), think=False)
        if calls := _native_calls(whole):
            return await self._mended(turn, tail, calls)
        if calls := read_calls(screen.held, tools, "recovered"):
            return calls
        if is_call(screen.held, tools) or not (whole.text.strip() or turn.reply.rounds):
            return await self._vanished(turn, tail, screen.held)
        screen.release()
        return []

    async def _vanished(self, turn: Turn, tail: list[WireMessage], text: str) -> list[Call]:
        if "[]" in text and "{" not in text:
            return []  # an empty list is how some models say that no tool is needed
        turn.notice("The model's tool call could not be read, so it was asked again in guided mode.")
        return await self._guided(turn, tail, self._offered, "retried")

    async def _mended(self, turn: Turn, tail: list[WireMessage], calls: list[Call]) -> list[Call]:
        """The first invalid call goes back with its error. If the next is invalid too, a grammar writes it."""
        failed = {call.name for call in turn.reply.calls if self._is_invalid(call)}
        if len(calls) == 1 and calls[0].name in failed and self._is_invalid(calls[0]):
            tool = find_tool(self._offered, calls[0].name)
            turn.notice(f"The call to {calls[0].name} was invalid again, so it was written in guided mode.")
            return await self._guided(turn, tail, [tool] if tool else self._offered, "retried") or calls
        return calls

    def _is_invalid(self, call: Call) -> bool:
        tool = find_tool(self._dialogue.tools, call.name)
        return tool is None or bool(validate(tool, call.arguments).problem)

    async def _guided(self, turn: Turn, tail: list[WireMessage], tools: list[Tool], origin: CallOrigin) -> list[Call]:
        tail = with_hint(tail, AS_JSON)
        room = call_room(turn, tail)
        whole = await turn.request(tail, "call", format=call_grammar(tools), max_tokens=room, think=False)
        return _native_calls(whole, origin) or read_calls(whole.text, tools, origin)


def _native_calls(whole: Chunk, origin: CallOrigin = "native") -> list[Call]:
    return [Call(name=call["name"], arguments=call.get("arguments") or {}, origin=origin) for call in whole.calls]
