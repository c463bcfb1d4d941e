"""Decides whether a call's values rest on the conversation or were made up."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from pannier.calling.evidence import Evidence, Text, is_id, kind_of, leaves
from pannier.calling.wording import BLANK
from pannier.core.messages import Call
from pannier.core.text import shorten
from pannier.search.words import is_code, terms, words
from pannier.tools.schema import NUMERIC, Schema, properties, required
from pannier.tools.tool import Tool
from pannier.tools.validate import validate

SURE = math.log(0.5)  # of a value that was not copied, such as 12 for "twelve"
_EXAMPLE_CODE = re.compile(r"\b[A-Z]{1,4}-?\d+\W*$")
_QUERY = re.compile(r"query|search|grep|keyword|question|^(q|term|topic)$", re.I)
_SEARCHED = re.compile(rf"{_QUERY.pattern}|name$|nick|title|^(text|who|user|person)$", re.I)
_KEYED = re.compile(r"(id|code|ref|reference|number|no|sku|email)$", re.I)
_DATE = re.compile(r"\d{4}-\d\d|\d\d?:\d\d")


@dataclass(eq=False)
class Candidate:
    """A call that the model wrote, and that has not been accepted yet."""

    call: Call  # without the optional arguments that nobody asked for
    tool: Tool
    lacking: list[str] = field(default_factory=list)  # required arguments that are blank, invalid or made up
    copied: list[str] = field(default_factory=list)  # values that stand in the conversation
    logprob: float = 0  # of its least likely required value
    name_logprob: float = 0
    others: list["Candidate"] = field(default_factory=list)  # those that followed it in the same list

    @property
    def is_sound(self) -> bool:
        """A write keeps even an argument that its tool does not have, and is then refused in the open."""
        return not (self.lacking or validate(self.tool, self.call.arguments).problem)


def may_write(tool: Tool) -> bool:
    """An MCP server's claim that a tool only reads is believed here, since the gate asks the user all the same."""
    return tool.writes and not tool.read_only_hint


def is_steerable(tool: Tool) -> bool:
    """A tool that writes has to be the model's own choice. One that does not say counts while the user is asked."""
    return not may_write(tool) or (tool.from_mcp and tool.read_only_hint is None and tool.needs_approval)


def takes_address(name: str) -> bool:
    """Schemas seldom declare a format; more often the parameter is named after it."""
    return re.search(r"e-?mail(_?address)?$", name, re.I) is not None


def searched(tool: Tool) -> list[str]:
    """Returns the parameters by which a read looks up a name or some words."""
    return [name for name in properties(tool.told_parameters) if _SEARCHED.search(name) and is_steerable(tool)]


def takes_query(tool: Tool) -> bool:
    """Says whether a read needs nothing but some words to search for."""
    needed = required(tool.told_parameters)
    return not may_write(tool) and len(needed) == 1 and any(map(_QUERY.search, [tool.name, *needed]))


def keyed(tool: Tool) -> list[str]:
    """Returns the parameters that are named as taking a code or an address."""
    return [name for name in properties(tool.told_parameters) if _KEYED.search(name)]


