"""A chat up to one message, with the model, tools and settings that will continue it."""

import time
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Any, Self

import httpx

from pannier.calling.caller import Caller, Output
from pannier.calling.figures import Source, sources_of
from pannier.calling.guided import GuidedCaller
from pannier.calling.mode import Mode, is_open
from pannier.calling.model import Model
from pannier.calling.native import NativeCaller
from pannier.core.messages import PIN_SOURCE, Message, Note
from pannier.core.requests import Sent
from pannier.core.settings import Settings
from pannier.memory.past import Memory, Past
from pannier.prompts.prompt import Prompt
from pannier.prompts.thinking import ThinkingSplitter
from pannier.prompts.tokens import Counter
from pannier.servers.base import Chunk, ModelInfo, Request, Server, WireMessage
from pannier.store.grants import Grant
from pannier.store.user import User
from pannier.tools.tool import Tool

MAX_CALL_TOKENS = 2048
_CALLERS: dict[str, type[Caller]] = {"guided": GuidedCaller, "native": NativeCaller}


@dataclass(frozen=True)
class Dialogue:
    """Turns, compaction, reading ahead and previews all start here, so that they share one cached prefix."""

    user: User
    settings: Settings
    server: Server
    model: ModelInfo
    tools: list[Tool]
    mode: Mode
    memory: Memory
    table_notes: dict[str, Note]  # by id, of the attached files that the model queries in place of reading
    on_request: Callable[[Server, Request, Chunk], None]  # gets each request, with an answer that then fills

    @property
    def chat_id(self) -> str:
        return self.memory.chat_id

    @property
    def last_id(self) -> int | None:
        return self.memory.last_id

    @property
    def past(self) -> Past:
        return self.memory.past

    @property
    def counter(self) -> Counter:
        return self.memory.builder.counter

    @property
    def window(self) -> int:
        return self.memory.builder.window

    @property
    def may_send(self) -> bool:
        """Says whether the model is on this machine, or the user has let the whole chat go to its host."""
        host = self.model.remote_host
        return not host or self.user.store.grants.holds(self.chat_id, Grant("host", host))

    def at(self, last_id: int | None) -> Self:
        """Returns the same dialogue up to another message, with its past read afresh."""
        return replace(self, memory=self.memory.at(last_id))

    def prompt(self, tail: Sequence[WireMessage] = ()) -> Prompt:
        return self.memory.prompt(tail)

    def request(self, prompt: Prompt, **changes: Any) -> Request:
        """`changes` are fields of Request. None of the model, the window or the tools should be among them."""
        settings = self.settings
        request = Request(
            model=self.model,
            messages=prompt.messages,
            tools=prompt.tools,
            context=self.window,
            max_tokens=settings.max_tokens,
            temperature=settings.temperature,
            top_p=settings.top_p,
            think=settings.think,
        )
        if prompt.messages and is_open(prompt.messages):
            *earlier, begun = prompt.messages
            changes |= {"messages": earlier, "prefill": begun["content"] + changes.get("prefill", "")}
        return replace(request, **changes)

    def can_prefill(self, tail: list[WireMessage]) -> bool:
        return self.server.can_prefill(self.request(self.prompt(tail)))

    def call_room(self, tail: list[WireMessage]) -> int:
        """Returns the tokens that a call may take. The reply length caps the answer, not the calls."""
        # In steps, so that a better estimate of the prompt seldom makes it another request.
        left = (self.window - self.prompt(tail).tokens) // 256 * 256
        return max(self.settings.max_tokens, min(MAX_CALL_TOKENS, left))

    def caller(self, question: Message, reply: Message, model: Model, output: Output) -> Caller:
        thinks = self.settings.think and "thinking" in self.model.capabilities
        context = [source.text for source in self._settled()]
        kind: type[Caller] = _CALLERS.get(self.mode.name, Caller)
        return kind(self.mode, model, question, reply, self.past.turns, context, thinks, output)

    def sources(self, question: Message, reply: Message) -> list[Source]:
        return sources_of([*self.past.turns, (question, reply)], self._settled())

    def _settled(self) -> list[Source]:
        texts = self.settings.system, self.past.pinned_text, self.past.summary_text
        return list(map(Source, ("The system prompt", PIN_SOURCE, "The summary"), texts))

    async def send(
        self,
        prompt: Prompt,
        purpose: str,
        message_id: int | None,
        watch: Callable[[Chunk, Chunk], bool] = lambda piece, so_far: False,
        **changes: Any,
    ) -> Chunk:
        """Sends one request and returns the whole answer. The caller holds a place in the server's queue.

        Args:
            purpose: A word or two that Inspect shows, such as "answer".
            message_id: The reply under which the request is stored.
            watch: Sees each piece and the answer so far, and ends the request by returning True.
            changes: Fields of Request, such as `format` or `max_tokens`.
        """
        request, whole, started = self.request(prompt, **changes), Chunk(), time.monotonic()
        splitter = ThinkingSplitter()
        self.on_request(self.server, request, whole)
        try:
            async with aclosing(self.server.stream(request)) as chunks:
                async for received in chunks:
                    chunk = splitter.split(received)
                    whole.add(chunk)
                    if watch(chunk, whole):
                        break
        finally:
            if message_id:
                self.record(purpose, message_id, prompt, request, whole, time.monotonic() - started)
        if whole.ending:
            self.counter.learn(request, whole.ending)
        return whole

    def record(
        self, purpose: str, message_id: int, prompt: Prompt, request: Request, answer: Chunk, seconds: float
    ) -> None:
        """Stores a request for Inspect. A key travels in a header or in the address, and neither part is kept."""
        sent = Sent(
            purpose=purpose,
            url=str(httpx.URL(self.server.chat_url).copy_with(userinfo=b"", query=None)),
            model=request.model.id,
            context=request.context,
            sources=prompt.sources,
            seconds=seconds,
            ending=answer.ending,
            text=answer.text,
            thinking=answer.thinking,
            calls=answer.calls,
            body=self.server.body(request),
            examples=len(self.memory.builder.head.examples) * ("tools" in prompt.sources),
        )
        self.user.store.requests.add(self.chat_id, message_id, sent)
