"""Ollama's own API.

Prompts go through httpx, because the `ollama` package drops `truncate` and nested schemas. So does the listing of
models: the package drops `remote_host`, and importing it would slow every start. It carries the rest.
"""

import asyncio
import json
import os
import re
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import httpx

from pannier.core.digest import file_digest
from pannier.core.errors import PannierError, Refused, ServerError
from pannier.core.requests import Ending
from pannier.core.text import shorten
from pannier.servers.base import Chunk, Json, ModelInfo, Request, count_in, text_in
from pannier.servers.http import QUICK_SECONDS, SLOW_SECONDS, Connection, Key
from pannier.servers.ollama_client import connect
from pannier.servers.prefill import with_prefill
from pannier.servers.queue import Queue

if TYPE_CHECKING:
    import ollama

T = TypeVar("T")

# Ollama's five minutes would unload the model, and lose the cached prompt, over a coffee.
KEEP_ALIVE = "30m"
UNKNOWN_WINDOW = 4096
# Before this version, a model with a built-in parser ignores `format` in a chat when it is told not to think.
FORMAT_MENDED = (0, 31, 2)
# A model that cannot stop thinking gets these tokens on top, or its thoughts would use up a short answer's limit.
LOW_THINKING_TOKENS = 512
RENDERINGS_KEPT = 8
# Ollama's move to llama.cpp's file format leaves such a second name for a model.
_INTERNAL_NAME = re.compile(r"(.*/)?(llamacpp|ggml|mlx):(sha256[-:])?[0-9a-f]{8,}")


def url_from_host(host: str) -> str:
    """Reads a value of OLLAMA_HOST as Ollama does."""
    given = host.strip().strip("\"'")
    scheme, _, rest = ("https://ollama.com" if given == "ollama.com" else given).rpartition("://")
    address, slash, path = rest.partition("/")
    if re.fullmatch(r"[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*", address, re.I):
        address = f"[{address}]"
    if address[:1] in ("", ":"):
        address = f"127.0.0.1{address}"
    port = "" if scheme or re.search(r":\d+$", address) else ":11434"
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(f"{scheme or 'http'}://{address}{port}{slash}{path}")
        if url.scheme in ("http", "https") and url.host.encode("idna") and (url.port is None or 0 < url.port < 65536):
            # The variable doubles as the address to listen on.
            loopback = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(url.host, url.host)
            return str(url.copy_with(host=loopback)).rstrip("/")
    raise PannierError(
        f"{given.rpartition('@')[2]} is not a server's address; write it like 127.0.0.1:11434, with a port up to 65535."
    )


