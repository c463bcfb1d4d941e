"""A chat up to one message, with the model, tools and settings that will continue it."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from pannier.calling import Mode, choose_mode
from pannier.chat.prompt import Prompt, build_prompt
from pannier.core.settings import Settings
from pannier.memory.past import Past, load_past
from pannier.prompts.tokens import Counter
from pannier.servers.base import Chunk, ModelInfo, Request, Server, WireMessage
from pannier.store.user import User
from pannier.tools.tool import Tool

if TYPE_CHECKING:
    from pannier.engine import Engine


@dataclass
class Dialogue:
    """Turns, compaction, reading ahead and previews all start here, so that they share one cached prefix."""

    engine: Engine
    user: User
    chat_id: str
    last_id: int | None  # the reply that the next question follows
    settings: Settings
    server: Server
    model: ModelInfo
    tools: list[Tool]
    counter: Counter
    mode: Mode = field(init=False)
    past: Past = field(init=False)

    @classmethod
    async def open(
        cls,
        engine: Engine,
        user: User,
        chat_id: str,
        last_id: int | None,
        settings: Settings,
        tools: list[Tool] | None = None,
    ) -> Dialogue:
        """Gathers what the next prompt needs. Nothing of the chat is sent anywhere."""
        server, model = await engine.servers.find(settings.model)
        if tools is None:
            tools = await engine.toolbox.offered(user, settings)
        counter = Counter(engine.owner.store.preferences, model)
        dialogue = cls(engine, user, chat_id, last_id, settings, server, model, tools, counter)
        dialogue.mode = await choose_mode(dialogue)
        dialogue.past = load_past(dialogue)
        return dialogue

    def at(self, last_id: int | None) -> Dialogue:
        """Returns the same dialogue up to another message, with its past read afresh."""
        moved = copy.copy(self)
        moved.last_id = last_id
        moved.past = load_past(moved)
        return moved

    @property
    def window(self) -> int:
        return self.settings.window(self.model.window)

    @property
    def reply_room(self) -> int:
        """Tokens that a prompt must leave free."""
        return min(self.settings.max_tokens, self.window // 2)

    def prompt(self, tail: Sequence[WireMessage] = ()) -> Prompt:
        return build_prompt(self, tail)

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

    async def complete(self, request: Request, on_chunk: Callable[[Chunk], None] = lambda chunk: None) -> Chunk:
        """Sends one request and returns the whole answer. The caller holds a place in the server's queue."""
        whole = Chunk()
        self.engine.read_ahead.saw(self.server, request, whole)
        async with aclosing(self.server.stream(request)) as chunks:
            async for chunk in chunks:
                whole.add(chunk)
                on_chunk(chunk)
        if whole.ending:
            self.counter.learn(request, whole.ending)
        return whole
