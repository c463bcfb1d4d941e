"""Reads calls from a reply together with how sure the model was of each part."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pannier.core.messages import Call
from pannier.servers.base import Chunk

_DECODER = json.JSONDecoder(strict=False)
_NAME = re.compile(r'"name"\s*:\s*"([^"]*)"')
LEAST = 1e-6
UNKNOWN_CHANCE = 0.05  # of a tool that was passed over, where the server does not say
# Past this share of a name, a model that wanted another ending, as "dosage" for "dose", still meant that tool.
TELLING_SHARE = 0.75


@dataclass
class Proposal:
    """A call that the model wrote and that has not been checked yet."""

    call: Call
    name_chance: float | None = None  # None where the server reports no probabilities
    value_chances: dict[str, float] = field(default_factory=dict)


def log_odds(chance: float) -> float:
    chance = min(max(chance, LEAST), 1 - LEAST)
    return math.log(chance / (1 - chance))


def call_odds(answer: Chunk) -> float | None:
    """Returns the log-odds that a reply begins as a call, by its first token's alternatives."""
    if not answer.logprobs or not (options := answer.logprobs[0].get("top_logprobs")):
        return None
    return log_odds(sum(math.exp(one["logprob"]) for one in options if re.match(r"\s*(\[|\{|<(?!\|))", one["token"])))


def first_name(answer: Chunk) -> str:
    """Returns the first call's name, as soon as it is whole."""
    return found[1] if (found := _NAME.search(answer.text)) else ""


def name_chances(answer: Chunk, names: Sequence[str]) -> dict[str, float]:
    """Returns the chance of each name in the first call. For one that was not written, it is an upper bound."""
    found = _NAME.search(answer.text)
    if not found or not _has_chances(answer):
        return {}
    return {name: _name_chance(answer, found.start(1), name, names) for name in names}


def _name_chance(answer: Chunk, start: int, name: str, names: Sequence[str]) -> float:
    wanted, total, end = f'{answer.text[:start]}{name}"', 0.0, 0
    for token in answer.logprobs:
        rest, end = wanted[end:], end + len(token["token"])
        if end <= start:
            continue
        if not _agree(rest, token["token"]):
            options = token.get("top_logprobs") or []
            fitting = [one["logprob"] for one in options if one["token"] and _agree(rest, one["token"])]
            unlisted = min((one["logprob"] for one in options), default=math.log(UNKNOWN_CHANCE))
            return math.exp(total + max(fitting, default=unlisted))
        total += token["logprob"]
        is_unique = sum(other.startswith(wanted[start:end]) for other in names) <= 1
        if is_unique and end - start >= TELLING_SHARE * len(name):
            break
    return math.exp(total)


def _agree(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def _has_chances(answer: Chunk) -> bool:
    return "".join(token["token"] for token in answer.logprobs) == answer.text


def read_proposals(answer: Chunk) -> list[Proposal]:
    """Returns the finished calls of a list that may still be growing."""
    proposals, text, place = [], answer.text, 0
    while (start := text.find("{", place)) >= 0:
        try:
            entry, place = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            break
        if isinstance(entry.get("name"), str) and isinstance(entry.get("arguments"), dict):
            call = Call(name=entry["name"], arguments=entry["arguments"], origin="guided")
            proposals.append(_weighed(call, answer, start))
    return proposals


def _weighed(call: Call, answer: Chunk, start: int) -> Proposal:
    if not _has_chances(answer):
        return Proposal(call)
    fields = _spans(answer.text, start)
    values = _spans(answer.text, fields["arguments"][0])
    chances = {name: _chance(answer, *span) for name, span in values.items()}
    return Proposal(call, _chance(answer, *fields["name"]), chances)


def _spans(text: str, start: int) -> dict[str, tuple[int, int]]:
    """Returns where each value stands in the valid JSON object that opens at `start`."""
    spans, place = {}, start + 1
    while key := re.compile(r'[\s,]*("(?:[^"\\]|\\.)*")\s*:\s*').match(text, place):
        _, place = _DECODER.raw_decode(text, key.end())
        spans[_DECODER.decode(key[1])] = (key.end(), place)
    return spans


def _chance(answer: Chunk, start: int, end: int) -> float:
    """Servers report a token's probability before the grammar, so a value that was forced gets a low one."""
    total, place = 0.0, 0
    for token in answer.logprobs:
        if place < end and place + len(token["token"]) > start and any(map(str.isalnum, token["token"])):
            total += token["logprob"]
        place += len(token["token"])
    return math.exp(total)
