"""A chat up to one message, with the model, tools and settings that will continue it."""

import time
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Any, Self

import httpx

from pannier.calling import Mode
from pannier.core.requests import Sent
from pannier.core.settings import Settings
from pannier.memory.past import Memory, Past
from pannier.prompts.prompt import Prompt
from pannier.prompts.tokens import Counter
from pannier.servers.base import Chunk, ModelInfo, Request, Server, WireMessage
from pannier.store.grants import Grant
from pannier.store.user import User
from pannier.tools.tool import Tool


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
        return replace(request, **changes)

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
        self.on_request(self.server, request, whole)
        try:
            async with aclosing(self.server.stream(request)) as chunks:
                async for chunk in chunks:
                    whole.add(chunk)
                    if watch(chunk, whole):
                        break
        finally:
            if message_id:
                sent = self._record(purpose, prompt, request, whole, time.monotonic() - started)
                self.user.store.requests.add(self.chat_id, message_id, sent)
        if whole.ending:
            self.counter.learn(request, whole.ending)
        return whole

    def _record(self, purpose: str, prompt: Prompt, request: Request, answer: Chunk, seconds: float) -> Sent:
        """A key travels in a header or in the address, and neither part is kept."""
        return Sent(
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
        )
