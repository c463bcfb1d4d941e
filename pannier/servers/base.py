"""What the engine asks of a model server, and what it gets back."""

from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, Protocol, TypedDict

from pannier.core.requests import Ending
from pannier.core.text import storable
from pannier.servers.queue import Queue

Json = dict[str, Any]


class WireMessage(TypedDict):
    """A prompt message in Ollama's shape. Other servers translate it."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    thinking: NotRequired[str]
    images: NotRequired[list[str]]  # base64
    tool_calls: NotRequired[list[Json]]  # {"id", "function": {"name", "arguments"}}
    tool_name: NotRequired[str]
    tool_call_id: NotRequired[str]
    opaque: NotRequired[Json]  # that of the answer which made these calls


@dataclass(frozen=True)
class ModelInfo:
    id: str  # what Settings.model holds; unique among all servers
    name: str  # what its own server calls it
    digest: str
    window: int
    capabilities: frozenset[str]  # completion, tools, thinking, vision, embedding; levels if its thinking has no off
    parameters: int = 0  # 0 if unknown
    size: int = 0
    quantization: str = ""
    template: str = ""  # empty if the server hides it or renders prompts in code
    remote_host: str = ""  # where a prompt goes if it leaves this machine

    @property
    def label(self) -> str:
        return self.id.removesuffix(":latest")


@dataclass(frozen=True)
class Request:
    model: ModelInfo
    messages: list[WireMessage]
    context: int
    max_tokens: int
    temperature: float
    top_p: float
    tools: list[Json] = field(default_factory=list)
    format: Json | None = None
    think: bool = False
    logprobs: int = 0  # how many alternatives to report for each token
    options: Json = field(default_factory=dict)  # further sampling options by Ollama's names, such as stop
    prefill: str | None = None  # the reply begins with this, without thinking; only what follows is streamed

    @property
    def images(self) -> list[str]:
        return [image for message in self.messages for image in message.get("images", [])]


@dataclass
class Chunk:
    """A piece of a streamed answer or, once all are added up, the whole of it."""

    text: str = ""
    thinking: str = ""
    calls: list[Json] = field(default_factory=list)  # {"name", "arguments"}
    logprobs: list[Json] = field(default_factory=list)  # {"token", "logprob", "top_logprobs": [{"token", "logprob"}]}
    ending: Ending | None = None
    notices: list[str] = field(default_factory=list)  # for the user: how the request was changed to suit the server
    opaque: Json = field(default_factory=dict)  # what the service wants back with these calls, such as a signature

    def add(self, piece: "Chunk") -> None:
        self.text += piece.text
        self.thinking += piece.thinking
        self.calls += piece.calls
        self.logprobs += piece.logprobs
        self.ending = piece.ending or self.ending
        self.notices += piece.notices
        self.opaque |= piece.opaque

    @property
    def cut(self) -> bool:
        return self.ending is not None and self.ending.cut


def text_in(data: Json, name: str) -> str:
    return storable(data.get(name) or "")


def count_in(data: Json, name: str) -> int:
    """A reply is worth keeping though a figure about it is missing, null or no number."""
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        return max(0, int(data[name]))
    return 0


class Server(Protocol):
    url: str
    chat_url: str
    queue: Queue

    async def models(self) -> list[ModelInfo]:
        """Lists every model, embedding models included."""

    def can_prefill(self, request: Request) -> bool: ...

    def body(self, request: Request) -> Json:
        """Returns the JSON that `stream` posts to `chat_url`."""

    def stream(self, request: Request) -> AsyncGenerator[Chunk]:
        """Yields an answer. Its last chunk has an ending; otherwise this raises ServerError or PromptTooLong."""

    async def render(self, request: Request) -> str:
        """Returns the prompt as the model would read it, or raises ServerError with the reason why it cannot."""

    async def embed(self, model: ModelInfo, texts: list[str]) -> list[list[float]]:
        """Returns a vector for each text, in order. Ollama reads only as much of a text as fits the model's window."""

    async def close(self) -> None: ...
