"""Compares texts by their words, with no list of words from any language."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from pannier.tools.schema import properties
from pannier.tools.tool import Tool

STEM = 5
SHORTEST = 4  # shorter words are mostly grammar
# Scripts written without spaces: Thai, kana, Chinese characters.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_PIECE = re.compile(rf"\d+|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")
_SPAN = re.compile(rf"[^\W{_UNSPACED}]+(?:[-.@/:+][^\W{_UNSPACED}]+)*")


def folded(text: str) -> str:
    return "".join(sign for sign in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(sign))


def pieces(text: str) -> list[str]:
    """Returns the runs of letters and of digits, without case, accents or leading zeros."""
    return [piece.lstrip("0") or "0" for piece in _PIECE.findall(folded(text))]


def stems(text: str) -> set[str]:
    """Returns the starts of the longer words, so that most forms of one word meet."""
    words = pieces(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))
    pairs = re.findall(rf"(?=([{_UNSPACED}]{{2}}))", text)
    return {word[:STEM].removesuffix("s") for word in words if len(word) >= SHORTEST and word.isalpha()} | set(pairs)


def identifiers(text: str) -> list[str]:
    """Returns the spans that look like a code, a number, an address or a file's name."""
    return [span for span in _SPAN.findall(text) if re.search(r"[\d@]|\w\w\.\w\w", span)]


def is_code(text: str) -> bool:
    """Says whether a text holds an identifier that is more than a number."""
    return any(any(map(str.isalpha, span)) for span in identifiers(text))


def name_stems(tool: Tool) -> set[str]:
    return stems(tool.name)


def purpose_stems(tool: Tool) -> set[str]:
    return stems(" ".join([tool.name, tool.description, *tool.examples]))


def speaks_of(tool: Tool, asked: set[str]) -> bool:
    """One word of a tool's name is a sign. One of its description may be mere grammar, so that takes two."""
    return bool(name_stems(tool) & asked) or len(purpose_stems(tool) & asked) > 1


def parameter_stems(tool: Tool) -> set[str]:
    fields = properties(tool.parameters)
    return stems(" ".join(f"{name} {field.get('description', '')}" for name, field in fields.items()))


def relevance(text: str, tools: Sequence[Tool]) -> dict[str, float]:
    """Scores each tool by the words that it shares with a text. Rare words and those of its name count most."""
    asked = stems(text)
    shared = {tool.name: (purpose_stems(tool) | parameter_stems(tool)) & asked for tool in tools}
    spread = Counter(stem for found in shared.values() for stem in found)
    return {
        tool.name: sum(
            math.log(1 + len(tools) / spread[stem]) * (1 + (stem in name_stems(tool)) + (stem in purpose_stems(tool)))
            for stem in shared[tool.name]
        )
        for tool in tools
    }
