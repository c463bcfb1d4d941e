"""The record of each request, for Inspect."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pannier.messages import Message
from pannier.servers.base import Chunk, Request

if TYPE_CHECKING:
    from pannier.chat.dialogue import Dialogue


@dataclass(frozen=True)
class Exchange:
    purpose: str
    request: Request
    sources: dict[str, int]
    answer: Chunk  # has no ending if the request failed or was stopped
    seconds: float


def record(dialogue: Dialogue, reply: Message, exchange: Exchange) -> None:
    """Stores one request of a turn."""
