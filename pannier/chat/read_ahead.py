"""Has the model work on the next turn while the user is busy, so that a turn waits only for its last few tokens."""

import asyncio
import contextlib
import os
import time
from dataclasses import dataclass, field, replace
from typing import Any

from pannier.calling.caller import Output
from pannier.calling.mode import Guided
from pannier.calling.model import Model, OnText, Until
from pannier.chat import upkeep
from pannier.chat.dialogue import Dialogue
from pannier.chat.indexer import Indexer
from pannier.chat.notes import draft_notes
from pannier.core.messages import Message, asked_text
from pannier.search.excerpts import Selection
from pannier.servers.base import Chunk, Request, Server, WireMessage
from pannier.servers.ollama import Ollama

# A prompt that is being read cannot be cancelled, so this is about the longest that a real request waits for one.
PIECE_SECONDS = 0.4
SMALLEST_PIECE, LARGEST_PIECE = 48, 4000  # characters
# After a pause or a sentence's end the draft may be final, and what follows it in the prompt is worth reading too.
PAUSE_SECONDS = 0.3
SENTENCE_ENDS = tuple(".?!。？！؟।")
# Ollama will have unloaded the model by then.
CACHE_SECONDS = 25 * 60
MAX_MISSES = 2
_PLACEHOLDER = "\u2063"


@dataclass
class _Cached:
    """What the server last read, as far as Pannier knows. A shorter piece than that would erase the rest."""

    request: Request
    answer: Chunk = field(default_factory=Chunk)
    text: str | None = None  # None until it has been rendered
    read_ahead: str = ""  # what had been read ahead when this request came
    at: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class _Wish:
    dialogue: Dialogue
    draft: str = ""
    after: int | None = None


class _Abandoned(Exception):
    """The draft has changed, or the model has begun the answer itself."""


def replayed(recorded: Chunk | None, until: Until | None, *, is_shown: bool) -> Chunk | None:
    """Returns a recorded answer if it goes as far as the request would have gone."""
    return recorded if recorded and ((until and until(recorded)) or (recorded.ending and not is_shown)) else None


def _place(dialogue: Dialogue) -> tuple[str, str, int | None]:
    return dialogue.user.id, dialogue.chat_id, dialogue.last_id


