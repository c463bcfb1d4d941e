"""The texts that a call's values may come from."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pannier.core.messages import Call
from pannier.search.words import is_code, stem, terms, words


def leaves(value: Any) -> Iterator[str]:
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def is_id(name: str) -> bool:
    return re.search(r"(^|_)(id|ID)$|[a-z](Id|ID)$", name) is not None


def kind_of(name: str) -> set[str]:
    """Returns the terms for what an id names, such as those of "order" for order_id."""
    return set(terms(name[:-2].rstrip("_")))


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
        parts = [] if "@" in word else re.split("[/_]", word)
        return stem(word) in self._stems or (len(parts) > 1 and all(stem(part) in self._stems for part in parts))

    def spelling(self, value: Any) -> Any:
        """Returns a code in the letter case that it has here, if that has capitals. Any other value stays."""
        is_own = isinstance(value, str) and value.casefold() in self.codes
        found = re.search(re.escape(value), self.text, re.I) if is_own else None
        return found[0] if found and not found[0].islower() else value

    def roots(self, path: str) -> bool:
        """Says whether a path stands here only with a slash in front, which a model may drop in copying it."""
        before = re.findall(rf"""(?:^|[\s"'`(])(/?){re.escape(path)}""", self.text) if "/" in path else []
        return bool(before) and all(before)

    @property
    def names(self) -> list[str]:
        """The words that begin with a capital in mid-sentence, but for abbreviations."""
        found = re.findall(r"(?<=[\w,] )\w\w+", self.text)
        return [word for word in found if word[0].isupper() and not word.isupper()]


@dataclass(frozen=True)
class Evidence:
    question: Text
    results: Text  # of this turn
    used: Text  # the arguments of this turn's calls since the last write
    earlier: Text  # the chat before the question
    everything: Text  # all that the model has read, but for Pannier's own instructions
    calls: Sequence[Call]  # of the whole chat

    @cached_property
    def unused(self) -> list[str]:
        """The question's codes and numbers that no call or result of this turn holds."""
        return [code for code in self.question.codes if not (self.used.holds(code) or self.results.holds(code))]

    @cached_property
    def salient(self) -> list[str]:
        """The question's codes and new names that no call has used."""
        seen = self.earlier, self.used, self.results
        return self.unused + [one for one in self.question.names if not any(text.holds(one) for text in seen)]

    def kinds_of(self, value: Any) -> set[str]:
        """Returns what the results say that an id stands for: by its field's name, or else by its tool's."""
        field = re.compile(rf'"(\w+)":\s*"?{re.escape(str(value))}"?\s*[,}}]')
        found = [(key, call.name) for call in self.calls for key in set(field.findall(call.result)) if is_id(key)]
        return {term for key, name in found for term in kind_of(key) or terms(name)}

    def key_of(self, name: str, key: str) -> Any:
        """Returns a field, such as the id, of the one record in the results that has this name, or None."""
        named = re.compile(rf":\s*{re.escape(json.dumps(name, ensure_ascii=False))}", re.I)
        records = [one for call in self.calls for one in re.findall(r"\{[^{}]*\}", call.result) if named.search(one)]
        field = re.compile(rf'"{re.escape(key)}":\s*("[\w.@+-]+"|\d+)')
        ids = {found[1] for one in records if (found := field.search(one))}
        return json.loads(ids.pop()) if len(ids) == 1 else None

    def called_before(self, call: Call) -> bool:
        return any((one.name, one.arguments) == (call.name, call.arguments) for one in self.calls)