def ground(call: Call, tool: Tool, logprobs: dict[str, float], evidence: Evidence) -> Candidate:
    """A tool that is known to write loses only blanks, and no tool loses a switch. Each change is recorded."""
    needed, fields = required(tool.told_parameters), properties(tool.told_parameters)
    candidate = Candidate(Call(name=tool.name, origin=call.origin), tool)
    renamed = _right_names([one for one in call.arguments if one not in fields], set(needed) - set(call.arguments))
    candidate.call.repairs += [f"{right}: was named {shorten(wrong, 60)}" for wrong, right in renamed.items()]
    for own, written in call.arguments.items():
        name, value, logprob = renamed.get(own, own), _without_blanks(written), logprobs.get(own, 0)
        if (found := _key_for(name, value, tool, evidence)) not in (None, value):
            candidate.call.repairs.append(f"{name}: {shorten(value, 60)} → {found}, from its record")
            value = found
        if isinstance(value, str) and evidence.question.roots(value):
            candidate.call.repairs.append(f"{name}: begins with /, as you wrote it")
            value = f"/{value}"
        is_copied = evidence.everything.holds(value)
        is_named = any(word in str(value) for word in evidence.question.names)  # as Asia/Tokyo is by "Tokyo"
        is_meant = is_copied or is_named or logprob >= SURE
        is_taken = name in fields and (
            value is ... or not _is_invalid(name, candidate.call.arguments | {name: value}, tool)
        )
        is_kept = not is_steerable(tool) or (may_write(tool) and isinstance(value, bool))
        if value in (..., BLANK) or (written and not value):
            candidate.call.repairs += [f"{name}: left out, as it is blank"] * (may_write(tool) and name not in needed)
        elif name in needed or is_kept or (is_taken and is_meant):
            candidate.call.arguments[name] = value if may_write(tool) else evidence.question.spelling(value)
            candidate.copied += leaves(value) if is_copied else []
            candidate.logprob = min(candidate.logprob, logprob if name in needed else 0)
        else:
            shown = shorten(json.dumps(value, ensure_ascii=False), 60)
            reason = "nobody asked for" if is_taken else "the tool does not take"
            candidate.call.repairs.append(f"{name}: left out {shown}, which {reason}")
    given = candidate.call.arguments
    for name in needed:
        is_invalid = name not in given or _is_invalid(name, given, tool)
        if is_invalid or _is_made_up(name, given[name], fields.get(name, {}), logprobs.get(name, 0), tool, evidence):
            candidate.lacking.append(name)
    return candidate


def _key_for(name: str, value: Any, tool: Tool, evidence: Evidence) -> Any:
    """A model may give a person's name where their id or address is wanted, though a result has told it."""
    is_key = _takes_id(name, tool) or takes_address(name) or name in coded_names([tool])
    if not (is_key and isinstance(value, str)):
        return None
    return evidence.key_of(value, name) or (evidence.key_of(value, "id") if _takes_id(name, tool) else None)


def _right_names(unknown: list[str], missing: set[str]) -> dict[str, str]:
    """With no grammar, a model may shorten a parameter's name, or give the one that is missing a name of its own."""
    fitting = {own: [name for name in missing if own in name or len(unknown) == len(missing) == 1] for own in unknown}
    return {own: names[0] for own, names in fitting.items() if len(names) == 1}


def _is_invalid(name: str, arguments: dict[str, Any], tool: Tool) -> bool:
    problems = validate(tool, arguments).problem.partition(":")[2]
    return re.search(rf"(^ |; ){re.escape(name)}\b", problems) is not None


def coded_names(tools: Sequence[Tool]) -> set[str]:
    """Returns the names of the parameters that some tool describes with a code as its example."""
    fields = [field for tool in tools for field in properties(tool.told_parameters).items()]
    return {name for name, schema in fields if _EXAMPLE_CODE.search(schema.get("description", ""))}


def can_take(name: str, tool: Tool, tools: Sequence[Tool], value: str) -> bool:
    """Says whether a code, a number or a name is of the sort that a parameter wants."""
    schema = properties(tool.told_parameters).get(name, {})
    if schema.get("type") in NUMERIC:
        return value.replace(".", "", 1).isdigit()
    if "enum" in schema or schema.get("type") == "boolean":
        return Text(str(schema.get("enum"))).holds(value)
    if takes_address(name) or "@" in value:
        return takes_address(name) == ("@" in value)
    return is_code(value) or not (_takes_id(name, tool) or name in coded_names(tools))


def at_hand(name: str, candidate: Candidate, tools: Sequence[Tool], evidence: Evidence) -> list[str]:
    """Returns the values that the question offers for a parameter that lacks one."""
    tool, given = candidate.tool, candidate.call.arguments
    if choices := list(map(str, properties(tool.told_parameters).get(name, {}).get("enum", []))):
        # A model may copy the user's own word for a choice, such as "vendredi".
        return choices if evidence.question.holds(given.get(name)) else list(filter(evidence.question.holds, choices))
    taken = Text(*leaves(given))
    spare = [one for one in evidence.salient if can_take(name, tool, tools, one) and not taken.holds(one)]
    return [evidence.question.spelling(one) for one in spare if is_code(one) or not may_write(tool)]


