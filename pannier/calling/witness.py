"""Keeps an answer from the user until it shows that it rests on the turn's results."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pannier.calling.auto import is_small
from pannier.calling.words import pieces, stems

if TYPE_CHECKING:
    from pannier.chat.turn import Turn

# In characters. It is beside a terse result, such as "Not found.", that a small model makes up a better story.
SHORT_RESULTS = 300
# In words. An answer that is cut off sooner may not have come to the point yet.
PATIENCE = 25


class Witness:
    """Passes an answer on from its first word or number that only the results could have told."""

    def __init__(self, turn: Turn) -> None:
        self._held = ""
        self._turn = turn
        calls, dialogue = turn.reply.calls, turn.dialogue
        results = " ".join(call.result for call in calls)
        # A template may ask for an answer that repeats nothing, such as yes or no.
        is_doubted = is_small(dialogue.model) and len(results) <= SHORT_RESULTS and not dialogue.settings.template
        known = " ".join([turn.question.text, *(call.name for call in calls)])
        self._awaited = _terms(results) - _terms(known) if is_doubted else set()

    def write(self, text: str) -> None:
        self._held += text
        if self._held and (not self._awaited or self._awaited & _terms(self._held)):
            self._turn.write(self._held)
            self._held, self._awaited = "", set()

    @property
    def has_given_up(self) -> bool:
        return len(self._held.split()) > PATIENCE

    def settle(self, is_cut: bool) -> bool:
        """Says whether the finished answer stands. If not, none of it was shown."""
        if self._held.strip() and (self.has_given_up or not is_cut):
            return False
        self._awaited = set()
        self.write("")
        return True


def _terms(text: str) -> set[str]:
    return stems(text) | set(filter(str.isdigit, pieces(f"{text} {text.replace(',', '')}")))
