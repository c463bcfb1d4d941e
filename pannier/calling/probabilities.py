"""How sure a model was of what it wrote. Where a server reports no probabilities, the model is believed."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from pannier.servers.base import Chunk, Json

LEAST_LOGPROB = -10.0  # under this, a log-probability tells no more
_APOLOGY_TOKEN = re.compile(r" ?(I|As|Sorry|Ap|Apolog\w*|Unfortunately)$")
_CALL_TOKEN = re.compile(r"\s*(\[|<(?!\|(?!tool)|think))")


def _tokens(answer: Chunk) -> Iterator[tuple[int, Json]]:
    """Yields each token with its place in the text. A stripped code fence, or part of a character, has none."""
    place = 0
    for token in answer.logprobs:
        found = answer.text.find(token["token"], place, place + len(token["token"]) + 1)
        if token["token"] and found >= 0:
            yield found, token
            place = found + len(token["token"])


def _alternatives(token: Json) -> list[Json]:
    return token.get("top_logprobs") or [token]


def call_odds(answer: Chunk) -> float | None:
    """Returns the log-odds that a reply opens with a call, by its first token's alternatives."""
    if answer.thinking or not (answer.logprobs and answer.logprobs[0].get("top_logprobs")):
        return None
    chance, least = _opening_chance(answer, _CALL_TOKEN), math.exp(LEAST_LOGPROB)
    return math.log(max(chance, least) / max(1 - chance, least))


def apology_chance(answer: Chunk) -> float:
    return _opening_chance(answer, _APOLOGY_TOKEN)


def _opening_chance(answer: Chunk, opening: re.Pattern[str]) -> float:
    return sum(math.exp(one["logprob"]) for one in _alternatives(answer.logprobs[0]) if opening.match(one["token"]))


def apologises(answer: Chunk) -> bool:
    return bool(answer.logprobs and not answer.thinking and _APOLOGY_TOKEN.match(answer.logprobs[0]["token"]))


def first_word(answer: Chunk, *, may_apologise: bool = True) -> str:
    """Returns the likeliest first token that starts a sentence, and so opens no call."""
    options = [one["token"] for one in _alternatives(answer.logprobs[0])] if answer.logprobs else []
    starts = (token for token in options if token.lstrip(" ")[:1].isalnum() and not token.islower())
    return next((token for token in starts if may_apologise or not _APOLOGY_TOKEN.match(token)), "")


def logprob_of(answer: Chunk, start: int, wanted: str) -> float:
    """Returns the log-probability of `wanted` at a place. If the model wrote something else, it is an upper bound."""
    total, whole = 0.0, answer.text[:start] + wanted
    for place, token in _tokens(answer):
        rest = whole[place:]
        if place + len(token["token"]) <= start or not rest:
            continue
        if not _agree(rest, token["token"]):
            options = _alternatives(token)
            fitting = [one["logprob"] for one in options if one["token"] and _agree(rest, one["token"])]
            return max(total + max(fitting, default=min(options[-1]["logprob"], LEAST_LOGPROB / 2)), LEAST_LOGPROB)
        total += token["logprob"]
    return max(total, LEAST_LOGPROB)


def _agree(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def value_logprob(answer: Chunk, start: int, name: str, value: Any) -> float:
    """Returns the log-probability of an argument's value. Quotes and brackets say nothing of it."""
    key = re.compile(rf'\b{re.escape(name)}"?\s*[=:]\s*').search(answer.text, start)
    first = key.end() if key else max(answer.text.find("(", start), start)
    last = first + len(json.dumps(value, ensure_ascii=False))
    inside = [token for place, token in _tokens(answer) if place < last and place + len(token["token"]) > first]
    return max(sum(token["logprob"] for token in inside if any(map(str.isalnum, token["token"]))), LEAST_LOGPROB)


def instead_of(answer: Chunk, start: int, unwanted: str) -> tuple[str, float]:
    """Returns the text up to the first token after a place that holds `unwanted`, with the likeliest other token."""
    for place, token in _tokens(answer):
        if place + len(token["token"]) > start and unwanted in token["token"]:
            others = [one for one in _alternatives(token) if one["token"].strip() and unwanted not in one["token"]]
            return (answer.text[:place] + others[0]["token"], others[0]["logprob"]) if others else ("", LEAST_LOGPROB)
    return "", LEAST_LOGPROB
