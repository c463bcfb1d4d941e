"""Reads calls from a reply together with how sure the model was of each part."""

import json
import math
import re
from dataclasses import dataclass, field

from pannier.messages import Call
from pannier.servers.base import Chunk

_DECODER = json.JSONDecoder(strict=False)
_LEAST = 1e-4


@dataclass
class Proposal:
    """A call that the model wrote and that has not been checked yet."""

    call: Call
    name_chance: float | None = None  # None where the server reports no probabilities
    value_chances: dict[str, float] = field(default_factory=dict)


def call_odds(answer: Chunk) -> float | None:
    """Returns the log-odds that a reply begins as a call, by its first token's alternatives."""
    if not answer.logprobs or not (options := answer.logprobs[0].get("top_logprobs")):
        return None
    chance = sum(math.exp(one["logprob"]) for one in options if re.match(r"\s*(\[|\{|<(?!\|))", one["token"]))
    chance = min(max(chance, _LEAST), 1 - _LEAST)
    return math.log(chance / (1 - chance))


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
    if "".join(token["token"] for token in answer.logprobs) != answer.text:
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