class Ollama:
    def __init__(self, url: str, prefix: str = "", key: Key = str, name: str = "") -> None:
        """`prefix` goes before this server's model names to make their ids. An added server has a `name`."""
        parallel = os.environ.get("OLLAMA_NUM_PARALLEL", "")
        self.queue = Queue(max(1, int(parallel)) if parallel.isdecimal() else 1)
        remedy = "choose another model" if name else "run `pannier setup`"
        self.http = Connection(url, name or "Ollama", f"start it with `ollama serve`, or {remedy}", key)
        self.url, self.chat_url, self._prefix = self.http.url, f"{self.http.url}/api/chat", prefix
        self._known: dict[tuple[str, str, str], ModelInfo] = {}
        self._renderings: dict[int, str] = {}

    @cached_property
    def _client(self) -> "ollama.AsyncClient":
        return connect(self.http)

    async def _ask(self, request: Awaitable[T], seconds: float = QUICK_SECONDS) -> T:
        with self.http.translated():
            return await asyncio.wait_for(request, seconds)

    async def version(self) -> tuple[int, ...]:
        answer = await self.http.json("api/version")
        return tuple(map(int, re.findall(r"\d+", str(answer))[:3]))

    async def models(self) -> list[ModelInfo]:
        listing = await self.http.json("api/tags")
        if not (isinstance(listing, dict) and "models" in listing):
            raise ServerError(f"What answers at {self.url} is not Ollama; check the address.")
        with self.http.translated():
            entries = {one["name"]: one for one in listing["models"] or [] if not _INTERNAL_NAME.fullmatch(one["name"])}
            return list(await asyncio.gather(*map(self._describe, entries.values())))

    async def _describe(self, entry: Json) -> ModelInfo:
        key = entry["name"], entry.get("digest", ""), entry.get("remote_host", "")
        if key not in self._known:
            try:
                self._known[key] = self._model_info(entry, await self.http.json("api/show", {"model": entry["name"]}))
            except ServerError:
                # One damaged model must not hide the others. Choosing it brings the server's own error.
                return self._model_info(entry, {})
        return self._known[key]

    def _model_info(self, entry: Json, shown: Json) -> ModelInfo:
        name, facts = entry["name"], shown.get("model_info") or {}
        proxied = entry.get("remote_host") or shown.get("remote_host") or ""
        if not proxied and name.endswith((":cloud", "-cloud")):
            proxied = "ollama.com"
        rendered_in_code = re.search(r"^RENDERER ", text_in(shown, "modelfile"), re.M)
        able = set(shown.get("capabilities") or entry.get("capabilities") or ["completion"])
        # Ollama tells the harmony format, in which thinking has levels and no off, by the same architectures.
        if "ThinkLevel" in text_in(shown, "template") or facts.get("general.architecture") in ("gptoss", "gpt-oss"):
            able.add("levels")
        return ModelInfo(
            id=self._prefix + name,
            name=name,
            digest=text_in(entry, "digest"),
            window=count_in(facts, f"{facts.get('general.architecture')}.context_length") or UNKNOWN_WINDOW,
            capabilities=frozenset(able),
            parameters=count_in(facts, "general.parameter_count"),
            size=count_in(entry, "size"),
            quantization=text_in(entry.get("details") or {}, "quantization_level"),
            template="" if rendered_in_code else text_in(shown, "template"),
            remote_host=httpx.URL(proxied).host or proxied or self.http.remote_host,
        )

    def can_prefill(self, request: Request) -> bool:
        """A prefill needs the prompt as text, which a cloud model does not give and images are no part of."""
        return self._runs(request.model) and not (request.images or "levels" in request.model.capabilities)

    def _runs(self, model: ModelInfo) -> bool:
        return model.remote_host == self.http.remote_host

    def body(self, request: Request) -> Json:
        sampling = {"temperature": request.temperature, "top_p": request.top_p, **request.options}
        body: Json = {
            "model": request.model.name,
            "messages": [{key: one for key, one in sent.items() if key != "opaque"} for sent in request.messages],
            "options": {"num_ctx": request.context, "num_predict": request.max_tokens, **sampling},
            # Left on, these two drop the start of a long prompt in silence.
            "truncate": False,
            "shift": False,
            "keep_alive": KEEP_ALIVE,
        }
        if request.prefill:
            body["messages"].append({"role": "assistant", "content": request.prefill})
        if request.tools:
            body["tools"] = request.tools
        if request.format:
            body["format"] = request.format
        if {"thinking", "levels"} <= request.model.capabilities:
            body["think"] = "medium" if request.think else "low"
            body["options"]["num_predict"] += 0 if request.think or request.max_tokens == 1 else LOW_THINKING_TOKENS
        elif "thinking" in request.model.capabilities:
            body["think"] = request.think
        if request.logprobs:
            body |= {"logprobs": True, "top_logprobs": request.logprobs}
        return body

    def stream(self, request: Request) -> AsyncGenerator[Chunk]:
        return self.http.answer(request, self._chunks(request))

    async def _chunks(self, request: Request) -> AsyncGenerator[Chunk]:
        async with aclosing(self.http.lines(*await self._route(request))) as lines:
            async for line in lines:
                with self.http.translated():
                    chunk = _chunk(self.http.parse(line))
                yield chunk

    async def _route(self, request: Request) -> tuple[str, Json]:
        body = self.body(request)
        if request.prefill is None and not await self._loses_format(request):
            return "api/chat", body
        # The same prompt, sent raw, keeps both the grammar and the cached prefix.
        kept = {name: value for name, value in body.items() if name not in ("messages", "tools")}
        if "think" in kept:
            kept["think"] = False  # left out, it would be on
        prompt = await with_prefill(request, self._rendering)
        return "api/generate", kept | {"prompt": prompt, "raw": True, "images": request.images}

    async def _loses_format(self, request: Request) -> bool:
        model = request.model
        parsed_in_code = not model.template and self._runs(model)
        is_told_not_to_think = self.body(request).get("think") is False
        return bool(request.format and parsed_in_code and is_told_not_to_think) and await self.version() < FORMAT_MENDED

    async def render(self, request: Request) -> str:
        if request.model.remote_host:
            raise ServerError("Rendering would send the prompt off this machine, so only the messages are shown.")
        return await with_prefill(request, self._rendering)

    async def _rendering(self, request: Request) -> str:
        # An Ollama too old to know the flag answers instead; one token keeps that short.
        body = self.body(replace(request, max_tokens=1, format=None, logprobs=0))
        key = hash(json.dumps([request.model.digest, body | {"options": None}]))
        if key not in self._renderings:
            answer = await self.http.json("api/chat", body | {"stream": False, "_debug_render_only": True}, slow=True)
            rendered = (answer.get("_debug_info") or {}).get("rendered_template")
            if rendered is None:
                raise ServerError("This Ollama cannot render a prompt; upgrade it.")
            self._renderings = dict([*self._renderings.items(), (key, str(rendered))][-RENDERINGS_KEPT:])
        return self._renderings[key]

    async def read(self, request: Request, text: str) -> None:
        """Puts the start of a rendered prompt in the server's cache."""
        body = self.body(replace(request, max_tokens=1))
        kept = {name: body[name] for name in ("model", "options", "truncate", "shift", "keep_alive")}
        await self.http.json("api/generate", kept | {"prompt": text, "raw": True, "stream": False}, slow=True)

    async def embed(self, model: ModelInfo, texts: list[str]) -> list[list[float]]:
        answer = await self._ask(self._client.embed(model.name, texts, keep_alive=KEEP_ALIVE), SLOW_SECONDS)
        return [list(vector) for vector in answer.embeddings]

    async def loaded(self) -> dict[str, int]:
        """Returns the name and the context size of each model that is in memory."""
        return {one.name or "": one.context_length or 0 for one in (await self._ask(self._client.ps())).models}

    async def load(self, name: str) -> None:
        await self._ask(self._client.generate(name), SLOW_SECONDS)

    async def unload(self, name: str) -> None:
        await self._ask(self._client.generate(name, keep_alive=0))

    async def delete(self, name: str) -> None:
        await self._ask(self._client.delete(name))

    async def upload(self, path: Path, on_sent: Callable[[int], None]) -> str:
        """Returns the digest by which `create` names the file. The package's own upload tells no progress."""

        async def contents() -> AsyncIterator[bytes]:
            with path.open("rb") as file:
                while data := await asyncio.to_thread(file.read, 1 << 22):
                    on_sent(len(data))
                    yield data

        digest = f"sha256:{await asyncio.to_thread(file_digest, path)}"
        await self.http.upload(f"api/blobs/{digest}", contents(), path.stat().st_size)
        return digest

    def pull(self, name: str) -> AsyncGenerator["ollama.ProgressResponse"]:
        return self._progress(self._client.pull(name, stream=True))

    def create(
        self, name: str, files: dict[str, str], quantize: str | None
    ) -> AsyncGenerator["ollama.ProgressResponse"]:
        return self._progress(self._client.create(name, quantize, files=files, stream=True))

    async def _progress(self, started: Awaitable[AsyncIterator[Any]]) -> AsyncGenerator["ollama.ProgressResponse"]:
        from ollama import ResponseError

        status = None
        try:
            with self.http.translated():
                async for update in await started:
                    status = update.status
                    yield update
        except ResponseError as error:
            raise Refused(
                f"Ollama failed ({shorten(str(error.error), 300)}); start again.", str(error.error)
            ) from error
        if status != "success":
            raise ServerError("Ollama stopped before it had finished; start again to resume.")

    async def close(self) -> None:
        await self.http.close()
        if "_client" in vars(self):
            await self._client.close()  # type: ignore[no-untyped-call]


def _chunk(data: Json) -> Chunk:
    message = data.get("message") or {}
    functions = [call["function"] for call in message.get("tool_calls") or []]
    return Chunk(
        text=text_in(message, "content") or text_in(data, "response"),
        thinking=text_in(message, "thinking"),
        calls=[{"name": text_in(one, "name"), "arguments": _arguments(one.get("arguments"))} for one in functions],
        logprobs=data.get("logprobs") or [],
        ending=_ending(data) if data.get("done") else None,
    )


def _arguments(given: Any) -> Json:
    """Other servers with Ollama's API send them as text, as OpenAI's does."""
    return dict(json.loads(given) if given and isinstance(given, str) else given or {})


def _ending(data: Json) -> Ending:
    return Ending(
        cut=data.get("done_reason") == "length",
        prompt_tokens=count_in(data, "prompt_eval_count"),
        reply_tokens=count_in(data, "eval_count"),
        load_seconds=count_in(data, "load_duration") / 1e9,
        read_seconds=count_in(data, "prompt_eval_duration") / 1e9,
        write_seconds=count_in(data, "eval_duration") / 1e9,
    )
