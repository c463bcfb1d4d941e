"""Sends a turn's requests: in its place in the queue, and made to fit the window."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pannier.calling.model import OnText, Until
from pannier.chat.dialogue import Dialogue
from pannier.chat.read_ahead import replayed
from pannier.chat.writer import Writer
from pannier.core.errors import PannierError, PromptTooLong
from pannier.core.messages import Message
from pannier.memory import fitting
from pannier.memory.compaction import Summary, summarise
from pannier.memory.past import Memory
from pannier.prompts.prompt import Prompt
from pannier.servers.base import Chunk, Request, WireMessage
from pannier.servers.queue import Ticket


class Requester:
    def __init__(
        self, dialogue: Dialogue, question: Message, writer: Writer, recorded: Callable[[Request], Chunk | None]
    ) -> None:
        """`recorded` gives the answer to a request that was already made while the user typed."""
        self.dialogue = dialogue
        self.was_cut = False  # the last answer, by its length
        self._question, self._writer, self._reply, self._recorded = question, writer, writer.reply, recorded
        self._ticket = Ticket(dialogue.user.id, writer.show_place)

    async def request(
        self, tail: list[WireMessage], purpose: str, on_text: OnText | None, until: Until | None, **changes: Any
    ) -> Chunk:
        """Sends the chat so far and then `tail`, compacting older turns if that is what it takes to fit."""
        try:
            whole = await self.send(await self.fit(tail), purpose, on_text, until, **changes)
        except PromptTooLong as refusal:
            whole = await self.send(await self._refit(tail, refusal), purpose, on_text, until, **changes)
        if (
            whole.cut
            and whole.thinking
            and not (whole.text or whole.calls)
            and not changes.keys() & {"think", "prefill"}
        ):
            self._writer.notice("Thinking used up the reply length, so the model was asked again without thinking.")
            unthinking: dict[str, Any] = {"prefill": ""} if self.dialogue.can_prefill(tail) else {"think": False}
            return await self.request(tail, purpose, on_text, until, **changes | unthinking)
        return whole

    async def send(
        self, prompt: Prompt, purpose: str, on_text: OnText | None = None, until: Until | None = None, **changes: Any
    ) -> Chunk:
        """Sends a prompt as it is."""

        def show(piece: Chunk, so_far: Chunk) -> bool:
            for notice in piece.notices:
                self._writer.notice(notice)
            if until and until(so_far):
                return True
            if piece.thinking:
                self._writer.think(piece.thinking)
            if piece.text and on_text:
                on_text(piece.text)
            return False

        request = self.dialogue.request(prompt, **changes)
        if whole := replayed(self._recorded(request), until, is_shown=on_text is not None):
            self.dialogue.record(
                f"{purpose}, while you typed", self._reply.id, prompt, request, replace(whole, ending=None), 0
            )
            return whole
        await self.dialogue.server.queue.enter(self._ticket)
        whole = await self.dialogue.send(prompt, purpose, self._reply.id, show, **changes)
        if whole.ending:
            self._writer.count(whole.ending)
        if on_text:
            self.was_cut = whole.cut
        return whole

    def step_aside(self) -> None:
        """Lets whoever waits use the model. This turn's next request goes back to the front of the queue."""
        self.dialogue.server.queue.leave(self._ticket)

    async def ask_in_chat(self, tail: list[WireMessage], purpose: str, changes: dict[str, Any]) -> Chunk:
        return await self.send(await self.fit(tail), purpose, **changes)

    async def ask_alone(self, messages: list[WireMessage], purpose: str, changes: dict[str, Any]) -> Chunk:
        prompt = Prompt(messages, [], {"attached": self.dialogue.counter.messages(messages)})
        answer = await self.send(prompt, purpose, **changes)
        self.step_aside()
        return answer

    def so_far(self) -> list[WireMessage]:
        return self.dialogue.mode.replay(self._question, self._reply)

    def room(self) -> int:
        """Returns the tokens that the turn can still add, in notes or results."""
        return fitting.room(self.dialogue.memory, self.so_far())

    async def fit(self, tail: Sequence[WireMessage]) -> Prompt:
        """Returns a prompt that leaves room for the reply."""
        memory = await fitting.make_room(self.dialogue.memory, tail, self._summarise, self._writer.notice)
        self.dialogue = replace(self.dialogue, memory=memory)
        return memory.prompt(tail).crediting(self._reply.notes, self.dialogue.counter)

    async def _refit(self, tail: Sequence[WireMessage], refusal: PromptTooLong) -> Prompt:
        """Returns a smaller prompt after one was refused, or raises if there is none."""
        refused = self.dialogue.prompt(tail)
        self.dialogue.counter.raise_by(max(self.dialogue.window / refused.tokens, 1) * 1.1)
        self._writer.notice(
            "The server counted more tokens than estimated, so the prompt was made smaller and sent again."
        )
        prompt = await self.fit(tail)
        if prompt.messages == refused.messages:
            raise refusal
        return prompt

    async def _summarise(self, memory: Memory) -> Summary | None:
        if not self.dialogue.may_send:
            return None
        self._writer.working("Summarising earlier messages to make room")
        try:
            return await summarise(memory, lambda prompt, changes: self.send(prompt, "summary", **changes))
        except PannierError as error:
            self._writer.notice(f"The summary failed. {error}")
            return None
        finally:
            self._writer.working("")
