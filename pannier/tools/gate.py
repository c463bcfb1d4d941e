"""The one gate: validate, approve, run with a time limit, cap the result, log."""

from __future__ import annotations

import asyncio
import json
import time
import traceback
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from pannier.chat.events import Asked
from pannier.core.messages import Call, CallOrigin
from pannier.core.text import shorten, storable
from pannier.memory import upkeep
from pannier.store.user import User
from pannier.tools.excerpt import excerpt, fits
from pannier.tools.isolation import Crash
from pannier.tools.log import Place, ToolLog
from pannier.tools.tool import Tool, ToolError
from pannier.tools.validate import find_tool, validate

if TYPE_CHECKING:
    from pannier.chat.turn import Turn

MAX_NAME_CHARACTERS = 256
MAX_RESULT_CHARACTERS = 20_000_000
MIN_RESULT_TOKENS = 96  # an error or a short answer always reaches the model whole
UNKNOWN = "Outcome unknown: it may have taken effect, or may yet. Do not call it again; tell the user to check."


async def run_calls(turn: Turn, calls: list[Call]) -> None:
    """Gives each call exactly one result, also when the turn is stopped."""
    passages = [_InTurn(turn, call, len(calls) - index) for index, call in enumerate(calls)]
    try:
        for passage in passages:
            await passage.go(turn.dialogue.tools)
    finally:
        for passage in passages:
            passage.abandon()


async def run_by_hand(
    user: User, tool: Tool, arguments: dict[str, Any], redact: Callable[[str], str] = str, origin: CallOrigin = "manual"
) -> Call:
    """Runs a call outside any chat. The user has approved it, by filling it in or in the client that sent it."""
    passage = _Passage(user, Call(name=tool.name, arguments=arguments, origin=origin), Place(), redact)
    try:
        await passage.go([tool])
    finally:
        passage.abandon()
    return passage.call


def end_unfinished(call: Call, *, writes: bool = True) -> bool:
    """Gives a result to a call that Stop or a crash left without one, and says whether it was such a call."""
    if call.status in ("pending", "waiting"):
        call.status, call.result = "denied", f"{call.name} did not run, as the reply was stopped."
    elif call.status == "running":
        call.status, call.result = "error", f"Error: {call.name} was stopped while it ran. {UNKNOWN * writes}".strip()
    else:
        return False
    return True


class _Passage:
    """One call's way through the gate."""

    def __init__(self, user: User, call: Call, place: Place, redact: Callable[[str], str]) -> None:
        self.call = call
        call.name = storable(call.name[:MAX_NAME_CHARACTERS])
        sent = json.dumps(call.arguments, ensure_ascii=False)
        if sent != storable(sent):
            call.arguments = json.loads(storable(sent))
            call.repairs = [*call.repairs, "a broken character → ?"]
        self._user, self._place, self._redact = user, place, redact
        self._log = ToolLog(user.store)
        self._row: int | None = None
        self._writes = False
        self._traceback = ""

    async def go(self, tools: Sequence[Tool]) -> None:
        call = self.call
        tool = find_tool(tools, call.name)
        if tool is None:
            names = ", ".join(tool.name for tool in tools) or "none"
            self._fail(f"There is no tool {shorten(call.name, 80)}. The tools are: {names}.")
        elif problem := self._check(tool):
            self._fail(problem)
        elif tool.needs_approval and not await self._is_approved(tool):
            call.status, call.result = "denied", f"The user denied this call, so {tool.name} did not run. Tell them."
        else:
            await self._run(tool)
        self._finish()

    def abandon(self) -> None:
        if end_unfinished(self.call, writes=self._writes):
            self._finish()

    def _check(self, tool: Tool) -> str:
        call = self.call
        checked = validate(tool, call.arguments)
        renamed = [] if call.name == tool.name else [f"tool name: {call.name} → {tool.name}"]
        call.name, call.arguments = tool.name, checked.arguments
        call.repairs = [*call.repairs, *renamed, *checked.repairs]
        return checked.problem

    async def _run(self, tool: Tool) -> None:
        call, self._writes = self.call, tool.writes
        # Saved before it runs, so that after a crash the call is known to have started.
        call.status = "running"
        self._record()
        self._show()
        started, limit = time.perf_counter(), asyncio.timeout(tool.timeout)
        try:
            async with limit:
                call.result = await tool.run(call.arguments)
            call.status = "ok"
        except ToolError as error:
            # Notes, such as an MCP server's stderr, may hold the owner's paths.
            notes = getattr(error, "__notes__", []) if self._user.is_owner else []
            self._fail(" ".join([str(error), *notes]))
        except Exception as error:
            self._fail(_too_slow(tool) if limit.expired() else self._crashed(tool, error))
        finally:
            call.seconds = time.perf_counter() - started

    def _crashed(self, tool: Tool, error: Exception) -> str:
        crash = error if isinstance(error, Crash) else Crash(error)
        if not self._user.is_owner:
            # An exception that the author did not word may hold the owner's paths.
            return f"{tool.name} failed with {type(crash.error).__name__}."
        self._traceback = crash.traceback if crash is error else "".join(traceback.format_exception(error))
        return f"{tool.name} failed: {shorten(str(crash), 2000)}"

    def _fail(self, reason: str) -> None:
        self.call.status, self.call.result = "error", f"Error: {reason}"

    def _finish(self) -> None:
        call = self.call
        if len(call.result) > MAX_RESULT_CHARACTERS:
            self._fail(f"{call.name} ran, but its result is over {MAX_RESULT_CHARACTERS:,} characters and was dropped.")
        call.result, self._traceback = self._redact(storable(call.result)), storable(self._traceback)
        if not call.result.strip():
            call.result = "The result is empty."
        self._record()
        self._cap()
        self._show()

    def _record(self) -> None:
        self._row = self._log.record(self._row, self.call, self._place, self._traceback, self._redact)

    async def _is_approved(self, tool: Tool) -> bool:
        return True

    def _cap(self) -> None:
        """No model reads the result of a call made by hand."""

    def _show(self) -> None:
        """Nobody watches a call made by hand."""


class _InTurn(_Passage):
    def __init__(self, turn: Turn, call: Call, calls_left: int) -> None:
        dialogue = turn.dialogue
        place = Place(turn.reply.chat_id, turn.reply.id, dialogue.model.id)
        super().__init__(dialogue.user, call, place, dialogue.engine.toolbox.mcp.redact)
        self._turn, self._calls_left = turn, calls_left

    async def _is_approved(self, tool: Tool) -> bool:
        grant = f"tool:{tool.key or tool.name}"
        if not self._user.store.chats.is_granted(self._turn.reply.chat_id, grant):
            self.call.status = "waiting"
            self._show()
        return await self._turn.is_allowed(grant, Asked(call=self.call))

    def _cap(self) -> None:
        """A result leaves some room for the calls after it; one that must be cut anyway leaves half."""
        call, count = self.call, self._turn.dialogue.counter.text
        if fits(call.result, MIN_RESULT_TOKENS, count):
            return
        whole, call.result = call.result, ""  # the room is measured without it
        share = upkeep.room(self._turn) // self._calls_left
        call.excerpt = not fits(whole, share * 4 // 5, count)
        call.result = excerpt(whole, max(share // 2, MIN_RESULT_TOKENS), count) if call.excerpt else whole

    def _show(self) -> None:
        self._turn.call_changed(self.call)


def _too_slow(tool: Tool) -> str:
    who = f"{tool.name} on the MCP server {tool.source}" if tool.from_mcp else tool.name
    return f"{who} gave no result within its time limit of {tool.timeout:g} s. {UNKNOWN * tool.writes}".strip()
