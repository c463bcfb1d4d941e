"""The model that will read a chat's files, as this package needs it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pannier.prompts.tokens import Counter
from pannier.servers.base import Chunk, ModelInfo, WireMessage

# Sends messages for a purpose that Inspect shows, with changes to the fields of the Request.
Ask = Callable[[list[WireMessage], str, dict[str, Any]], Awaitable[Chunk]]


@dataclass(frozen=True)
class Reader:
    model: ModelInfo
    counter: Counter
    window: int
    ask_in_chat: Ask  # after the chat's own prompt, so that the server keeps what it has read
    ask_alone: Ask
    progress: Callable[[str], None]
    notice: Callable[[str], None]