def names_for_codes(candidate: Candidate, tools: Sequence[Tool]) -> list[str]:
    given = {name: candidate.call.arguments.get(name) for name in required(candidate.tool.told_parameters)}
    return [name for name in coded_names(tools) if isinstance(given.get(name), str) and not is_code(str(given[name]))]


def wrong_ids(candidate: Candidate, tools: Sequence[Tool], evidence: Evidence) -> list[str]:
    """Returns the arguments whose value is an id of what another parameter names, as a customer's is for an order."""
    kinds = {
        term for tool in tools for name in properties(tool.told_parameters) if is_id(name) for term in kind_of(name)
    }
    fields = properties(candidate.tool.told_parameters)
    ids = {name: value for name, value in candidate.call.arguments.items() if not evidence.question.holds(value)}
    # A number where a text is wanted is often an id too.
    texts = {name for name, field in fields.items() if field.get("type") == "string" and str(ids.get(name)).isdigit()}
    found = {name: evidence.kinds_of(ids[name]) for name in ids if (is_id(name) and kind_of(name)) or name in texts}
    return [name for name, kind in found.items() if kind & kinds and not kind & set(terms(name))]


def _takes_id(name: str, tool: Tool) -> bool:
    is_first = [name] == required(tool.told_parameters)[:1]
    has_own = any(map(is_id, properties(tool.told_parameters)))
    return is_id(name) or (
        is_first
        and not has_own
        and re.search(r"\b(by|for) (its|their|an?)( \w+)? id\b", tool.description, re.I) is not None
    )


def _can_be_id(value: Any, schema: Schema, tool: Tool, evidence: Evidence) -> bool:
    """Where a description shows an id with digits, a word is a name."""
    shows_digits = re.search(r"\d", f"{tool.description} {schema.get('description', '')}")
    return evidence.everything.holds(value) and " " not in str(value) and (is_code(str(value)) or not shows_digits)


def _without_blanks(value: Any) -> Any:
    """Leaves out the blank parts of a list or an object, which a tool would take for real values."""
    if isinstance(value, dict):
        return {key: _without_blanks(part) for key, part in value.items() if part != BLANK}
    return [_without_blanks(part) for part in value if part != BLANK] if isinstance(value, list) else value


def _is_made_up(name: str, value: Any, schema: Schema, logprob: float, tool: Tool, evidence: Evidence) -> bool:
    """A word may be translated, and a number or a date worked out. An id or an address can only be copied."""
    parts = [word for leaf in leaves(value) for word in words(leaf)]
    new = [word for word in parts if re.search(r"[\d@.]", word) and not evidence.everything.holds(word)]
    if isinstance(value, bool) or "enum" in schema:
        return False
    if value == "" or (takes_address(name) and isinstance(value, str) and "@" not in value):
        return True
    if any("@" in word for word in new) or (_takes_id(name, tool) and not _can_be_id(value, schema, tool, evidence)):
        return True
    # Lacking the thing to change, a model may write a placeholder, such as "server_name".
    if may_write(tool) and isinstance(value, str) and len(parts) == 1 and not any(map(str.isdigit, value)):
        return not evidence.everything.holds(value) and ("_" in value or logprob < SURE)
    if not new or _DATE.match(new[0]) or isinstance(value, list | dict) or re.search(r"[\s(*^]", str(value)):
        return False  # a message, a query or a formula is the model's to write
    if schema.get("type") in NUMERIC:
        return logprob < SURE
    # A read may use a code that the model knows, but not a slip in copying one.
    is_slip = any(get_close_matches(code, evidence.question.codes) for code in new)
    return may_write(tool) or is_slip or logprob < SURE
