"""Native mode's step: the server's own tool calling."""

import re
from collections.abc import Sequence

from pannier.calling import wording
from pannier.calling.caller import Caller
from pannier.calling.mode import with_hint
from pannier.calling.screen import Screen
from pannier.core.errors import UnreadableCall
from pannier.core.messages import Call, CallOrigin, Round
from pannier.prompts.grammar import calls_grammar
from pannier.servers.base import Chunk, Json
from pannier.tools.tool import Tool
from pannier.tools.validate import find_tool, validate
from pannier.tools.written import read_calls


class NativeCaller(Caller):
    async def _next_calls(self) -> Round | None:
        """The model is believed. A grammar steps in only when a call is required, unreadable or invalid again."""
        if self._is_required:
            return self._required(await self._under_grammar(self.mode.tools, "guided"))
        screen, tail = self._screen(), self.tail
        try:
            whole = await self.model.send(tail, "answer", screen.feed, None)
            if whole.cut and (whole.calls or screen.holds_call or screen.held == whole.text):
                self.output.remark("The reply length cut off a tool call, so it was tried again with more room.")
                screen = Screen(self.mode.tools, lambda _: None)
                room = self.model.call_room(tail)
                whole = await self.model.send(tail, "call", screen.feed, None, max_tokens=room, think=False)
        except UnreadableCall:
            whole = Chunk()
        if whole.calls:
            calls = [Call(name=call["name"], arguments=call.get("arguments") or {}) for call in whole.calls]
            return Round(calls=await self._mended(calls), opaque=whole.opaque)
        if screen.holds_call and (calls := read_calls(screen.held, self.mode.tools, "recovered")):
            return Round(calls=calls)
        # An empty list is how some models say that no tool is needed.
        if re.search(r"\[\s*\]", screen.held) and "{" not in screen.held and screen.holds_call:
            return Round()
        if screen.holds_call or not (whole.text.strip() or (self.reply.rounds and whole.ending)):
            self.output.remark("The model's tool call could not be read, so it was asked again under a grammar.")
            return Round(calls=await self._under_grammar(self.mode.tools, "retried"))
        return self._release(screen)

    async def _mended(self, calls: list[Call]) -> list[Call]:
        """The first invalid call goes back with its error. If the next is invalid too, a grammar writes it."""

        def is_invalid(call: Call) -> bool:
            tool = find_tool(self.mode.tools, call.name)
            return tool is None or bool(validate(tool, call.arguments).problem)

        name = calls[0].name
        if (
            len(calls) > 1
            or not is_invalid(calls[0])
            or not any(one.name == name and is_invalid(one) for one in self.reply.calls)
        ):
            return calls
        self.output.remark(f"The call to {name} was invalid again, so it was written under a grammar.")
        tool = find_tool(self.mode.tools, name)
        return await self._under_grammar([tool] if tool else self.mode.tools, "retried") or calls

    async def _under_grammar(self, tools: Sequence[Tool], origin: CallOrigin) -> list[Call]:
        tail = with_hint(self.tail, wording.AS_JSON)
        limits: Json = {"format": calls_grammar(tools), "max_tokens": self.model.call_room(tail), "think": False}
        whole = await self.model.send(tail, "call", None, None, **limits)
        parsed = [Call(name=one["name"], arguments=one.get("arguments") or {}, origin=origin) for one in whole.calls]
        return parsed or read_calls(whole.text, tools, origin)

    def _closing_hint(self) -> str:
        return wording.ANSWER_NOW
