"""One turn, from a saved question to a saved reply."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from pannier.calling import figures
from pannier.calling.caller import Output
from pannier.calling.model import Model
from pannier.chat import notes
from pannier.chat.dialogue import Dialogue
from pannier.chat.events import Asked
from pannier.chat.job import Job
from pannier.chat.requester import Requester
from pannier.chat.runtime import Runtime, Tools
from pannier.chat.writer import Writer
from pannier.core.errors import PannierError
from pannier.core.messages import Approval, Call, Message
from pannier.core.settings import Settings
from pannier.prompts.output import check_output
from pannier.store.grants import Grant
from pannier.store.user import User
from pannier.toolbox import address_of, grant_for
from pannier.tools.excerpt import cap
from pannier.tools.gate import Gate, Place
from pannier.tools.tool import Tool
from pannier.tools.validate import find_tool, validate

logger = logging.getLogger(__name__)

MAX_ROUNDS = 5


@dataclass(frozen=True)
class Order:
    """What a turn is asked to do."""

    question: Message
    settings: Settings
    tools: Tools = None
    runs_calls: bool = True  # otherwise the turn ends at its first calls, for a client to run


async def run_turn(runtime: Runtime, user: User, job: Job, order: Order, earlier: Sequence[Job]) -> None:
    """However the turn ends, the reply is saved with what it has so far."""
    reply, question, writer, turn = job.reply, order.question, Writer(user.store, job), None
    try:
        for other in earlier:
            writer.working("Waiting for the reply before this one")
            await other.ended.wait()
        where = question.chat_id, question.parent_id
        dialogue = await runtime.dialogue(user, *where, order.settings, order.tools, question)
        turn = Turn(runtime, dialogue, job, order, writer)
        await turn.run()
    except asyncio.CancelledError:
        reply.status = "stopped"
    except Exception as error:
        job.fail(error)
    try:
        writer.save()
        chat = user.store.chats.get(reply.chat_id)
    except Exception as error:
        job.fail(error)
        job.is_unsaved = True
        return
    if turn and chat and chat.listed and chat.head_id == reply.id and reply.status in ("done", "length"):
        runtime.read_ahead.want(turn.dialogue, after=reply.id)


class Turn:
    def __init__(self, runtime: Runtime, dialogue: Dialogue, job: Job, order: Order, writer: Writer) -> None:
        self._runtime, self._job, self._order, self._writer = runtime, job, order, writer
        self._question, self._reply, self._user = order.question, job.reply, dialogue.user
        self._requester = Requester(dialogue, order.question, writer, runtime.read_ahead.recorded)
        self._reply.settings = dialogue.settings.changed(model=dialogue.model.id, context=dialogue.window)
        self._reply.mode, self._reply.remote_host = dialogue.mode.name, dialogue.model.remote_host

    @property
    def dialogue(self) -> Dialogue:
        """It changes whenever older turns are compacted to make room."""
        return self._requester.dialogue

    async def run(self) -> None:
        reply = self._reply
        try:
            await self._get_consent()
            self._tell_of_tools()
            await self._add_notes()
            await self._call_and_answer()
        finally:
            self._requester.step_aside()
            self._writer.finish()
        if any(call.status == "pending" for call in reply.calls):
            reply.status = "done"
            return
        if not (reply.text.strip() or self._requester.was_cut):
            raise PannierError("The model gave no answer; retry, or put the question another way.")
        reply.status = "length" if self._requester.was_cut else "done"
        check_output(reply)
        reply.figures = await asyncio.to_thread(figures.trace, reply, self.dialogue.sources(self._question, reply))

    async def _call_and_answer(self) -> None:
        """The tool loop, for every mode."""
        writer, requester = self._writer, self._requester
        model = Model(requester.request, self.dialogue.can_prefill, self.dialogue.call_room)
        caller = self.dialogue.caller(
            self._question, self._reply, model, Output(writer.write, writer.notice, writer.remark)
        )
        for _ in range(MAX_ROUNDS):
            round_ = await caller.next_round()
            if round_ is None:
                return None
            writer.add_round(round_)
            if not self._order.runs_calls:
                return self._repair(round_.calls)
            await self._run_calls(round_.calls)
        writer.notice(f"After {MAX_ROUNDS} rounds of tool calls, the model was told to answer with what it had.")
        return await caller.answer()

    async def _get_consent(self) -> None:
        host = self.dialogue.model.remote_host
        if host and await self._ask(Grant("host", host), Asked(host=host)) == "deny":
            raise PannierError(f"Nothing was sent to {host}; choose a model on this machine, or retry and allow it.")

    def _tell_of_tools(self) -> None:
        mode = self.dialogue.mode
        if (
            self._user.is_owner
            and not isinstance(self._order.tools, list)
            and self.dialogue.settings.tool_choice != "none"
        ):
            for name in self._runtime.toolbox.mcp.starting():
                self._writer.notice(f"The MCP server {name} was still starting, so its tools were not offered.")
        if names := mode.described(self._question.text):
            self._reply.mode_data.offered = names
            told = f"The {len(mode.tools)} tools do not all fit the context window, so only these were described"
            self._writer.notice(f"{told}: {', '.join(names)}.")

    async def _add_notes(self) -> None:
        requester, writer = self._requester, self._writer
        hooks = notes.Hooks(
            dialogue=lambda: self.dialogue,
            room=requester.room,
            make_room=lambda more: requester.fit(requester.so_far() + more),
            ask_in_chat=requester.ask_in_chat,
            ask_alone=requester.ask_alone,
            progress=writer.working,
            notice=writer.notice,
        )
        selection = self._runtime.read_ahead.selection(self.dialogue)
        await notes.add_notes(self._question, self._reply, self._runtime.indexer, hooks, selection)

    async def _run_calls(self, calls: list[Call]) -> None:
        self._requester.step_aside()  # a tool or an approval may take long
        gate = Gate(
            self._user,
            place=Place(self._reply.chat_id, self._reply.id, self.dialogue.model.id),
            approve=self._approve,
            cap=self._cap,
            show=self._writer.call_changed,
            is_on=lambda tool: self._runtime.toolbox.is_on(self._user, tool),
        )
        await gate.run(self.dialogue.tools, calls)

    def _repair(self, calls: list[Call]) -> None:
        for call in calls:
            if tool := find_tool(self.dialogue.tools, call.name):
                checked = validate(tool, call.arguments)
                call.name, call.arguments, call.repairs = tool.name, checked.arguments, call.repairs + checked.repairs

    async def _approve(self, tool: Tool, call: Call) -> Approval:
        return await self._ask(grant_for(tool, call.arguments), Asked(call=call, host=address_of(tool, call.arguments)))

    async def _ask(self, grant: Grant, asked: Asked) -> Approval:
        """Asks the user, unless they have already allowed this for the whole chat."""
        grants = self._user.store.grants
        if grants.holds(self._reply.chat_id, grant):
            return "chat"
        if asked.call:
            asked.call.status = "waiting"
            self._writer.call_changed(asked.call)
        decision = await self._job.ask(asked)
        if decision == "chat":
            grants.add(self._reply.chat_id, grant)
        return decision

    def _cap(self, call: Call) -> None:
        calls = self._reply.rounds[-1].calls
        cap(call, lambda: self._requester.room() // (len(calls) - calls.index(call)), self.dialogue.counter.text)
