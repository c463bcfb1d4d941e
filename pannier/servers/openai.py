"""Any server with OpenAI's chat API: vLLM, llama.cpp, LiteLLM, Ollama's /v1, a cloud service."""

import re
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

import httpx

from pannier.core.errors import ServerDown, ServerError
from pannier.servers.base import Chunk, Json, ModelInfo, Request
from pannier.servers.http import Connection
from pannier.servers.ollama import UNKNOWN_WINDOW, Ollama
from pannier.servers.openai_wire import Answer, chat_body
from pannier.servers.queue import Queue

# These servers batch requests or queue them themselves.
SLOTS = 4
# They run their models themselves. Any other may be a gateway, and pass a prompt on from this machine.
_ENGINES = ("llamacpp", "vllm")
_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length", "max_input_tokens")
_NOT_FOR_CHAT = re.compile(r"rerank|whisper|\btts\b|dall-e|moderation", re.I)


class OpenAICompatible:
    def __init__(self, url: str, prefix: str, key: str, name: str) -> None:
        self.url, self.chat_url, self._prefix = url, f"{url}/chat/completions", prefix
        self.queue = Queue(SLOTS)
        self.http = Connection(url, name, "check that it runs, or choose another model", key)
        self._root = url.removesuffix("/v1")
        self._ollama = Ollama(self._root, prefix, key, name)
        self._is_ollama: bool | None = None
        self._loaded_windows: dict[str, int] = {}
        self._refuses_logprobs: set[str] = set()

    async def models(self) -> list[ModelInfo]:
        """A window of 0 means that the server does not tell it."""
        if self._is_ollama:
            return await self._ollama_models()
        listing = await self.http.json("models")
        entries = (listing.get("data", listing) or []) if isinstance(listing, dict) else listing
        if not (isinstance(entries, list) and all(isinstance(one, dict) and "id" in one for one in entries)):
            raise ServerError(f"{self.http.name} did not answer with a list of models; check its address, {self.url}.")
        owners = {entry.get("owned_by") for entry in entries}
        if self._is_ollama is None and "library" in owners:
            self._is_ollama = "version" in await self._optional("api/version")
            return await self.models()
        properties = await self._optional("props") if "llamacpp" in owners else {}
        return [self._model_info(entry, properties) for entry in entries]

    async def _optional(self, path: str) -> Json:
        """Asks for what one kind of server offers outside OpenAI's API."""
        try:
            return dict(await self.http.json(f"{self._root}/{path}"))
        except ServerDown:
            raise
        except ServerError:
            return {}

    def _model_info(self, entry: Json, properties: Json) -> ModelInfo:
        name, meta, owner = str(entry["id"]), entry.get("meta") or {}, entry.get("owned_by")
        told = [(properties.get("default_generation_settings") or {}).get("n_ctx"), *map(entry.get, _WINDOW_FIELDS)]
        passed_on = "" if owner in _ENGINES else httpx.URL(self.url).netloc.decode()
        return ModelInfo(
            id=self._prefix + name,
            name=name,
            digest=f"{owner if owner in _ENGINES else 'openai'}:{self.url}:{name}",
            window=next((window for window in told if isinstance(window, int) and window > 0), 0),
            capabilities=_capabilities(entry, properties),
            parameters=meta.get("n_params") or 0,
            size=meta.get("size") or 0,
            remote_host=self.http.remote_host or passed_on,
        )

    async def _ollama_models(self) -> list[ModelInfo]:
        """Ollama's /v1 takes no window and cuts in silence, so assume its smallest until a reply shows the real one."""
        return [
            replace(
                model,
                digest=f"ollama:{model.digest}",
                window=self._loaded_windows.get(model.name) or min(model.window, UNKNOWN_WINDOW),
            )
            for model in await self._ollama.models()
        ]

    def body(self, request: Request) -> Json:
        if request.model.name in self._refuses_logprobs:
            request = replace(request, logprobs=0)
        return chat_body(request, _software(request.model), httpx.URL(self.url).host)

    async def stream(self, request: Request) -> AsyncGenerator[Chunk]:
        answer = Answer(time.monotonic())
        async with aclosing(self._lines(request)) as lines:
            async for line in lines:
                field, _, data = line.strip().partition(b":")
                if field == b"error":  # how older versions of llama.cpp report one
                    self.http.parse(b'{"error":' + data + b"}")
                if field == b"data" and data.strip() != b"[DONE]":
                    yield answer.read(self.http.parse(data))
        if not answer.finish_reason:
            raise self.http.unfinished()
        if answer.finish_reason == "content_filter":
            raise ServerError(f"{self.http.name} withheld the reply by its content filter; put it another way.")
        last = answer.last()
        if _software(request.model) == "ollama" and request.model.name not in self._loaded_windows:
            loaded = (await self._optional("api/ps")).get("models") or []
            windows = {entry["name"]: entry.get("context_length", 0) for entry in loaded}
            self._loaded_windows[request.model.name] = windows.get(request.model.name, 0)
        yield last

    async def _lines(self, request: Request) -> AsyncGenerator[bytes]:
        """Guided mode asks for probabilities but can do without, and some services refuse a request for them."""
        while True:
            body = self.body(request)
            try:
                async with aclosing(self.http.lines("chat/completions", body)) as lines:
                    async for line in lines:
                        yield line
                return
            except ServerError as error:
                if not ("logprobs" in body and "logprobs" in str(error)):
                    raise
                self._refuses_logprobs.add(request.model.name)

    async def render(self, request: Request) -> str:
        if request.model.remote_host or _software(request.model) != "llamacpp":
            raise ServerError(f"{self.http.name} is not asked to render prompts, so only the messages are shown.")
        return str((await self.http.json(f"{self._root}/apply-template", self.body(request)))["prompt"])

    async def embed(self, model: ModelInfo, texts: list[str]) -> list[list[float]]:
        answer = await self.http.json("embeddings", {"model": model.name, "input": texts}, slow=True)
        with self.http.translated():
            return [entry["embedding"] for entry in sorted(answer["data"], key=lambda entry: entry.get("index", 0))]

    async def close(self) -> None:
        await self.http.close()
        await self._ollama.close()


def _software(model: ModelInfo) -> str:
    """Returns ollama, llamacpp, vllm or openai. The digest holds it, as a model may come from a stored list."""
    return model.digest.partition(":")[0]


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
