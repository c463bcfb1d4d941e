"""The texts that a call's values may come from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pannier.search.words import is_code, normalized, stem, words


def leaves(value: Any) -> Iterator[str]:
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value).removesuffix(".0") if isinstance(value, float) else str(value)


class Text:
    def __init__(self, *texts: str) -> None:
        self.text = "\n".join(texts)
        self.codes = [word for word in dict.fromkeys(words(self.text)) if is_code(word)]
        # Without its commas, 1,000 is also 1000. A path or a date holds its parts, and "20kg" its number.
        parts = re.sub(r"[/:]|(?<=\d)(?=[^\W\d_]+\b)|\.0+\b", " ", self.text)
        self._stems = set(map(stem, words(f"{self.text} {self.text.replace(',', '')} {parts}")))

    def holds(self, value: Any) -> bool:
        """A word may have another ending, but a code or an address stands there whole or not at all."""
        wanted = [word for leaf in leaves(value) for word in words(leaf)]
        return bool(wanted) and all(self._holds_word(word) for word in wanted)

    def _holds_word(self, word: str) -> bool:
        return stem(word) in self._stems or ("/" in word and all(stem(part) in self._stems for part in word.split("/")))

    def as_typed(self, code: str) -> str:
        start = normalized(self.text).find(code)
        return self.text[start : start + len(code)] if len(normalized(self.text)) == len(self.text) else code


@dataclass(frozen=True)
class Evidence:
    question: Text
    results: Text  # of this turn
    used: Text  # the arguments of this turn's calls since the last write
    everything: Text  # all that the model has read, but for Pannier's own instructions
