"""Has the model read the next prompt while the user is busy, so that a turn waits only for its last few tokens."""

import asyncio
import contextlib
import os
import time
from dataclasses import dataclass, field

from pannier.chat import upkeep
from pannier.chat.dialogue import Dialogue
from pannier.servers.base import Chunk, Request, Server
from pannier.servers.ollama import Ollama

# A prompt that is being read cannot be cancelled, so this is about the longest that a real request waits for one.
PIECE_SECONDS = 0.4
SMALLEST_PIECE, LARGEST_PIECE = 48, 4000  # characters
# After a pause or a sentence's end the draft may be final, and what follows it in the prompt is worth reading too.
PAUSE_SECONDS = 0.3
SENTENCE_ENDS = tuple(".?!。？！؟।")
# Ollama will have unloaded the model by then.
CACHE_SECONDS = 25 * 60
_PLACEHOLDER = "\u2063"


@dataclass
class _Cached:
    """What the server last read, as far as Pannier knows. A shorter piece than that would erase the rest."""

    request: Request
    answer: Chunk = field(default_factory=Chunk)
    text: str | None = None  # None until it has been rendered
    at: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class _Wish:
    dialogue: Dialogue
    draft: str = ""
    compact: bool = False


class ReadAhead:
    """Lives on the engine's loop. Drafts are kept in memory only, and go only to a model on this machine."""

    def __init__(self) -> None:
        self._cached: dict[str, _Cached] = {}
        self._wishes: dict[str, _Wish] = {}
        self._wished = asyncio.Event()
        self._piece = SMALLEST_PIECE

    def saw(self, server: Server, request: Request, answer: Chunk) -> None:
        """Notes a real request, which replaces the server's cached prompt and outdates any draft."""
        self._cached[server.url] = _Cached(request, answer)
        self._wishes.pop(server.url, None)

    def want(self, dialogue: Dialogue, draft: str = "", *, compact: bool = False) -> None:
        """The latest wish wins. With `compact`, memory first folds the chat if that is due."""
        server = dialogue.server
        if dialogue.model.remote_host or not server.queue.is_free_for(dialogue.user.id):
            return
        waiting = self._wishes.get(server.url)
        compact = compact or bool(waiting and waiting.compact and waiting.dialogue.chat_id == dialogue.chat_id)
        self._wishes[server.url] = _Wish(dialogue, draft, compact)
        self._wished.set()
        server.queue.in_background(dialogue.user.id, lambda: self._work(server))

    async def _work(self, server: Server) -> None:
        while wish := self._wishes.pop(server.url, None):
            self._wished.clear()
            dialogue = wish.dialogue.at(wish.dialogue.last_id)
            if wish.compact:
                dialogue = await upkeep.while_idle(dialogue)
            if isinstance(server, Ollama) and server.url not in self._wishes:
                await self._read(server, dialogue, wish.draft.strip())

    async def _read(self, server: Ollama, dialogue: Dialogue, draft: str) -> None:
        if not draft and await self._is_outdated(server, within=PAUSE_SECONDS):
            return  # a page that is still drawing, or a script's next message, comes first
        request = dialogue.request(dialogue.prompt(dialogue.mode.opening(draft or _PLACEHOLDER)))
        if any("images" in message for message in request.messages):
            return  # rendered text has no place for them
        # This may be loading the model, and hanging up would throw away the load that a real request needs too.
        prompt = await asyncio.shield(server.render(request))
        start = prompt.rfind(draft or _PLACEHOLDER)
        if start < 0:
            return
        if not draft.endswith(SENTENCE_ENDS):
            # The word being typed will change, and its tokens with it.
            await self._read_to(server, request, prompt, start + max(draft.rfind(" "), 0))
            if not draft or await self._is_outdated(server, within=PAUSE_SECONDS):
                return
        await self._read_to(server, request, prompt, len(prompt))

    async def _read_to(self, server: Ollama, request: Request, prompt: str, end: int) -> None:
        done = len(os.path.commonprefix([await self._cached_text(server, request), prompt]))  # noqa: RUF071
        while done < end:
            size, started = min(self._piece, end - done), time.monotonic()
            done += size
            self._cached[server.url] = _Cached(request, text=prompt[:done])
            await server.read(request, prompt[:done])
            if size == self._piece:
                fitting = size * min(2, PIECE_SECONDS / max(time.monotonic() - started, 0.001))
                self._piece = int(min(max(fitting, SMALLEST_PIECE), LARGEST_PIECE))
            if server.url in self._wishes:
                return

    async def _cached_text(self, server: Ollama, request: Request) -> str:
        cached = self._cached.get(server.url)
        if cached is None or time.monotonic() - cached.at > CACHE_SECONDS:
            return ""
        if (cached.request.model.digest, cached.request.context) != (request.model.digest, request.context):
            return ""
        if cached.text is None:
            # Thinking is cached before the answer but left out of the next prompt, so the two part ways there.
            cached.text = await server.render(cached.request) + ("" if cached.answer.thinking else cached.answer.text)
        return cached.text

    async def _is_outdated(self, server: Server, within: float) -> bool:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(within):
                await self._wished.wait()
        return server.url in self._wishes
