"""Runs saved checks. The model is real; no tool is."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pannier.chat.shared_models import allowed_settings
from pannier.checks.batch import Batch
from pannier.checks.cases import Case, EarlierTurn, RecordedCall, Suite, faults
from pannier.core.messages import Call, Message, Round, new_id
from pannier.core.settings import Settings
from pannier.engine import Engine
from pannier.prompts.prompt import ACKNOWLEDGEMENT
from pannier.prompts.templates import expand
from pannier.store.user import User
from pannier.tools.tool import Tool, ToolError


@dataclass(frozen=True)
class Outcome:
    reply: Message
    faults: list[str]

    @property
    def seconds(self) -> float:
        return self.reply.usage.seconds if self.reply.usage else 0


def recorded(tool: Tool, calls: Sequence[RecordedCall]) -> Tool:
    """Returns a tool that looks the same to the model, and only reads out results."""
    unused = list(calls)

    async def run(arguments: dict[str, Any]) -> str:
        # The same call may have been made twice, with two results. Past those, the last one is repeated.
        fitting = [call for call in (*unused, *reversed(calls)) if call.fits(tool.name, arguments)]
        if not fitting:
            raise ToolError("No result is recorded for this call.")
        call = max(fitting, key=lambda one: len(one.arguments))
        if call in unused:
            unused.remove(call)
        if call.failed:
            raise ToolError(call.result.removeprefix("Error: "))
        return call.result

    return replace(tool, key=new_id(), run=run, prepare=None, writes=False, sends_to="", asks=None)


class CheckRun(Batch):
    def __init__(
        self,
        engine: Engine,
        user: User,
        suite: Suite,
        variants: Sequence[Settings],
        current: Settings | None = None,
        chosen: Sequence[Collection[str]] = (),
        name: str = "",
    ) -> None:
        """`chosen` names the settings that each variant is there to try, which win over a case's own."""
        super().__init__(engine, user, variants, current)
        self.suite, self.name, self._chosen = suite, name, chosen or [()] * len(variants)
        self.total = len(suite.cases) * len(variants)
        self.outcomes: dict[tuple[int, int], Outcome] = {}  # by variant and case, in the order of running

    def passed(self, variant: int) -> int:
        return sum(not outcome.faults for (index, _), outcome in self.outcomes.copy().items() if index == variant)

    async def _work(self) -> None:
        try:
            for index in self.order:
                await self._run_variant(index)
        finally:
            self._discard(self.chat_id)

    async def _run_variant(self, index: int) -> None:
        variant, last_id = self.variants[index], None
        await self.engine.servers.find(variant.model)  # a missing model is one error, not a column of failures
        for number, case in enumerate(self.suite.cases):
            if self.stopped:
                return
            own = {name: value for name, value in case.settings.items() if name not in self._chosen[index]}
            settings = variant.changed(**own, library="" if case.notes else variant.library)
            if folder := allowed_settings(self.user, settings).library:
                await self.engine.indexer.update(folder, None)  # a turn would go ahead with only part of it read
            tools = await self.engine.toolbox.offered(self.user, settings)
            if not case.continues:
                last_id = self._add_history(case, settings)
            replayed = [recorded(tool, case.calls or ()) for tool in tools]
            question = self._add_question(last_id, case, settings)
            reply = await self._finished(self.conversation.answer(question, settings, replayed))
            last_id = reply.id
            if reply.status != "stopped":
                self.outcomes[index, number] = Outcome(reply, _absent_tools(case, tools) or faults(case, reply))

    def _add_question(self, parent_id: int | None, turn: Case | EarlierTurn, settings: Settings) -> Message:
        sent = "\n\n".join([*turn.notes, expand(self.user, turn.message, settings)])
        return self.conversation.add_question(parent_id, turn.message, settings, sent=sent)

    def _add_history(self, case: Case, settings: Settings) -> int | None:
        last_id, memory = None, EarlierTurn(message=case.memory, reply=ACKNOWLEDGEMENT)
        for turn in [memory] * bool(case.memory) + list(case.history):
            question = self._add_question(last_id, turn, settings.changed(template="") if turn is memory else settings)
            reply = Message(chat_id=self.chat_id, parent_id=question.id, role="assistant", text=turn.reply)
            reply.rounds = [Round(calls=[_as_made(call)]) for call in turn.calls]
            last_id = self.store.messages.add(reply).id
        return last_id


def _as_made(call: RecordedCall) -> Call:
    return Call(name=call.name, arguments=call.arguments, result=call.result, status="error" if call.failed else "ok")


def _absent_tools(case: Case, tools: list[Tool]) -> list[str]:
    absent = {call.name for call in case.calls or () if case.judge_calls and not call.failed} - {
        tool.name for tool in tools
    }
    return [f"The tool {name} is not on offer; check the plugins and the preset's tools." for name in sorted(absent)]
