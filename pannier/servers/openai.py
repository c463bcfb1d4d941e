"""Any server with OpenAI's chat API: vLLM, llama.cpp, LiteLLM, a cloud service."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any

import httpx

from pannier.core.errors import Refused, ServerError
from pannier.servers import adapting
from pannier.servers.base import Chunk, Json, ModelInfo, Request, count_in
from pannier.servers.http import Connection, Key
from pannier.servers.openai_wire import Answer, chat_body, software
from pannier.servers.prefill import with_prefill
from pannier.servers.queue import Queue
from pannier.store.preferences import Preferences

# These servers batch requests or queue them themselves.
SLOTS = 4
# They run their models themselves. Any other may be a gateway, and pass a prompt on from this machine.
_ENGINES = ("llamacpp", "vllm")
_SOFTWARE = {"llamacpp": "llamacpp", "vllm": "vllm", "library": "ollama"}  # by whom it names as its models' owner
_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length", "max_input_tokens")
_ONLY_FOR_CHAT = ("messages", "tools", "tool_choice", "response_format", "logprobs", "top_logprobs")
_NOT_FOR_CHAT = re.compile(r"rerank|whisper|\btts\b|dall-e|moderation", re.I)


class OpenAICompatible:
    def __init__(self, url: str, prefix: str, key: Key, name: str, preferences: Preferences) -> None:
        self.url, self.chat_url, self._prefix = url, f"{url}/chat/completions", prefix
        self.queue = Queue(SLOTS)
        self.http = Connection(url, name, "check that it runs, or choose another model", key)
        self._root = url.removesuffix("/v1")
        self._preferences = preferences
        self._said: set[tuple[str, str, str]] = set()

    async def models(self) -> list[ModelInfo]:
        """A window of 0 means that the server does not tell it."""
        listing = await self._listing()
        entries = (listing.get("data", listing) or []) if isinstance(listing, dict) else listing
        if not (isinstance(entries, list) and all(isinstance(one, dict) and "id" in one for one in entries)):
            raise ServerError(f"{self.http.name} did not answer with a list of models; check its address, {self.url}.")
        owners = {entry.get("owned_by") for entry in entries}
        properties = await self._llama_cpp_properties() if "llamacpp" in owners else {}
        with self.http.translated():
            return list({entry["id"]: self._model_info(entry, properties) for entry in entries}.values())

    async def _listing(self) -> Any:
        try:
            return await self.http.json("models")
        except Refused as refusal:
            # Anthropic lists its models by its own rules, twenty at a time, though it chats by OpenAI's.
            headers = {"anthropic-version": "2023-06-01", "x-api-key": self.http.key()}
            with suppress(Refused):
                listing = await self.http.json("models", headers=headers)
                has_more = isinstance(listing, dict) and listing.get("has_more")
                return await self.http.json("models?limit=1000", headers=headers) if has_more else listing
            raise refusal

    async def _llama_cpp_properties(self) -> Json:
        with suppress(ServerError):
            return dict(await self.http.json(f"{self._root}/props"))
        return {}

    def _model_info(self, entry: Json, properties: Json) -> ModelInfo:
        name, meta, owner = str(entry["id"]), entry.get("meta") or {}, entry.get("owned_by")
        told = [(properties.get("default_generation_settings") or {}).get("n_ctx"), *map(entry.get, _WINDOW_FIELDS)]
        passed_on = "" if owner in _ENGINES else httpx.URL(self.url).netloc.decode()
        return ModelInfo(
            id=self._prefix + name,
            name=name,
            digest=f"{_SOFTWARE.get(str(owner), 'openai')}:{self.url}:{name}",
            window=next((window for window in told if isinstance(window, int) and window > 0), 0),
            capabilities=_capabilities(entry, properties),
            parameters=count_in(meta, "n_params"),
            size=count_in(meta, "size"),
            remote_host=self.http.remote_host or passed_on,
        )

    def can_prefill(self, request: Request) -> bool:
        return software(request.model) == "llamacpp" and not (request.model.remote_host or request.images)

    def body(self, request: Request) -> Json:
        return adapting.adapted(chat_body(request), adapting.learned(self._preferences, request.model))

    def stream(self, request: Request) -> AsyncGenerator[Chunk]:
        return self.http.answer(request, self._chunks(request))

    async def _chunks(self, request: Request) -> AsyncGenerator[Chunk]:
        answer = Answer(request)
        event, events = await self._accept(request)
        async with aclosing(events):
            yield Chunk(notices=self._notices(request))
            while event is not None:
                with self.http.translated():
                    chunk = answer.read(event)
                if chunk:
                    yield chunk
                event = await anext(events, None)
        if answer.finish_reason == "content_filter":
            raise ServerError(f"{self.http.name} withheld the reply by its content filter; put it another way.")
        if answer.finish_reason:
            yield answer.last()

    async def _events(self, path: str, body: Json) -> AsyncGenerator[Json]:
        async with aclosing(self.http.lines(path, body)) as lines:
            async for line in lines:
                field, _, data = (part.strip() for part in line.partition(b":"))
                if data == b"[DONE]":
                    return
                if field == b"error":  # how older versions of llama.cpp report one
                    self.http.parse(b'{"error":' + data + b"}")
                if field == b"data" and data[:1] == b"{":
                    yield self.http.parse(data)

    async def _accept(self, request: Request) -> tuple[Json | None, AsyncGenerator[Json]]:
        """Sends the request, adapted until the server takes it. Returns the answer's first event and the others."""
        known = adapting.learned(self._preferences, request.model)
        names = list(known)
        while True:
            body = adapting.adapted(chat_body(request), names)
            events = self._events(*await self._route(request, body))
            try:
                first = await anext(events, None)
            except Refused as refusal:
                name = adapting.next_to_try(body, refusal.reason)
                if name is None or name in names[len(known) :]:
                    raise
                names.append(name)
            else:
                if names != known:  # only now is it sure that they helped
                    adapting.remember(self._preferences, request.model, names)
                return first, events

    async def _route(self, request: Request, body: Json) -> tuple[str, Json]:
        if request.prefill is None:
            return "chat/completions", body
        # In a chat, llama.cpp refuses a prefill together with a schema.
        kept = {name: value for name, value in body.items() if name not in _ONLY_FOR_CHAT}
        given = {"prompt": await self.render(request), "logprobs": request.logprobs, "json_schema": request.format}
        return "completions", kept | {name: value for name, value in given.items() if value}

    def _notices(self, request: Request) -> list[str]:
        """Tells of each change once in a run, and again when the user gives another value that is not sent."""
        body, model, notices = chat_body(request), request.model, []
        for name in adapting.learned(self._preferences, model):
            said = model.id, name, str(body.get(name))
            if said not in self._said and adapting.adapted(body, [name]) != body:
                self._said.add(said)
                notices.append(adapting.notice(model, name))
        return notices

    async def render(self, request: Request) -> str:
        if request.model.remote_host or software(request.model) != "llamacpp":
            raise ServerError(f"{self.http.name} is not asked to render prompts, so only the messages are shown.")
        return await with_prefill(request, self._rendering)

    async def _rendering(self, request: Request) -> str:
        return str((await self.http.json(f"{self._root}/apply-template", self.body(request)))["prompt"])

    async def embed(self, model: ModelInfo, texts: list[str]) -> list[list[float]]:
        answer = await self.http.json("embeddings", {"model": model.name, "input": texts}, slow=True)
        with self.http.translated():
            return [entry["embedding"] for entry in sorted(answer["data"], key=lambda entry: entry.get("index", 0))]

    async def close(self) -> None:
        await self.http.close()


def _capabilities(entry: Json, properties: Json) -> frozenset[str]:
    if "embed" in str(entry["id"]).lower():
        return frozenset({"embedding"})
    if _NOT_FOR_CHAT.search(str(entry["id"])):
        return frozenset()
    template = properties.get("chat_template_caps") or {}
    inputs = (entry.get("architecture") or {}).get("input_modalities")
    # Few servers say what a model can do. One that is sent what it cannot take refuses with a reason.
    able = {
        "completion": True,
        "tools": template.get("supports_tools", "tools" in (entry.get("supported_parameters") or ["tools"])),
        "vision": (properties.get("modalities") or {}).get("vision", inputs is None or "image" in inputs),
        "thinking": "enable_thinking" in properties.get("chat_template", ""),
    }
    return frozenset(name for name, has in able.items() if has)
