"""Decides whether a call rests on the conversation or was made up."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pannier.calling.proposal import Proposal
from pannier.calling.words import all_stems, identifiers, pieces, purpose_stems, stems
from pannier.messages import Call
from pannier.text import shorten
from pannier.tools.schema import description, properties, required, without_null
from pannier.tools.tool import Tool

# How sure the model must be of a value that it did not copy, as with 12 for "twelve" or USD for "dollars".
SURE_OF_VALUE = 0.6
SURE_OF_OPTION = 0.9
# How sure it must be of the tool, by the points of outside evidence that the tool is meant.
SURE_OF_TOOL = (0.97, 0.25, 0.005, 0.0)
COMPOSED_WORDS = 4


class Source:
    """A text that values can be copied from."""

    def __init__(self, *texts: str) -> None:
        text = "\n".join(texts)
        self.identifiers = set(identifiers(text))
        self.stems = stems(text)
        # Without its commas, 1,000 is also 1000.
        self._pieces = {*pieces(text), *pieces(text.replace(",", ""))}

    def share(self, value: Any) -> float:
        """Returns how much of a value stands in the text, from 0 to 1."""
        parts = [piece for leaf in _leaves(value) for piece in pieces(leaf)]
        found = sum(piece in self._pieces or bool(stems(piece) & self.stems) for piece in parts)
        return found / len(parts) if parts else 0

    def holds(self, value: Any) -> bool:
        return self.share(value) == 1


@dataclass(frozen=True)
class Evidence:
    question: Source
    results: Source  # of this turn
    everything: Source  # all that the model has read, but for Pannier's own instructions


@dataclass
class Verdict:
    call: Call  # without the optional arguments that nobody asked for
    tool: Tool
    invented: list[str] = field(default_factory=list)  # required arguments with no ground
    copied: list[Any] = field(default_factory=list)  # values that stand in the conversation
    is_named: bool = False  # the question uses the tool's own words
    is_meant: bool = False

    @property
    def is_sound(self) -> bool:
        return self.is_meant and not self.invented


def judge(proposal: Proposal, tool: Tool, evidence: Evidence) -> Verdict:
    verdict = Verdict(proposal.call.model_copy(update={"arguments": {}, "repairs": []}), tool)
    needed = required(tool.parameters)
    for name, value in proposal.call.arguments.items():
        schema, chance = without_null(properties(tool.parameters).get(name, {})), proposal.value_chances.get(name)
        if _is_copied(value, schema, tool, evidence.everything):
            verdict.copied.append(value)
        elif name not in needed and not _is_wanted(name, value, schema, chance, evidence):
            verdict.call.repairs.append(f"{name}: left out {shown(value)}, which nobody asked for")
            continue
        elif name in needed and not _is_derived(value, schema, chance, evidence.everything):
            verdict.invented.append(name)
        verdict.call.arguments[name] = value
    verdict.is_named = bool(purpose_stems(tool) & evidence.question.stems)
    points = verdict.is_named + max((_points(value, evidence) for value in verdict.copied), default=0)
    verdict.is_meant = proposal.name_chance is None or proposal.name_chance >= SURE_OF_TOOL[points]
    return verdict


def shown(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 60)


def _points(value: Any, evidence: Evidence) -> int:
    """A code or an address is seldom there by chance. A word or a number may be."""
    if not (evidence.question.holds(value) or evidence.results.holds(value)):
        return 0
    return 2 if any(map(_is_code, _leaves(value))) else 1


def _is_code(text: str) -> bool:
    return any(any(map(str.isalpha, span)) for span in identifiers(text))


def _is_copied(value: Any, schema: dict[str, Any], tool: Tool, source: Source) -> bool:
    return not isinstance(value, bool) and source.holds(value) and not _is_placeholder(value, schema, tool)


def _is_placeholder(value: Any, schema: dict[str, Any], tool: Tool) -> bool:
    """Asked where "my parcel" is, a model may give those very words as its code."""
    if not isinstance(value, str) or "enum" in schema or identifiers(value):
        return False
    return bool(stems(value)) and stems(value) <= stems(tool.name) & all_stems(tool)


def _is_derived(value: Any, schema: dict[str, Any], chance: float | None, source: Source) -> bool:
    if "enum" in schema or isinstance(value, bool):
        return True
    leaves = list(_leaves(value))
    if isinstance(value, str) and (not value.strip() or source.holds(value)):
        return False  # blank, or a placeholder
    if isinstance(value, str) and len(value.split()) >= COMPOSED_WORDS:
        return True  # a message or a query is the model's to write
    spans = {span for leaf in leaves for span in identifiers(leaf)} - source.identifiers
    is_new_code = any(_is_code(span) or len(span.strip("0")) > 4 for span in spans) and source.share(value) < 0.5
    is_example = bool(spans & set(identifiers(description(schema)))) and isinstance(value, str)
    if is_new_code or is_example or any("@" in span for span in spans):
        return False
    return chance is None or chance >= SURE_OF_VALUE or source.share(value) >= 0.5


def _is_wanted(name: str, value: Any, schema: dict[str, Any], chance: float | None, evidence: Evidence) -> bool:
    if chance is None or value == schema.get("default"):
        return True
    if isinstance(value, bool) and stems(name) & evidence.question.stems:
        return True
    return evidence.everything.share(value) >= 0.5 or chance >= SURE_OF_OPTION


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif value is not None:
        yield str(value).removesuffix(".0") if isinstance(value, float) else str(value)