class ReadAhead:
    """Lives on the engine's loop. Drafts are kept in memory only, and go only to a model on this machine."""

    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer
        self._cached: dict[str, _Cached] = {}
        self._wishes: dict[str, _Wish] = {}
        self._wished = asyncio.Event()
        self._piece = SMALLEST_PIECE
        self._recorded: list[tuple[Request, Chunk]] = []  # for the latest draft
        self._misses: dict[str, int] = {}  # by model: requests in a row that were read again though read ahead
        self._selections: dict[tuple[str, str, int | None], Selection] = {}  # for the latest draft, by its place

    def saw(self, server: Server, request: Request, answer: Chunk) -> None:
        """Notes a real request, which replaces the server's cached prompt and outdates any draft."""
        before = self._cached.get(server.url)
        self._cached[server.url] = _Cached(request, answer, read_ahead=before.text or "" if before else "")
        self._wishes.pop(server.url, None)

    def recorded(self, request: Request) -> Chunk | None:
        """Returns the answer that this very request got while the user typed. It serves once, so that a retry asks."""
        for entry in self._recorded:
            if entry[0] == request:
                self._recorded.remove(entry)
                return entry[1]
        return None

    def selection(self, dialogue: Dialogue) -> Selection:
        """Returns the excerpts that were read ahead for the question that has just been sent."""
        return replace(self._selections.pop(_place(dialogue), Selection()), is_sent=True)

    def want(self, dialogue: Dialogue, draft: str = "", *, after: int | None = None) -> None:
        """The latest wish wins. `after` is a reply that has just ended; the chat is then compacted if that is due."""
        server = dialogue.server
        if dialogue.model.remote_host or not server.queue.is_free_for(dialogue.user.id):
            return
        waiting = self._wishes.get(server.url)
        if waiting and not after and (waiting.dialogue.chat_id, waiting.after) == (dialogue.chat_id, dialogue.last_id):
            after = waiting.after
        self._wishes[server.url] = _Wish(dialogue, draft, after)
        self._wished.set()
        server.queue.in_background(dialogue.user.id, lambda: self._work(server))

    async def _work(self, server: Server) -> None:
        while wish := self._wishes.pop(server.url, None):
            self._wished.clear()
            dialogue = wish.dialogue.at(wish.after or wish.dialogue.last_id)
            if wish.after:
                dialogue = await upkeep.while_idle(dialogue)
            if isinstance(server, Ollama) and server.url not in self._wishes:
                with contextlib.suppress(_Abandoned):
                    await self._prepare(server, dialogue, wish.draft.strip())

    async def _prepare(self, server: Ollama, dialogue: Dialogue, draft: str) -> None:
        if not draft:
            await self._pause(server)  # a page that is still drawing, or a script's next message, comes first
        question = Message(chat_id=dialogue.chat_id, role="user", text=draft or _PLACEHOLDER)
        reply = Message(chat_id=dialogue.chat_id, role="assistant")
        selection = self._selections.get(_place(dialogue)) or Selection(is_sent=False)
        self._selections, selection.quick_tokens = {_place(dialogue): selection}, self._piece // 4
        reply.notes = await draft_notes(dialogue, draft, self._indexer, selection)
        tail = dialogue.mode.opening(asked_text(question, reply))
        last_word = question.text[max(draft.rfind(" "), 0) :]
        if not draft.endswith(SENTENCE_ENDS):
            # The word being typed will change, and its tokens with it.
            await self._read(server, dialogue, tail, last_word)
            if not draft:
                return
            await self._pause(server)
        if isinstance(dialogue.mode, Guided) and not dialogue.settings.template and dialogue.can_prefill(tail):
            await self._read(server, dialogue, tail, last_word[-SMALLEST_PIECE:])  # the step's request reads the rest
            await self._write_calls(server, dialogue, question, reply)
        else:
            await self._read(server, dialogue, tail)

    async def _write_calls(self, server: Ollama, dialogue: Dialogue, question: Message, reply: Message) -> None:
        """Takes the turn's first step as if the draft were sent, and records the requests. No tool runs."""

        async def send(
            tail: list[WireMessage], purpose: str, on_text: OnText | None, until: Until | None, **changes: Any
        ) -> Chunk:
            def watch(piece: Chunk, so_far: Chunk) -> bool:
                if until and until(so_far):
                    return True
                if (on_text and (piece.text or piece.thinking)) or server.url in self._wishes:
                    raise _Abandoned
                return False

            prompt, seen = dialogue.prompt(tail), replace(dialogue, on_request=self._cache)
            whole = await seen.send(prompt, purpose, None, watch, **changes)
            self._recorded.append((dialogue.request(prompt, **changes), whole))
            return whole

        self._recorded = []
        reply.mode_data.offered = dialogue.mode.described(question.text)
        model = Model(send, dialogue.can_prefill, dialogue.call_room)
        round_ = await dialogue.caller(question, reply, model, Output()).next_round()
        if round_:
            round_.calls[0].result = _PLACEHOLDER
            reply.rounds = [round_]
            await self._read(server, dialogue, dialogue.mode.so_far(question, reply), f" {_PLACEHOLDER}")

    def _cache(self, server: Server, request: Request, answer: Chunk) -> None:
        self._cached[server.url] = _Cached(request, answer)

    async def _read(self, server: Ollama, dialogue: Dialogue, tail: list[WireMessage], before: str = "") -> None:
        """Reads the prompt in pieces: up to the last place where `before` stands, or all of it."""
        request = dialogue.request(dialogue.prompt(tail))
        if (
            any("images" in message for message in request.messages)
            or self._misses.get(request.model.digest, 0) >= MAX_MISSES
        ):
            raise _Abandoned  # rendered text has no place for images, and reading that misses the cache evicts it
        # This may be loading the model, and hanging up would throw away the load that a real request needs too.
        prompt = await asyncio.shield(server.render(request))
        end = prompt.rfind(before) if before else len(prompt)
        done = len(os.path.commonprefix([await self._cached_text(server, request), prompt]))  # noqa: RUF071
        while done < end:
            size, started = min(self._piece, end - done), time.monotonic()
            done += size
            self._cached[server.url] = _Cached(request, text=prompt[:done])
            if selection := self._selections.get(_place(dialogue)):
                selection.read = prompt[:done]
            await server.read(request, prompt[:done])
            if size == self._piece:
                fitting = size * min(2, PIECE_SECONDS / max(time.monotonic() - started, 0.001))
                self._piece = int(min(max(fitting, SMALLEST_PIECE), LARGEST_PIECE))
            if server.url in self._wishes:
                raise _Abandoned

    async def _cached_text(self, server: Ollama, request: Request) -> str:
        cached = self._cached.get(server.url)
        if cached is None or time.monotonic() - cached.at > CACHE_SECONDS:
            return ""
        if (cached.request.model.digest, cached.request.context) != (request.model.digest, request.context):
            return ""
        if cached.text is None:
            prompt = await server.render(cached.request)
            self._check_help(cached, prompt)
            # Thinking is cached before the answer but left out of the next prompt, so the two part ways there.
            cached.text = prompt + ("" if cached.answer.thinking else cached.answer.text)
        return cached.text

    def _check_help(self, cached: _Cached, prompt: str) -> None:
        """Counts a miss if a request took longer to read than its new part would take to write.

        That happens where raw text is tokenized unlike a chat, or where a model cannot resume in mid-prompt.
        """
        ending, digest = cached.answer.ending, cached.request.model.digest
        if ending and ending.reply_tokens and cached.read_ahead:
            unread = 1 - len(os.path.commonprefix([cached.read_ahead, prompt])) / len(prompt)  # noqa: RUF071
            expected = unread * ending.prompt_tokens * ending.write_seconds / ending.reply_tokens
            is_miss = ending.read_seconds > 2 * expected + 1
            self._misses[digest] = self._misses.get(digest, 0) + 1 if is_miss else 0

    async def _pause(self, server: Server) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(PAUSE_SECONDS):
                await self._wished.wait()
        if server.url in self._wishes:
            raise _Abandoned
