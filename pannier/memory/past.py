"""What a prompt holds of the earlier chat."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pannier.messages import Message

if TYPE_CHECKING:
    from pannier.chat.dialogue import Dialogue


@dataclass(frozen=True)
class Past:
    turns: list[tuple[Message, Message]]


def load_past(dialogue: Dialogue) -> Past:
    messages = dialogue.user.store.messages.branch(dialogue.last_id)
    return Past([turn for turn in zip(messages[::2], messages[1::2], strict=True) if not turn[1].is_blank])
