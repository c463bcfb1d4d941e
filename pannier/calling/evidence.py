"""The texts that a call's values may come from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pannier.calling.words import identifiers, pieces, stems
from pannier.core.messages import asked_text

if TYPE_CHECKING:
    from pannier.chat.turn import Turn


class Source:
    def __init__(self, *texts: str) -> None:
        text = "\n".join(texts)
        self.identifiers = set(identifiers(text))
        self.stems = stems(text)
        self._tokens = text.split()
        self.has_name = any(token.istitle() and len(token) > 1 for token in self._tokens[1:])
        # Without its commas, 1,000 is also 1000.
        self._pieces = {*pieces(text), *pieces(text.replace(",", ""))}
        self._words = set(pieces(" ".join(word for word in text.split() if not any(map(str.isdigit, word)))))

    def share(self, value: Any) -> float:
        """Returns how much of a value stands in the text, from 0 to 1."""
        parts = [piece for leaf in leaves(value) for piece in pieces(leaf)]
        found = sum(piece in self._pieces or bool(stems(piece) & self.stems) for piece in parts)
        return found / len(parts) if parts else 0

    def holds(self, value: Any) -> bool:
        return self.share(value) == 1

    @cached_property
    def beside(self) -> dict[str, set[str]]:
        """The stems of the words just before and after each code or number."""
        found: dict[str, set[str]] = {}
        for place, token in enumerate(self._tokens):
            for span in identifiers(token):
                found.setdefault(span, set()).update(*map(stems, self._tokens[max(place - 1, 0) : place + 2]))
        return found

    def only_begins_code(self, word: str) -> bool:
        """Says whether a word stands in the text only as the start of a code, as AB does in AB-12."""
        return not set(pieces(word)) <= self._words and any(span.startswith(f"{word}-") for span in self.identifiers)

    def only_ends_code(self, number: int) -> bool:
        """Says whether a number stands in the text only after letters, as 12 does in AB-12."""
        spans = [span for span in self.identifiers if str(number) in pieces(span)]
        return bool(spans) and all(span[0].isalpha() for span in spans)


@dataclass(frozen=True)
class Evidence:
    question: Source
    results: Source  # of this turn
    earlier_results: Source
    earlier_arguments: Source
    everything: Source  # all that the model has read, but for Pannier's own instructions

    @classmethod
    def of(cls, turn: Turn) -> Evidence:
        past = turn.dialogue.past
        results = [call.result for call in turn.reply.calls if call.status == "ok"]
        earlier = [call.result for _, reply in past.turns for call in reply.calls]
        said = [turn.dialogue.settings.system, past.pinned_text, past.summary_text]
        for question, reply in [*past.turns, (turn.question, turn.reply)]:
            said += [asked_text(question, reply), reply.text]
        given = [leaf for _, reply in past.turns for call in reply.calls for leaf in leaves(call.arguments)]
        everything = Source(*said, *earlier, *results)
        return cls(Source(turn.question.text), Source(*results), Source(*earlier), Source(*given), everything)


def leaves(value: Any) -> Iterator[str]:
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif value is not None:
        yield str(value).removesuffix(".0") if isinstance(value, float) else str(value)
