"""Decides whether a call's values rest on the conversation or were made up."""

import json
import math
import re
from dataclasses import dataclass, field
from typing import Any

from pannier.calling.evidence import Evidence, leaves
from pannier.calling.wording import BLANK
from pannier.core.messages import Call
from pannier.core.text import shorten
from pannier.search.words import is_code, terms, words
from pannier.tools.schema import NUMERIC, properties, required
from pannier.tools.tool import Tool
from pannier.tools.validate import validate

SURE = math.log(0.5)  # of a value that was not copied, such as 12 for "twelve"
_DATE = re.compile(r"\d{4}-\d\d|\d\d?:\d\d")


@dataclass
class Candidate:
    """A call that the model wrote, and that has not been accepted yet."""

    call: Call  # without the optional arguments that nobody asked for
    tool: Tool
    lacking: list[str] = field(default_factory=list)  # required arguments that are blank, invalid or made up
    copied: list[Any] = field(default_factory=list)  # values that stand in the conversation
    logprob: float = 0  # of its least likely value


def may_write(tool: Tool) -> bool:
    """An MCP server's claim that a tool only reads is believed here, since the user is asked all the same."""
    return tool.writes and not tool.read_only_hint


def is_id(name: str) -> bool:
    return "id" in terms(name) or name.endswith(("Id", "ID"))


def ground(call: Call, tool: Tool, logprobs: dict[str, float], evidence: Evidence) -> Candidate:
    given = {name: _without_blanks(value) for name, value in call.arguments.items() if value not in (..., BLANK)}
    needed, fields = required(tool.told_parameters), properties(tool.told_parameters)
    candidate = Candidate(call.model_copy(update={"name": tool.name, "arguments": {}, "repairs": []}), tool)
    for name, value in given.items():
        logprob, is_copied = logprobs.get(name, 0), evidence.everything.holds(value)
        if name in needed and not _can_stand(name, value, fields.get(name, {}), logprob, tool, evidence):
            candidate.lacking.append(name)
        elif name not in needed and not may_write(tool) and (name not in fields or (not is_copied and logprob < SURE)):
            shown = shorten(json.dumps(value, ensure_ascii=False), 60)
            candidate.call.repairs.append(f"{name}: left out {shown}, which nobody asked for")
            continue
        candidate.call.arguments[name] = value
        candidate.copied += [value] * is_copied
        candidate.logprob = min(candidate.logprob, logprob) if name in needed else candidate.logprob
    problem = validate(tool, candidate.call.arguments).problem
    candidate.lacking += [
        name
        for name in needed
        if name not in candidate.lacking and re.search(rf"\b{re.escape(name)}\b", problem.partition(":")[2])
    ]
    return candidate


def _without_blanks(value: Any) -> Any:
    """Leaves out the blank parts of a list or an object, which a tool would take for real values."""
    if isinstance(value, dict):
        return {key: _without_blanks(part) for key, part in value.items() if part != BLANK}
    return [_without_blanks(part) for part in value if part != BLANK] if isinstance(value, list) else value


def _can_stand(name: str, value: Any, schema: dict[str, Any], logprob: float, tool: Tool, evidence: Evidence) -> bool:
    """A word can be translated or worked out. An id or an address can only be copied, and so can a write's code."""
    texts = list(leaves(value))
    if isinstance(value, bool) or "enum" in schema:
        return True
    if not any(text.strip() for text in texts) or (
        "email" in name.lower() and isinstance(value, str) and "@" not in value
    ):
        return False
    if is_id(name):
        return evidence.everything.holds(value) and (
            schema.get("type") in NUMERIC
            or not evidence.question.holds(value)
            or any(map(is_code, texts))
            or logprob >= SURE
        )
    new = [word for text in texts for word in words(text) if is_code(word) and not evidence.everything.holds(word)]
    if any("@" in word for word in new):
        return False
    codes = [word for word in new if not _DATE.match(word)]
    if len(words(" ".join(texts))) > len(codes) + 1 or not codes:
        return True  # a message, a query or a formula is the model's to write
    is_miscopied = any(code[:3] == known[:3] and len(code) > 3 for code in codes for known in evidence.question.codes)
    is_number = all(re.fullmatch(r"[\d.]+", code) for code in codes) and schema.get("type") in NUMERIC
    return (
        logprob >= SURE
        and not (is_miscopied and not is_number and len(codes) == len(words(" ".join(texts))) and "(" not in texts[0])
        and (is_number or not may_write(tool))
    )
