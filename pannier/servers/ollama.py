"""Ollama's own API. The `ollama` client drops `truncate`, nested schemas and `remote_host`, so this posts directly."""

import asyncio
import os
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import httpx

from pannier.core.errors import PannierError, ServerError
from pannier.core.requests import Ending
from pannier.servers.base import Chunk, Json, ModelInfo, Request
from pannier.servers.http import Connection
from pannier.servers.ollama_client import connect
from pannier.servers.queue import Queue

if TYPE_CHECKING:
    import ollama

# Ollama's five minutes would unload the model, and lose the cached prompt, over a coffee.
KEEP_ALIVE = "30m"
UNKNOWN_WINDOW = 4096
# Before this version, a model with a built-in parser ignores `format` in a chat when it is told not to think.
FORMAT_MENDED = (0, 31, 2)


def url_from_host(host: str) -> str:
    """Reads a value of OLLAMA_HOST as Ollama does."""
    host = host.strip().strip("\"'")
    has_scheme = "://" in host
    address, slash, path = host.partition("/")
    if not has_scheme:
        address = f"127.0.0.1{address}" if address[:1] in ("", ":") else address
        port = "" if re.search(r":\d+$", address) else ":11434"
    try:
        url = httpx.URL(host if has_scheme else f"http://{address}{port}{slash}{path}")
    except httpx.InvalidURL as error:
        raise PannierError(f"{host} is not a server's address; write it like 127.0.0.1:11434.") from error
    # The variable doubles as the address to listen on.
    loopback = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(url.host, url.host)
    return str(url.copy_with(host=loopback)).rstrip("/")


