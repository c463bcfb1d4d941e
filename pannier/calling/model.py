"""The model, as this package needs it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from pannier.servers.base import Chunk, WireMessage

OnText = Callable[[str], None]
Until = Callable[[Chunk], bool]

ALTERNATIVES = 20  # for each token; the most that servers report
# A penalty on repeats works against copying a value or a result: "not found" comes out as "unavailable".
COPYING = {"repeat_penalty": 1}


class Send(Protocol):
    async def __call__(
        self, tail: list[WireMessage], purpose: str, on_text: OnText | None, until: Until | None, **changes: Any
    ) -> Chunk:
        """Sends the chat so far and then `tail`, and returns the whole answer.

        Args:
            tail: This turn's messages, starting with the question.
            purpose: A word or two that Inspect shows, such as "answer".
            on_text: Gets the text as it streams, if that may be the answer.
            until: Sees the answer so far before each piece is shown, and ends the request by returning True.
            changes: Fields of Request, such as `format` or `max_tokens`.
        """


@dataclass(frozen=True)
class Model:
    send: Send
    can_prefill: Callable[[list[WireMessage]], bool]  # whether the reply to a tail can be given its first words
    call_room: Callable[[list[WireMessage]], int]  # the tokens that a call may take after a tail
