"""Changes a request that a service has refused. The refusal's own words pick the change, never the model's name."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pannier.servers.base import Json, ModelInfo
from pannier.store.preferences import Preference, Preferences

_LEARNED = Preference("adaptations", list[str], [])
# The user can give another value, except for logprobs, and that one may well be taken.
_OUT_OF_RANGE = re.compile(r"\brange\b|between \W?\d|(less|greater) than|(above|below) m|too (large|long|many)", re.I)


@dataclass(frozen=True)
class Adaptation:
    trigger: str  # a pattern for the refusal
    apply: Callable[[Json], Json]
    notice: str  # follows the model's name


def _without(fields: Json, *names: str) -> Json:
    return {name: value for name, value in fields.items() if name not in names}


def _left_out(name: str, *others: str) -> Adaptation:
    trigger = name.replace("_", ".?")
    notice = f"refuses the setting {name}, so it is not sent"
    return Adaptation(rf"(\b|_){trigger}\b", lambda body: _without(body, name, *others), notice)


def _in_replies(change: Callable[[Json], Json]) -> Callable[[Json], Json]:
    return lambda body: body | {"messages": [change(m) if m["role"] == "assistant" else m for m in body["messages"]]}


def _signed(message: Json) -> Json:
    # Google documents this value for calls that another model made.
    signature = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
    calls = message.get("tool_calls")
    return message | {"tool_calls": [signature | calls[0], *calls[1:]]} if calls else message


def _renamed_limit(body: Json) -> Json:
    return {"max_completion_tokens" if name == "max_tokens" else name: value for name, value in body.items()}


def _schema_in_words(body: Json) -> Json:
    if not (held := body.get("response_format", {}).get("json_schema")):
        return body
    *earlier, last = body["messages"]
    words = f"Answer only with JSON that follows this schema: {json.dumps(held['schema'], ensure_ascii=False)}"
    joins = last["role"] == "user" and isinstance(last["content"], str)
    ending = [last | {"content": f"{last['content']}\n\n{words}"}] if joins else [last, _user(words)]
    return body | {"messages": earlier + ending, "response_format": {"type": "json_object"}}


def _user(text: str) -> Json:
    return {"role": "user", "content": text}


def _loose_schema(body: Json) -> Json:
    held = body.get("response_format", {}).get("json_schema")
    return (
        body | {"response_format": {"type": "json_schema", "json_schema": _without(held, "strict")}} if held else body
    )


# Where a refusal fits several, the first is tried first. The keys are stored.
ADAPTATIONS = {
    "limit": Adaptation("max_completion_tokens", _renamed_limit, "takes its token limit as max_completion_tokens"),
    "no_reasoning": Adaptation(
        r"tools.*reasoning_effort|reasoning_effort.*tools",
        lambda body: body | {"reasoning_effort": "none"} if "tools" in body else body,
        "takes tools only with its reasoning switched off, so it is",
    ),
    "unsent_reasoning": Adaptation(
        r"^(?!.*(passed back|missing)).*reasoning_(content|details)",
        _in_replies(lambda message: _without(message, "reasoning_content", "reasoning_details")),
        "refuses its earlier reasoning, so that is not sent back",
    ),
    "blank_reasoning": Adaptation(
        "reasoning_content",
        _in_replies(lambda message: {"reasoning_content": " "} | message),
        "needs reasoning with every earlier reply, so a blank stands where none was kept",
    ),
    "signature": Adaptation(
        "thought.?signature", _in_replies(_signed), "needs its signature on every call, so a stand-in goes with others'"
    ),
    "loose_schema": Adaptation(
        r"\bstrict\b|invalid schema for response", _loose_schema, "is not held strictly to schemas"
    ),
    "schema_in_words": Adaptation(
        r"^(?!.*invalid schema)(?=.*(response.format|json.schema)).*(unavailable|unsupported|not support|unknown)",
        _schema_in_words,
        "cannot be held to a schema, so it is asked for one in words",
    ),
    "logprobs": _left_out("logprobs", "top_logprobs"),
    **{name: _left_out(name) for name in ("stream_options", "chat_template_kwargs", "tool_choice", "seed", "stop")},
    **{name: _left_out(name) for name in ("presence_penalty", "frequency_penalty", "top_p", "temperature")},
}


def adapted(body: Json, names: Iterable[str]) -> Json:
    for name in names:
        body = ADAPTATIONS[name].apply(body)
    return body


def next_to_try(body: Json, reason: str) -> str | None:
    """Returns the first adaptation that the refusal points to and that would change this body."""
    if _OUT_OF_RANGE.search(reason) and "logprobs" not in reason:
        return None
    fitting = (name for name, one in ADAPTATIONS.items() if re.search(one.trigger, reason, re.I))
    return next((name for name in fitting if ADAPTATIONS[name].apply(body) != body), None)


def learned(preferences: Preferences, model: ModelInfo) -> list[str]:
    return [name for name in preferences.get(_LEARNED.of(model.digest)) if name in ADAPTATIONS]


def remember(preferences: Preferences, model: ModelInfo, names: list[str]) -> None:
    preferences.set(_LEARNED.of(model.digest), names)


def notice(model: ModelInfo, name: str) -> str:
    return f"{model.label} {ADAPTATIONS[name].notice}."
