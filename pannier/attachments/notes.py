"""What the model gets of a chat's attachments."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pannier.messages import Message, asked_text
from pannier.servers.base import WireMessage

if TYPE_CHECKING:
    from pannier.chat.dialogue import Dialogue
    from pannier.chat.turn import Turn


async def add_attachment_notes(turn: Turn) -> None:
    """Adds to the reply's notes what the question needs of the attached files."""


def question_message(dialogue: Dialogue, question: Message, reply: Message) -> WireMessage:
    """Returns a question as the model gets it, with its notes and images."""
    return {"role": "user", "content": asked_text(question, reply)}
