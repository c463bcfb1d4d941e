"""The one gate: validate, approve, run with a time limit, cap the result, log."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from pannier.core import secrets
from pannier.core.messages import OUTCOME_UNKNOWN, Approval, Call, CallOrigin
from pannier.core.outputs import MAX_OUTPUT_BYTES, Output, Result, Table
from pannier.core.text import shorten, storable
from pannier.store.tool_log import LogStatus, Place
from pannier.store.user import User
from pannier.tools.declare import Crash
from pannier.tools.tool import Tool, ToolError
from pannier.tools.validate import find_tool, validate

__all__ = ["Gate", "Place", "run_by_hand"]

MAX_NAME_CHARACTERS = 256
MAX_RESULT_CHARACTERS = 20_000_000


async def _approved(tool: Tool, call: Call) -> Approval:
    return ""


@dataclass(frozen=True)
class Gate:
    """The defaults are for a call made by hand: it is approved, no model reads its result, and nobody watches."""

    user: User
    place: Place = field(default_factory=Place)
    approve: Callable[[Tool, Call], Awaitable[Approval]] = _approved
    cap: Callable[[Call], None] = lambda call: None
    show: Callable[[Call], None] = lambda call: None
    is_on: Callable[[Tool], bool] = lambda tool: True  # the user can switch a tool off while its turn goes on

    async def run(self, tools: Sequence[Tool], calls: list[Call]) -> None:
        """Gives each call exactly one result, also when the turn is stopped."""
        runs = [_Run(self, call) for call in calls]
        try:
            for run in runs:
                await run.go(tools)
        finally:
            for run in runs:
                run.abandon()


async def run_by_hand(user: User, tool: Tool, arguments: dict[str, Any], origin: CallOrigin = "manual") -> Call:
    """Runs a call outside any chat. The user has approved it, by filling it in or in the client that sent it."""
    call = Call(name=tool.name, arguments=arguments, origin=origin)
    await Gate(user).run([tool], [call])
    return call


class _Run:
    """One call's way through the gate."""

    def __init__(self, gate: Gate, call: Call) -> None:
        self.call = call
        call.name = storable(call.name[:MAX_NAME_CHARACTERS])
        sent = json.dumps(call.arguments, ensure_ascii=False)
        if sent != storable(sent):
            call.arguments = json.loads(storable(sent))
            call.repairs = [*call.repairs, "a broken character → ?"]
        self._gate = gate
        self._store, self._is_owner = gate.user.store, gate.user.is_owner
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
        elif tool.needs_approval and not await self._ask(tool):
            call.status, call.result = "denied", f"The user denied this call, so {tool.name} did not run. Tell them."
        elif not self._gate.is_on(tool):
            call.status, call.result = "denied", f"{tool.name} was switched off, so it did not run. Tell the user."
            return self._finish("off")
        else:
            await self._run(tool)
        return self._finish()

    def abandon(self) -> None:
        if self.call.settle(writes=self._writes):
            self._finish("stopped")

    def _check(self, tool: Tool) -> str:
        call = self.call
        checked = validate(tool, call.arguments)
        renamed = [] if call.name == tool.name else [f"tool name: {call.name} → {tool.name}"]
        call.name, call.arguments = tool.name, checked.arguments
        call.repairs = [*call.repairs, *renamed, *checked.repairs]
        return checked.problem

    async def _ask(self, tool: Tool) -> bool:
        self._note("waiting")
        self.call.approval = await self._gate.approve(tool, self.call)
        return self.call.approval != "deny"

    async def _run(self, tool: Tool) -> None:
        call, self._writes = self.call, tool.writes
        # Saved before it runs, so that after a crash the call is known to have started.
        call.status = "running"
        self._note("running")
        self._gate.show(call)
        started, limit = time.perf_counter(), asyncio.timeout(None)
        try:
            async with limit:
                if tool.prepare:
                    await tool.prepare()
                limit.reschedule(asyncio.get_running_loop().time() + tool.timeout)
                result = await tool.run(call.arguments)
            self._keep(Result(result) if isinstance(result, str) else result)
        except ToolError as error:
            # Notes, such as an MCP server's stderr, may hold the owner's paths.
            notes = getattr(error, "__notes__", []) if self._is_owner else []
            self._fail(" ".join([str(error), *notes]))
        except Exception as error:
            self._fail(_too_slow(tool) if limit.expired() else self._crashed(tool, error))
        finally:
            call.seconds = time.perf_counter() - started

    def _keep(self, result: Result) -> None:
        call, chat_id = self.call, self._gate.place.chat_id
        if sum(output.size for output in result.outputs) > MAX_OUTPUT_BYTES:
            raise ToolError(
                f"{call.name} ran, but what it made is over {MAX_OUTPUT_BYTES // 10**6} MB and was dropped."
            )
        outputs = [_redacted(output) for output in result.outputs]
        if chat_id:
            outputs = [self._store.outputs.add(chat_id, output) for output in outputs]
        call.status, call.result, call.outputs = "ok", result.text, outputs

    def _crashed(self, tool: Tool, error: Exception) -> str:
        crash = error if isinstance(error, Crash) else Crash.of(error)
        unknown = f". {OUTCOME_UNKNOWN}" * (tool.writes and crash.fatal)
        if not self._is_owner:
            # An exception that the author did not word may hold the owner's paths.
            return f"{tool.name} failed with {crash.kind}{unknown or '.'}"
        self._traceback = crash.traceback
        return f"{tool.name} failed: {shorten(secrets.redact(str(crash), strict=True), 2000)}{unknown}"

    def _fail(self, reason: str) -> None:
        self.call.status, self.call.result = "error", f"Error: {reason}"

    def _finish(self, status: LogStatus | None = None) -> None:
        call = self.call
        if len(call.result) > MAX_RESULT_CHARACTERS:
            self._fail(f"{call.name} ran, but its result is over {MAX_RESULT_CHARACTERS:,} characters and was dropped.")
        call.result = secrets.redact(call.result, strict=call.status != "ok")
        self._traceback = secrets.redact(self._traceback, strict=True)
        if not call.result.strip():
            call.result = "The result is empty."
        self._note(status or cast(LogStatus, call.status))
        self._gate.cap(call)
        self._gate.show(call)

    def _note(self, status: LogStatus) -> None:
        self._row = self._row or self._store.tool_log.add(self.call, self._gate.place, status)
        if self._row:
            self._store.tool_log.update(self._row, self.call, status, self._traceback)


def _too_slow(tool: Tool) -> str:
    who = f"{tool.name} on the MCP server {tool.source}" if tool.from_mcp else tool.name
    return f"{who} gave no result within its time limit of {tool.timeout:g} s. {OUTCOME_UNKNOWN * tool.writes}".strip()


def _redacted(output: Output) -> Output:
    data, name = secrets.redact_bytes(output.data), secrets.redact(output.name)
    if data is None:
        raise ToolError(f"The tool ran, but the file {name} holds one of Pannier's secrets and was dropped.")
    if data == output.data:
        return output.model_copy(update={"name": name})
    if output.kind in ("table", "chart"):
        return Table(**secrets.redact_values(json.loads(output.data))).as_output(name)
    return Output.of(output.kind, name, output.media_type, data)
