"""The record of a request to a model server."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel


@dataclass(frozen=True)
class Ending:
    """The server's account of a finished request. Times are 0 where it gives none."""

    cut: bool = False  # by max_tokens or by the window
    prompt_tokens: int = 0
    reply_tokens: int = 0
    load_seconds: float = 0
    read_seconds: float = 0
    write_seconds: float = 0


class Sent(BaseModel):
    """A stored request and what came back."""

    purpose: str
    url: str
    model: str
    context: int
    sources: dict[str, int]
    seconds: float
    ending: Ending | None  # None if the request failed or was stopped
    text: str
    thinking: str
    calls: list[dict[str, Any]]
    body: dict[str, Any] = {}
    examples: int = 0  # how many messages after the system's are examples of tool use, and no part of the chat
