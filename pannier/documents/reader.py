"""The model that will read a chat's files, as this package needs it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from pannier.prompts.tokens import Counter
from pannier.search.excerpts import Selection
from pannier.servers.base import Chunk, ModelInfo, WireMessage

# Sends messages for a purpose that Inspect shows, with changes to the fields of the Request.
Ask = Callable[[list[WireMessage], str, dict[str, Any]], Awaitable[Chunk]]


async def _no_answer(messages: list[WireMessage], purpose: str, changes: dict[str, Any]) -> Chunk:
    return Chunk()


@dataclass(frozen=True)
class Reader:
    """Without its callbacks, it serves for a draft, of which the model is asked nothing."""

    model: ModelInfo
    counter: Counter
    window: int
    selection: Selection = field(default_factory=Selection)  # what it has read ahead of the question
    ask_in_chat: Ask = _no_answer  # after the chat's own prompt, so that the server keeps what it has read
    ask_alone: Ask = _no_answer
    progress: Callable[[str], None] = lambda text: None
    notice: Callable[[str], None] = lambda text: None
