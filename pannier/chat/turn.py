"""One turn, from a saved question to a saved reply."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pannier.chat.dialogue import Dialogue
from pannier.chat.events import Asked, CallChanged, Noticed, Thought, Working, Wrote
from pannier.chat.job import Job
from pannier.chat.notes import Hooks, add_notes
from pannier.chat.runtime import Runtime
from pannier.core.errors import PannierError, PromptTooLong
from pannier.core.messages import Call, Message, Round, Usage
from pannier.core.settings import Settings
from pannier.core.text import storable
from pannier.memory import fitting
from pannier.memory.compaction import Summary, summarise
from pannier.memory.past import Memory
from pannier.prompts.output import check_output
from pannier.prompts.prompt import Prompt
from pannier.servers.base import Chunk, WireMessage
from pannier.servers.queue import Ticket
from pannier.store.grants import Grant
from pannier.store.user import User
from pannier.toolbox import address_of, grant_for
from pannier.tools.excerpt import cap
from pannier.tools.gate import Gate
from pannier.tools.log import Place
from pannier.tools.tool import Tool

logger = logging.getLogger(__name__)

SAVE_EVERY_SECONDS = 0.5

OnText = Callable[[str], None]
Until = Callable[[Chunk], bool]


async def run_turn(
    runtime: Runtime,
    user: User,
    job: Job,
    question: Message,
    settings: Settings,
    tools: list[Tool] | None,
    earlier: Sequence[Job],
) -> None:
    """However the turn ends, the reply is saved with what it has so far."""
    reply, turn = job.reply, None
    try:
        for other in earlier:
            job.publish(Working("Waiting for the reply before this one"))
            await other.ended.wait()
        dialogue = await runtime.dialogue(user, question.chat_id, question.parent_id, settings, tools)
        turn = Turn(runtime, dialogue, job, question)
        await turn.run()
    except asyncio.CancelledError:
        reply.status = "stopped"
    except Exception as error:
        job.fail(error)
    try:
        user.store.messages.save(reply)
        chat = user.store.chats.get(reply.chat_id)
    except PannierError as error:
        job.fail(error)
        job.is_unsaved = True
        return
    if turn and chat and chat.listed and chat.head_id == reply.id and reply.status in ("done", "length"):
        runtime.read_ahead.want(turn.dialogue.at(reply.id), compact=True)


class Turn:
    """What a calling mode works with: it can send requests, run calls and write the answer."""

    def __init__(self, runtime: Runtime, dialogue: Dialogue, job: Job, question: Message) -> None:
        self.dialogue, self.job, self.question, self.reply = dialogue, job, question, job.reply
        self.usage = self.reply.usage = Usage()
        self.reply.settings = dialogue.settings.changed(model=dialogue.model.id, context=dialogue.window)
        self.reply.mode = dialogue.mode.name
        self.reply.remote_host = dialogue.model.remote_host
        self._toolbox, self._indexer = runtime.toolbox, runtime.indexer
        self._ticket = Ticket(dialogue.user.id, self._show_place)
        self._saved = time.monotonic()
        self._cut = False
        self._doing = ""

    async def run(self) -> None:
        try:
            await self._get_consent()
            self._note_missing_tools()
            asking = self._ask_in_chat, self._ask_alone, self.working, self.notice
            hooks = Hooks(lambda: self.dialogue, self.room, lambda more: self._fit(self._so_far() + more), *asking)
            await add_notes(self.question, self.reply, self._indexer, hooks)
            await self.dialogue.mode.answer(self)
        finally:
            self.step_aside()
            self.usage.seconds = time.time() - self.reply.created
        if not (self.reply.text.strip() or self._cut):
            raise PannierError("The model gave no answer; retry, or put the question another way.")
        self.reply.status = "length" if self._cut else "done"
        check_output(self.reply)

    async def _get_consent(self) -> None:
        host = self.dialogue.model.remote_host
        if host and not await self.is_allowed(Grant("host", host), Asked(host=host)):
            raise PannierError(f"Nothing was sent to {host}; choose a model on this machine, or retry and allow it.")

    def _note_missing_tools(self) -> None:
        if self.dialogue.user.is_owner and self.dialogue.settings.tool_choice != "none":
            for name in self._toolbox.mcp.starting():
                self.notice(f"The MCP server {name} was still starting, so its tools were not offered.")

    async def is_allowed(self, grant: Grant, asked: Asked) -> bool:
        """Asks the user, unless they have already allowed this for the whole chat."""
        grants = self.dialogue.user.store.grants
        if grants.holds(self.reply.chat_id, grant):
            return True
        if asked.call:
            asked.call.status = "waiting"
            self.call_changed(asked.call)
        decision = await self.job.ask(asked)
        if decision == "chat":
            grants.add(self.reply.chat_id, grant)
        return decision != "deny"

    async def _ask_in_chat(self, tail: list[WireMessage], purpose: str, changes: dict[str, Any]) -> Chunk:
        return await self.send(await self._fit(tail), purpose, **changes)

    async def _ask_alone(self, messages: list[WireMessage], purpose: str, changes: dict[str, Any]) -> Chunk:
        prompt = Prompt(messages, [], {"attached": self.dialogue.counter.messages(messages)})
        answer = await self.send(prompt, purpose, **changes)
        self.step_aside()
        return answer

    def _so_far(self) -> list[WireMessage]:
        return self.dialogue.mode.replay(self.question, self.reply)

    def room(self) -> int:
        return fitting.room(self.dialogue.memory, self._so_far())

    async def _fit(self, tail: Sequence[WireMessage]) -> Prompt:
        """Returns a prompt that leaves room for the reply."""
        memory = await fitting.make_room(self.dialogue.memory, tail, self._summarise, self.notice)
        self.dialogue = replace(self.dialogue, memory=memory)
        return memory.prompt(tail).crediting(self.reply.notes, self.dialogue.counter)

    async def _refit(self, tail: Sequence[WireMessage], refusal: PromptTooLong) -> Prompt:
        """Returns a smaller prompt after one was refused, or raises if there is none."""
        refused = self.dialogue.prompt(tail)
        self.dialogue.counter.raise_by(max(self.dialogue.window / refused.tokens, 1) * 1.1)
        self.notice("The server counted more tokens than estimated, so the prompt was made smaller and sent again.")
        prompt = await self._fit(tail)
        if prompt.messages == refused.messages:
            raise refusal
        return prompt

    async def _summarise(self, memory: Memory) -> Summary | None:
        if not self.dialogue.may_send:
            return None
        self.working("Summarising earlier messages to make room")
        try:
            return await summarise(memory, lambda prompt, changes: self.send(prompt, "summary", **changes))
        except PannierError as error:
            self.notice(f"The summary failed. {error}")
            return None
        finally:
            self.working("")

    async def request(
        self,
        tail: Sequence[WireMessage],
        purpose: str,
        on_text: OnText | None = None,
        until: Until | None = None,
        **changes: Any,
    ) -> Chunk:
        """Sends the chat so far and then `tail`, folding older turns if that is what it takes to fit.

        Args:
            tail: This turn's messages, starting with the question.
            purpose: A word or two that Inspect shows, such as "answer".
            on_text: Gets the text as it streams. Pass `self.write` for text that is the answer.
            until: Sees the answer so far before each piece is shown, and ends the request by returning True.
            changes: Fields of Request, such as `format` or `max_tokens`.
        """
        try:
            whole = await self.send(await self._fit(tail), purpose, on_text, until, **changes)
        except PromptTooLong as refusal:
            whole = await self.send(await self._refit(tail, refusal), purpose, on_text, until, **changes)
        if whole.cut and whole.thinking and not (whole.text or whole.calls) and changes.get("think") is not False:
            self.notice("Thinking used up the reply length, so the model was asked again without thinking.")
            return await self.request(tail, purpose, on_text, until, **changes | {"think": False})
        return whole

    async def send(
        self, prompt: Prompt, purpose: str, on_text: OnText | None = None, until: Until | None = None, **changes: Any
    ) -> Chunk:
        """Sends a prompt as it is, in this turn's place in the queue, and records the exchange."""

        def show(piece: Chunk, so_far: Chunk) -> bool:
            if until and until(so_far):
                return True
            if piece.thinking:
                self._think(piece.thinking)
            if piece.text and on_text:
                on_text(piece.text)
            return False

        await self.dialogue.server.queue.enter(self._ticket)
        whole = await self.dialogue.send(prompt, purpose, self.reply.id, show, **changes)
        if whole.ending:
            self.usage.prompt_tokens = whole.ending.prompt_tokens
            self.usage.reply_tokens += whole.ending.reply_tokens
            self.usage.write_seconds += whole.ending.write_seconds
        if on_text:
            self._cut = whole.cut
        return whole

    async def call(self, calls: list[Call]) -> Round:
        """Runs calls through the gate, in order. What the model wrote before them moves into their round."""
        round_ = Round(text=self.reply.text, thinking=self.reply.thinking, calls=calls)
        self.reply.rounds.append(round_)
        self.reply.text = self.reply.thinking = ""
        self.step_aside()  # a tool or an approval may take long
        place = Place(self.reply.chat_id, self.reply.id, self.dialogue.model.id)
        is_on = partial(self._toolbox.is_on, self.dialogue.user)
        gate = Gate(
            self.dialogue.user, place=place, approve=self._approve, cap=self._cap, show=self.call_changed, is_on=is_on
        )
        await gate.run(self.dialogue.tools, calls)
        return round_

    async def _approve(self, tool: Tool, call: Call) -> bool:
        return await self.is_allowed(
            grant_for(tool, call.arguments), Asked(call=call, host=address_of(tool, call.arguments))
        )

    def _cap(self, call: Call) -> None:
        calls = self.reply.rounds[-1].calls
        cap(call, lambda: self.room() // (len(calls) - calls.index(call)), self.dialogue.counter.text)

    def step_aside(self) -> None:
        """Lets whoever waits use the model. This turn's next request goes back to the front of the queue."""
        self.dialogue.server.queue.leave(self._ticket)

    def call_changed(self, call: Call) -> None:
        self.save()
        self.job.publish(CallChanged(call.model_copy(deep=True)))

    def write(self, text: str) -> None:
        text = storable(text)
        self.reply.text += text
        self._streamed(Wrote(text))

    def _think(self, text: str) -> None:
        self.reply.thinking += text
        self._streamed(Thought(text))

    def _streamed(self, event: Wrote | Thought) -> None:
        if self.usage.first_token_seconds is None:
            self.usage.first_token_seconds = time.time() - self.reply.created
        self._doing = ""
        self.job.publish(event)
        if time.monotonic() - self._saved > SAVE_EVERY_SECONDS:
            self.save()

    def notice(self, text: str) -> None:
        """Records, with the reply, something that Pannier did and the user could not otherwise see."""
        self.reply.notices.append(text)
        self.job.publish(Noticed(text))

    def working(self, text: str) -> None:
        self._doing = text
        self.job.publish(Working(text))

    def save(self) -> None:
        self._saved = time.monotonic()
        self.dialogue.user.store.messages.save(self.reply)

    def _show_place(self, place: int) -> None:
        if place:
            self.job.publish(Working(f"The model is busy: you are number {place} in the queue"))
        elif self.job.activity != self._doing:
            self.job.publish(Working(self._doing))
