"""One turn, from a saved question to a saved reply."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from pannier.chat.dialogue import Dialogue
from pannier.chat.events import Asked, CallChanged, Noticed, Thought, Working, Wrote
from pannier.chat.job import Job
from pannier.chat.prompt import Prompt
from pannier.core.errors import PannierError, PromptTooLong
from pannier.core.messages import Call, Message, Round, Usage
from pannier.core.settings import Settings
from pannier.core.text import storable
from pannier.documents.notes import add_attachment_notes
from pannier.memory import upkeep
from pannier.prompts.output import check_output
from pannier.prompts.requests import Exchange, record
from pannier.servers.base import Chunk, WireMessage
from pannier.servers.queue import Ticket
from pannier.store.user import User
from pannier.tools import gate
from pannier.tools.tool import Tool

if TYPE_CHECKING:
    from pannier.engine import Engine

logger = logging.getLogger(__name__)

SAVE_EVERY_SECONDS = 0.5

OnText = Callable[[str], None]
Until = Callable[[Chunk], bool]


class _Enough(Exception):
    """Leaves a stream early, which closes its connection."""


async def run_turn(
    engine: Engine,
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
        dialogue = await Dialogue.open(engine, user, question.chat_id, question.parent_id, settings, tools)
        turn = Turn(dialogue, job, question)
        await turn.run()
    except asyncio.CancelledError:
        reply.status = "stopped"
    except PannierError as error:
        reply.status, reply.error = "error", str(error)
    except Exception as error:
        logger.exception("A turn failed")
        reply.status, reply.error = "error", f"Pannier hit a fault of its own ({error!r}); retry, and please report it."
    user.store.messages.save(reply)
    chat = user.store.chats.get(reply.chat_id)
    if turn and chat and chat.listed and chat.head_id == reply.id and reply.status in ("done", "length"):
        engine.read_ahead.want(turn.dialogue.at(reply.id), compact=True)


class Turn:
    """What a calling mode works with: it can send requests, run calls and write the answer."""

    def __init__(self, dialogue: Dialogue, job: Job, question: Message) -> None:
        self.dialogue, self.job, self.question, self.reply = dialogue, job, question, job.reply
        self.usage = self.reply.usage = Usage()
        self.reply.settings = dialogue.settings.changed(model=dialogue.model.id, context=dialogue.window)
        self.reply.mode = dialogue.mode.name
        self.reply.remote_host = dialogue.model.remote_host
        self._ticket = Ticket(dialogue.user.id, self._show_place)
        self._saved = time.monotonic()
        self._cut = False
        self._doing = ""

    async def run(self) -> None:
        try:
            await self._get_consent()
            self._note_missing_tools()
            await add_attachment_notes(self)
            await upkeep.prepare(self)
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
        if host and not await self.is_allowed(f"host:{host}", Asked(host=host)):
            raise PannierError(f"Nothing was sent to {host}; choose a model on this machine, or retry and allow it.")

    def _note_missing_tools(self) -> None:
        if self.dialogue.user.is_owner and self.dialogue.settings.tool_choice != "none":
            for name in self.dialogue.engine.toolbox.mcp.starting():
                self.notice(f"The MCP server {name} was still starting, so its tools were not offered.")

    async def is_allowed(self, grant: str, asked: Asked) -> bool:
        """Asks the user, unless they have already allowed this for the whole chat."""
        chats = self.dialogue.user.store.chats
        if chats.is_granted(self.reply.chat_id, grant):
            return True
        decision = await self.job.ask(asked)
        if decision == "chat":
            chats.grant(self.reply.chat_id, grant)
        return decision != "deny"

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
            whole = await self.send(await upkeep.fit(self, tail), purpose, on_text, until, **changes)
        except PromptTooLong as refusal:
            whole = await self.send(await upkeep.refit(self, tail, refusal), purpose, on_text, until, **changes)
        if whole.cut and whole.thinking and not (whole.text or whole.calls) and changes.get("think") is not False:
            self.notice("Thinking used up the reply length, so the model was asked again without thinking.")
            return await self.request(tail, purpose, on_text, until, **changes | {"think": False})
        return whole

    async def send(
        self, prompt: Prompt, purpose: str, on_text: OnText | None = None, until: Until | None = None, **changes: Any
    ) -> Chunk:
        """Sends a prompt as it is, in this turn's place in the queue, and records the exchange."""

        def show(chunk: Chunk) -> None:
            whole.add(chunk)
            if until and until(whole):
                raise _Enough
            if chunk.thinking:
                self._think(chunk.thinking)
            if chunk.text and on_text:
                on_text(chunk.text)

        request, whole = self.dialogue.request(prompt, **changes), Chunk()
        await self.dialogue.server.queue.enter(self._ticket)
        started = time.monotonic()
        try:
            with contextlib.suppress(_Enough):
                await self.dialogue.complete(request, show)
        finally:
            exchange = Exchange(purpose, request, prompt.sources, whole, time.monotonic() - started)
            record(self.dialogue, self.reply, exchange)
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
        await gate.run_calls(self, calls)
        return round_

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
