"""When memory acts: before a turn, before each request, and while the user reads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pannier.errors import PromptTooLong
from pannier.servers.base import WireMessage

if TYPE_CHECKING:
    from pannier.chat.dialogue import Dialogue
    from pannier.chat.prompt import Prompt
    from pannier.chat.turn import Turn


async def prepare(turn: Turn) -> None:
    """Adds to the reply's notes the folded turns that bear on the question."""


async def fit(turn: Turn, tail: Sequence[WireMessage]) -> Prompt:
    """Returns a prompt that leaves room for the reply."""
    return turn.dialogue.prompt(tail)


async def refit(turn: Turn, tail: Sequence[WireMessage], refusal: PromptTooLong) -> Prompt:
    """Returns a smaller prompt after one was refused, or raises if there is none."""
    raise refusal


def room(turn: Turn) -> int:
    """Returns the tokens that this turn can still add, in notes or results, if older turns are folded."""
    return turn.dialogue.window // 2


async def while_idle(dialogue: Dialogue) -> None:
    """Compacts if that is due, and brings `dialogue.past` up to date. A new message cancels this."""
