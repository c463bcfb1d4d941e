"""Decides whether a call rests on the conversation or was made up.

A chance is the probability that the model gave to what it wrote. Where the server reports none, the model is believed.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from pannier.calling.evidence import Evidence, Source, leaves
from pannier.calling.proposal import Proposal
from pannier.calling.words import identifiers, is_code, purpose_stems, stems
from pannier.messages import Call
from pannier.servers.base import Json
from pannier.text import shorten
from pannier.tools.schema import description, properties, required, without_null
from pannier.tools.tool import Tool

CERTAIN, SURE, LIKELY, POSSIBLE = 0.95, 0.9, 0.6, 0.1
# For a value that was not copied, as 12 for "twelve" or USD for "dollars".
SURE_OF_DERIVED = 0.75
# Points of evidence that a tool is meant: the question has its words; a value is from an earlier turn or derived,
# is from this turn, or is a code from this turn.
NAMED, INDIRECT, VALUE, CODE = 1, 1, 2, 3
# The chance that the tool's name needs, by those points.
NEEDED_CHANCE = (0.97, CERTAIN, 0.5, 0.0, 0.0)
COMPOSED_WORDS = 4


@dataclass
class Verdict:
    call: Call  # without the optional arguments that nobody asked for
    tool: Tool
    chance: float  # of the tool's name
    is_named: bool
    fit: float = 1  # the lowest chance of a required or copied value
    value_points: int = 0
    is_doubted: bool = False
    invented: list[str] = field(default_factory=list)  # required arguments with no ground
    copied: list[Any] = field(default_factory=list)  # values that stand in the conversation

    @property
    def is_meant(self) -> bool:
        points = NAMED * self.is_named + self.value_points
        if self.is_doubted:
            return False
        if not points and self.call.repairs:
            return False  # with nothing else to go on, a made-up option shows that the model is only playing along
        is_perfect_fit = points >= VALUE and self.fit >= CERTAIN and self.chance >= POSSIBLE
        return is_perfect_fit or self.chance >= NEEDED_CHANCE[points]

    @property
    def is_sound(self) -> bool:
        return self.is_meant and not self.invented

    @property
    def is_clear(self) -> bool:
        """A model that gives a value to the wrong tool is seldom sure of both."""
        has_identifier = any(isinstance(value, str) and identifiers(value) for value in self.copied)
        least_fit = CERTAIN if has_identifier else 0.5
        is_sure = self.chance >= 0.5 and self.fit >= least_fit and max(self.chance, self.fit) >= SURE
        return self.is_sound and (is_sure or (self.is_named and self.fit >= CERTAIN))

    @property
    def is_worth_asking(self) -> bool:
        return bool(self.invented) and self.chance >= (0.4 if self.is_named or self.value_points else CERTAIN)


def judge(proposal: Proposal, tool: Tool, evidence: Evidence) -> Verdict:
    call = proposal.call.model_copy(update={"arguments": {}, "repairs": []})
    chance = 1 if proposal.name_chance is None else proposal.name_chance
    verdict = Verdict(call, tool, chance, is_named=bool(purpose_stems(tool) & evidence.question.stems))
    for name, value in proposal.call.arguments.items():
        argument = _Argument(name, value, proposal.value_chances.get(name, 1), tool, evidence)
        if argument.is_copied:
            verdict.copied.append(value)
        elif not argument.is_required and not argument.is_wanted:
            call.repairs.append(f"{name}: left out {shown(value)}, which nobody asked for")
            continue
        elif argument.is_required and not argument.is_derived:
            verdict.invented.append(name)
        call.arguments[name] = value
        if argument.is_required or argument.is_copied:
            verdict.fit = min(verdict.fit, argument.chance)
        if name not in verdict.invented:
            verdict.value_points = max(verdict.value_points, argument.points)
    return verdict


class _Argument:
    def __init__(self, name: str, value: Any, chance: float, tool: Tool, evidence: Evidence) -> None:
        self._name, self._value, self._tool, self._evidence = name, value, tool, evidence
        self._schema = without_null(properties(tool.parameters).get(name, {}))
        self._share = evidence.everything.share(value)
        self.chance = chance
        self.is_required = name in required(tool.parameters)
        self.is_copied = self._share == 1 and not isinstance(value, bool) and not self._is_makeshift()

    def _is_makeshift(self) -> bool:
        """A model that lacks a value reaches for what is in sight: the tool's own noun, a number, or half a code."""
        text = self._value
        if not isinstance(text, str) or "enum" in self._schema:
            return False
        if takes_address(self._name, self._schema):
            return "@" not in text
        if identifiers(text):
            return text.isdigit() and self.chance < LIKELY
        # The words of a description may be real values that it gives as examples, so those count only if not typed.
        own_words = stems(self._tool.name) if self._share == 1 else purpose_stems(self._tool) | self._own_stems()
        is_own_noun = bool(stems(text)) and stems(text) <= own_words and (self.chance < CERTAIN or "_" in text)
        return is_own_noun or self._evidence.everything.only_begins_code(text)

    def _own_stems(self) -> set[str]:
        return stems(f"{self._name} {description(self._schema)}")

    @property
    def is_derived(self) -> bool:
        value = self._value
        if isinstance(value, bool):
            return True
        if "enum" in self._schema:
            return not self._tool.writes or self.chance >= SURE
        if isinstance(value, str) and (not value.strip() or self._is_makeshift()):
            return False
        if isinstance(value, str) and len(value.split()) >= COMPOSED_WORDS:
            return True  # a message or a query is the model's to write
        if isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d|\d\d?:\d\d", value):
            return self._share > 0.25 or self.chance >= SURE_OF_DERIVED  # a date is seldom typed as a tool wants it
        return not self._has_new_code(self._evidence.everything) and (
            self.chance >= SURE_OF_DERIVED or self._share >= 0.5
        )

    def _has_new_code(self, source: Source) -> bool:
        """However sure the model is, no code or address can be worked out from words."""
        spans = {span for leaf in leaves(self._value) for span in identifiers(leaf) if not source.holds(span)}
        is_example = isinstance(self._value, str) and spans & set(identifiers(description(self._schema)))
        is_code_like = any(is_code(span) or (span.isdigit() and len(span.strip("0")) > 4) for span in spans)
        return bool(is_example) or any("@" in span for span in spans) or (is_code_like and self._share < 0.5)

    @property
    def is_wanted(self) -> bool:
        if isinstance(self._value, bool) and stems(self._name) & self._evidence.question.stems:
            return True
        return self._value == self._schema.get("default") or self._share >= 0.5 or self.chance >= SURE

    @property
    def points(self) -> int:
        """A code or an address is seldom there by chance. A word or a number may be."""
        evidence, value = self._evidence, self._value
        if not self.is_copied:
            return INDIRECT * (self.chance >= SURE and value != self._schema.get("default"))
        if evidence.question.holds(value) or evidence.results.holds(value):
            return CODE if any(map(is_code, leaves(value))) else VALUE
        return INDIRECT * evidence.earlier_results.holds(value)


def takes_address(name: str, schema: Json) -> bool:
    """Schemas seldom declare a format; more often the parameter is named after it."""
    return "email" in (name.lower(), schema.get("format"))


def needs_address(tool: Tool) -> bool:
    return any(takes_address(name, schema) for name, schema in _required_fields(tool))


def can_take(tool: Tool, span: str) -> bool:
    """Says whether a code or a number would fit one of a tool's required parameters."""

    def fits(name: str, schema: Json) -> bool:
        if schema.get("type") in ("integer", "number"):
            return span[0].isdigit()
        return "enum" not in schema and ("@" in span or not takes_address(name, schema))

    return any(fits(*one) for one in _required_fields(tool))


def _required_fields(tool: Tool) -> list[tuple[str, Json]]:
    return [(name, schema) for name, schema in properties(tool.parameters).items() if name in required(tool.parameters)]


def shown(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 60)
