"""Ollama's own API. The `ollama` client drops `truncate`, nested schemas and `remote_host`, so this posts directly."""

import asyncio
import os
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

import httpx

from pannier.errors import PannierError, ServerError
from pannier.servers.base import Chunk, Ending, Json, ModelInfo, Request
from pannier.servers.http import Connection
from pannier.servers.queue import Queue

DEFAULT_URL = "http://127.0.0.1:11434"
# Ollama's five minutes would unload the model, and lose the cached prompt, over a coffee.
KEEP_ALIVE = "30m"
UNKNOWN_WINDOW = 4096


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
    def __init__(self, url: str, prefix: str = "", key: str = "") -> None:
        """`prefix` goes before this server's model names to make their ids."""
        self.url, self.chat_url, self._prefix = url, f"{url}/api/chat", prefix
        parallel = os.environ.get("OLLAMA_NUM_PARALLEL", "")
        self.queue = Queue(max(1, int(parallel)) if parallel.isdecimal() else 1)
        self.http = Connection(url, "Ollama", "start it with `ollama serve`, or run `pannier setup`", key)
        self._known: dict[tuple[str, str], ModelInfo] = {}

    async def models(self) -> list[ModelInfo]:
        listed = (await self.http.json("api/tags")).get("models") or []
        return list(await asyncio.gather(*map(self._describe, listed)))

    async def _describe(self, entry: Json) -> ModelInfo:
        key = entry["name"], entry.get("digest", "")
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
            "messages": request.messages,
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
        async with aclosing(self.http.lines("api/chat", self.body(request))) as lines:
            async for line in lines:
                chunk = _chunk(self.http.parse(line))
                finished = finished or chunk.ending is not None
                yield chunk
        if not finished:
            raise self.http.unfinished()

    async def render(self, request: Request) -> str:
        if request.model.remote_host:
            raise ServerError("Rendering would send the prompt off this machine, so only the messages are shown.")
        # An Ollama too old to know the flag answers instead; one token keeps that short.
        body = self.body(replace(request, max_tokens=1)) | {"stream": False, "_debug_render_only": True}
        answer = await self.http.json("api/chat", body, slow=True)
        rendered = (answer.get("_debug_info") or {}).get("rendered_template")
        if rendered is None:
            raise ServerError("This Ollama cannot render a prompt; upgrade it to see one.")
        return str(rendered)

    async def close(self) -> None:
        await self.http.close()


def _chunk(data: Json) -> Chunk:
    message = data.get("message") or {}
    return Chunk(
        text=message.get("content") or "",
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
