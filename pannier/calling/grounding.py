"""Decides whether a call rests on the conversation or was made up.

A chance is the probability that the model gave to what it wrote. Where the server reports none, the model is believed.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from pannier.calling.evidence import Evidence, Source, leaves
from pannier.calling.lessons import is_blank, without_blanks
from pannier.calling.proposal import Proposal
from pannier.calling.words import identifiers, is_code, purpose_stems, stems
from pannier.core.messages import Call
from pannier.core.text import shorten
from pannier.servers.base import Json
from pannier.tools.schema import NUMERIC, description, properties, required, without_null
from pannier.tools.tool import Tool

CERTAIN, SURE, LIKELY = 0.95, 0.9, 0.6
# The least chance of a value that was not copied: a word, as USD for "dollars", and a value of many tokens.
SURE_OF_WORD, SURE_OF_LONG = 0.5, 0.1
COMPOSED_WORDS = 4


@dataclass
class Verdict:
    call: Call  # without the optional arguments that nobody asked for
    tool: Tool
    chance: float  # of the tool's name
    fit: float = 1  # the lowest chance of a copied value
    is_worked_out: bool = False  # has a value that was not copied and that the model was sure of
    lacking: list[str] = field(default_factory=list)  # required arguments that are blank or have no ground
    invented: list[str] = field(default_factory=list)  # those of them that are not blank
    copied: list[Any] = field(default_factory=list)  # values that stand in the conversation


def judge(proposal: Proposal, tool: Tool, evidence: Evidence) -> Verdict:
    call = proposal.call.model_copy(update={"arguments": {}, "repairs": []})
    verdict = Verdict(call, tool, 1 if proposal.name_chance is None else proposal.name_chance)
    for name, written in proposal.call.arguments.items():
        value = without_blanks(written)
        argument = _Argument(name, value, proposal.value_chances.get(name, 1), tool, evidence)
        if argument.is_copied:
            verdict.copied.append(value)
            verdict.fit = min(verdict.fit, argument.chance)
        elif argument.is_required and (argument.is_blank or not argument.is_derived):
            verdict.lacking.append(name)
            verdict.invented += [name] * (not argument.is_blank)
        elif argument.is_blank:
            continue
        elif argument.is_required or argument.is_wanted:
            verdict.is_worked_out |= argument.is_worked_out
        else:
            call.repairs.append(f"{name}: left out {shown(value)}, which nobody asked for")
            continue
        call.arguments[name] = value
    return verdict


class _Argument:
    def __init__(self, name: str, value: Any, chance: float, tool: Tool, evidence: Evidence) -> None:
        self._name, self._value, self._tool, self._evidence = name, value, tool, evidence
        self._schema = without_null(properties(tool.parameters).get(name, {}))
        self._share = evidence.everything.share(value)
        self.chance = chance
        self.is_required = name in required(tool.parameters)
        self.is_copied = self._share == 1 and not isinstance(value, bool) and not self._is_makeshift()
        self.is_blank = is_blank(value) and not self.is_copied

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
            return is_steerable(self._tool) or self.chance >= SURE
        if isinstance(value, str) and (not value.strip() or self._is_makeshift()):
            return False
        if isinstance(value, str) and len(value.split()) >= COMPOSED_WORDS:
            return True  # a message or a query is the model's to write
        if self._is_date:
            return (self._share > 0.25 and self.chance >= SURE_OF_LONG) or self.chance >= SURE
        # A model that lacks a number is fairly sure of 1 or 100.
        is_sure = self.chance >= (SURE if isinstance(value, int | float) else SURE_OF_WORD)
        # "Paris, France" for Paris is likely; a label made from a word of the question is not.
        is_completed = self._share >= 0.5 and (not isinstance(value, str) or self.chance >= SURE_OF_LONG)
        return (is_sure or is_completed) and not self._has_new_code(self._evidence.everything)

    @property
    def _is_date(self) -> bool:
        """A date is seldom typed as a tool wants it."""
        return isinstance(self._value, str) and bool(re.match(r"\d{4}-\d\d-\d\d|\d\d?:\d\d", self._value))

    def _has_new_code(self, source: Source) -> bool:
        """However sure the model is, no code or address can be worked out from words."""
        spans = {span for leaf in leaves(self._value) for span in identifiers(leaf) if not source.holds(span)}
        is_example = isinstance(self._value, str) and spans & set(identifiers(description(self._schema)))
        is_code_like = any(is_code(span) or (span.isdigit() and len(span.strip("0")) > 4) for span in spans)
        return bool(is_example) or any("@" in span for span in spans) or (is_code_like and self._share <= 0.5)

    @property
    def is_wanted(self) -> bool:
        if isinstance(self._value, bool) and stems(self._name) & self._evidence.question.stems:
            return True
        if self._is_date:
            return self.is_derived
        return self._value == self._schema.get("default") or self._share >= 0.5 or self.chance >= SURE

    @property
    def is_worked_out(self) -> bool:
        return (self.is_required or self.chance >= SURE) and self._value != self._schema.get("default")


def is_steerable(tool: Tool) -> bool:
    """Says whether Pannier may steer towards a tool. One that writes has to be the model's own first choice."""
    # Most MCP servers do not say whether a tool writes. Such a tool counts only while the user is asked first.
    is_unknown = tool.from_mcp and tool.read_only_hint is None
    return not tool.writes or bool(tool.read_only_hint) or (is_unknown and tool.needs_approval)


def takes_address(name: str, schema: Json) -> bool:
    """Schemas seldom declare a format; more often the parameter is named after it."""
    return "email" in (name.lower(), schema.get("format"))


def takes_any_address(tool: Tool) -> bool:
    return any(takes_address(*field) for field in _required_fields(tool))


def takes_number(tool: Tool) -> bool:
    return any(schema.get("type") in NUMERIC for _, schema in _required_fields(tool))


def can_take(tool: Tool, span: str) -> bool:
    """Says whether a code or a number would fit one of a tool's required parameters."""

    def fits(name: str, schema: Json) -> bool:
        if schema.get("type") in NUMERIC:
            return span[0].isdigit()
        return "enum" not in schema and ("@" in span or not takes_address(name, schema))

    return any(fits(*one) for one in _required_fields(tool))


def _required_fields(tool: Tool) -> list[tuple[str, Json]]:
    return [(name, schema) for name, schema in properties(tool.parameters).items() if name in required(tool.parameters)]


def shown(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 60)
