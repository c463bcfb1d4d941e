"""Keeps a call that the model writes as text from the user."""

import re
from collections.abc import Callable, Sequence

from pannier.tools.tool import Tool
from pannier.tools.written import ARGUMENT_KEYS, NAME_KEYS, TAGS

_FENCES = ("", "```", "```json", "```tool_call", "```tool_code", "```tool_codeprint(")
_JSON_OPENINGS = tuple(
    f'{fence}{bracket}{{"{key}'
    for fence in _FENCES
    for bracket in ("", "[")
    for key in (*(f'{key}"' for key in (*NAME_KEYS, *ARGUMENT_KEYS, "tool_calls")), 'type":"function"')
)
_MAY_OPEN = re.compile(r"[<\[{]|`+")
_CALL_LIST = re.compile(r"\[[^\W\d][\w.]*\(")  # guided mode's own form, whatever the tool
_LIST_START = re.compile(r"\[([^\W\d][\w.]*)?")
_IMITATION = re.compile(r"\s*\[( \w| ?\])")
_SEEN = 200  # characters; far more than any opening and its indentation


class Screen:
    """Passes an answer on as it streams, but holds back whatever may turn out to be a call."""

    def __init__(self, tools: Sequence[Tool], write: Callable[[str], None], *, shows_examples: bool = False) -> None:
        """With `shows_examples`, a call is part of the answer unless it has a tag."""
        self.held = ""
        self._write, self._has_written = write, False
        self._names = [] if shows_examples else [tool.name for tool in tools]
        calls = [f"{fence}{bracket}{name}(" for name in self._names for fence in _FENCES for bracket in ("", "[")]
        recipes = [one for tool in tools if tool.recipe and not shows_examples for one in tool.recipe.openings]
        fenced = [fence + one for one in recipes for fence in ("```", "```sql")]
        self._openings = (*TAGS, *calls, *fenced) if tools else ()
        self._first_openings = tuple(recipes)

    def feed(self, text: str) -> None:
        self.held += text
        starts = [] if self._has_written else [0]
        starts += [found.start() for found in _MAY_OPEN.finditer(self.held)]
        self._pass(next((start for start in starts if self._may_be_call(start)), len(self.held)))

    @property
    def holds_call(self) -> bool:
        """This is known long before the call ends, and also of one that is too broken to read."""
        return self._imitates_call or self._is_call(self._opening(0))

    @property
    def _imitates_call(self) -> bool:
        """A reply that opens as guided mode's calls do, with no real call, would go on to invent a result."""
        return bool(self._names) and not self._has_written and _IMITATION.match(self.held) is not None

    def release(self) -> None:
        self._pass(len(self.held))

    def _opening(self, start: int) -> str:
        return "".join(self.held[start : start + _SEEN].split())

    def _is_call(self, opening: str) -> bool:
        is_json_call = opening.startswith(_JSON_OPENINGS) and any(f'"{name}"' in opening for name in self._names)
        # Later in an answer, such a list may be code, unless it has a lesson's blank.
        is_list = bool(self._names and _CALL_LIST.match(opening)) and (not self._has_written or '="?"' in opening)
        is_recipe = not self._has_written and opening.startswith(self._first_openings)
        return is_json_call or is_list or is_recipe or opening.startswith(self._openings)

    def _may_be_call(self, start: int) -> bool:
        opening = self._opening(start)
        if self._imitates_call or self._is_call(opening) or any(one.startswith(opening) for one in self._openings):
            return True
        if self._names and (_LIST_START.fullmatch(opening) or (_CALL_LIST.match(opening) and ")" not in opening)):
            return len(self.held) - start < _SEEN
        is_early = any(one.startswith(opening) for one in self._first_openings)
        if self._names and not self._has_written and is_early:
            return True
        is_json = any(one.startswith(opening[: len(one)]) for one in _JSON_OPENINGS)
        return is_json and bool(self._names) and len(self.held) - start < _SEEN

    def _pass(self, length: int) -> None:
        shown, self.held = self.held[:length], self.held[length:]
        if shown := shown if self._has_written else shown.lstrip():
            self._has_written = True
            self._write(shown)