class Ollama:
    def __init__(self, url: str, prefix: str = "", key: str = "", name: str = "") -> None:
        """`prefix` goes before this server's model names to make their ids. An added server has a `name`."""
        self.url, self.chat_url, self._prefix = url, f"{url}/api/chat", prefix
        parallel = os.environ.get("OLLAMA_NUM_PARALLEL", "")
        self.queue = Queue(max(1, int(parallel)) if parallel.isdecimal() else 1)
        remedy = "choose another model" if name else "run `pannier setup`"
        self.http = Connection(url, name or "Ollama", f"start it with `ollama serve`, or {remedy}", key)
        self._known: dict[tuple[str, str, str], ModelInfo] = {}
        self._version: tuple[int, ...] | None = None

    @cached_property
    def _client(self) -> "ollama.AsyncClient":
        return connect(self.http)

    async def models(self) -> list[ModelInfo]:
        listing = await self.http.json("api/tags")
        if not (isinstance(listing, dict) and "models" in listing):
            raise ServerError(f"What answers at {self.url} is not Ollama; check the address.")
        return list(await asyncio.gather(*map(self._describe, listing["models"] or [])))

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
        rendered_in_code = re.search(r"^RENDERER ", shown.get("modelfile", ""), re.M)
        return ModelInfo(
            id=self._prefix + name,
            name=name,
            digest=entry.get("digest", ""),
            window=facts.get(f"{facts.get('general.architecture')}.context_length") or UNKNOWN_WINDOW,
            capabilities=frozenset(shown.get("capabilities") or ["completion"]),
            parameters=facts.get("general.parameter_count") or 0,
            size=entry.get("size", 0),
            quantization=(entry.get("details") or {}).get("quantization_level", ""),
            template="" if rendered_in_code else shown.get("template", ""),
            remote_host=httpx.URL(proxied).host or proxied or self.http.remote_host,
        )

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
        if request.tools:
            body["tools"] = request.tools
        if request.format:
            body["format"] = request.format
        if "thinking" in request.model.capabilities:
            body["think"] = request.think
        if request.logprobs:
            body |= {"logprobs": True, "top_logprobs": request.logprobs}
        return body

    async def stream(self, request: Request) -> AsyncGenerator[Chunk]:
        finished = False
        async with aclosing(self.http.lines(*await self._route(request))) as lines:
            async for line in lines:
                chunk = _chunk(self.http.parse(line))
                finished = finished or chunk.ending is not None
                yield chunk
        if not finished:
            raise self.http.unfinished()

    async def _route(self, request: Request) -> tuple[str, Json]:
        body = self.body(request)
        if not await self._loses_format(request):
            return "api/chat", body
        # The same prompt, sent raw, keeps both the grammar and the cached prefix.
        images = [image for message in request.messages for image in message.get("images", [])]
        kept = {name: value for name, value in body.items() if name not in ("messages", "tools")}
        return "api/generate", kept | {"prompt": await self._render(request), "raw": True, "images": images}

    async def _loses_format(self, request: Request) -> bool:
        model = request.model
        parsed_in_code = not model.template and model.remote_host == self.http.remote_host
        if not (request.format and parsed_in_code and "thinking" in model.capabilities) or request.think:
            return False
        if self._version is None:
            version = (await self.http.json("api/version")).get("version", "")
            self._version = tuple(map(int, re.findall(r"\d+", version)[:3]))
        return self._version < FORMAT_MENDED

    async def render(self, request: Request) -> str:
        if request.model.remote_host:
            raise ServerError("Rendering would send the prompt off this machine, so only the messages are shown.")
        return await self._render(request)

    async def _render(self, request: Request) -> str:
        # An Ollama too old to know the flag answers instead; one token keeps that short.
        body = self.body(replace(request, max_tokens=1)) | {"stream": False, "_debug_render_only": True}
        answer = await self.http.json("api/chat", body, slow=True)
        rendered = (answer.get("_debug_info") or {}).get("rendered_template")
        if rendered is None:
            raise ServerError("This Ollama cannot render a prompt; upgrade it to see one.")
        return str(rendered)

    async def read(self, request: Request, text: str) -> None:
        """Puts the start of a rendered prompt in the server's cache."""
        body = self.body(replace(request, max_tokens=1))
        kept = {name: body[name] for name in ("model", "options", "truncate", "shift", "keep_alive")}
        await self.http.json("api/generate", kept | {"prompt": text, "raw": True, "stream": False}, slow=True)

    async def embed(self, model: ModelInfo, texts: list[str]) -> list[list[float]]:
        with self.http.translated():
            answer = await self._client.embed(model.name, texts, keep_alive=KEEP_ALIVE)
        return [list(vector) for vector in answer.embeddings]

    async def loaded(self) -> set[str]:
        """Returns the names of the models that are in memory."""
        return {entry["name"] for entry in (await self.http.json("api/ps")).get("models") or []}

    async def unload(self, name: str) -> None:
        await self.http.json("api/generate", {"model": name, "keep_alive": 0, "stream": False})

    async def delete(self, name: str) -> None:
        await self.http.send("DELETE", "api/delete", json={"model": name})

    async def progress(self, path: str, body: Json) -> AsyncGenerator[Json]:
        """Yields the updates of a pull or an import, one with an error included."""
        update: Json = {}
        async with aclosing(self.http.lines(path, body)) as lines:
            async for line in lines:
                yield (update := self.http.decode(line))
        if update.get("status") != "success":
            raise ServerError("Ollama stopped before it had finished; start again to resume.")

    async def close(self) -> None:
        await self.http.close()
        if "_client" in vars(self):
            await self._client.close()  # type: ignore[no-untyped-call]


def _chunk(data: Json) -> Chunk:
    message = data.get("message") or {}
    return Chunk(
        text=message.get("content") or data.get("response") or "",
        thinking=message.get("thinking") or "",
        calls=[call["function"] for call in message.get("tool_calls") or []],
        logprobs=data.get("logprobs") or [],
        ending=_ending(data) if data.get("done") else None,
    )


def _ending(data: Json) -> Ending:
    return Ending(
        cut=data.get("done_reason") == "length",
        prompt_tokens=data.get("prompt_eval_count", 0),
        reply_tokens=data.get("eval_count", 0),
        load_seconds=data.get("load_duration", 0) / 1e9,
        read_seconds=data.get("prompt_eval_duration", 0) / 1e9,
        write_seconds=data.get("eval_duration", 0) / 1e9,
    )
