"""Token estimates. Ollama has no way to count without reading."""

import json
import math
import string
from collections.abc import Sequence

from pannier.core.requests import Ending
from pannier.servers.base import Json, ModelInfo, Request, WireMessage
from pannier.store.preferences import Preference, Preferences

IMAGE_TOKENS = 768
MESSAGE_TOKENS = 5
# Tokenizers differ most in these, so each has a correction of its own.
KINDS = ("letters", "symbols", "other_scripts", "framing", "tools")
# A short prompt is mostly template, so its count should move the corrections little.
SHORT_PROMPT_TOKENS = 100

_LETTERS, _DIGITS = string.ascii_letters.encode(), string.digits.encode()
_BEYOND_ASCII = bytes(range(128, 256))

Amounts = dict[str, float]
_SCALES = Preference("token_scales", Amounts, {})


def _of_text(text: str) -> Amounts:
    data = text.encode(errors="replace")
    narrow = data.translate(None, _BEYOND_ASCII)
    unlettered = narrow.translate(None, _LETTERS)
    signs = unlettered.translate(None, _DIGITS)
    return {
        "letters": (len(narrow) - len(unlettered)) / 4 + narrow.count(b"  ") / 4,
        "symbols": len(unlettered) - len(signs) + 0.8 * (len(signs) - signs.count(b" ")),
        "other_scripts": (len(data) - len(narrow)) / 2,
    }


def _of_messages(messages: Sequence[WireMessage]) -> Amounts:
    calls = [call["function"] for message in messages for call in message.get("tool_calls", ())]
    texts = [message["content"] + message.get("thinking", "") for message in messages]
    texts += [json.dumps(call, ensure_ascii=False) for call in calls]
    # Templates wrap a call, and its result, in tags of their own.
    return _of_text("".join(texts)) | {"framing": MESSAGE_TOKENS * (len(messages) + 3 * len(calls))}


def _of_tools(tools: Sequence[Json]) -> Amounts:
    return {"tools": len(json.dumps(tools, ensure_ascii=False).encode()) / 3.5 if tools else 0}


def estimate(text: str) -> int:
    """Returns the tokens of a text for a typical model."""
    return math.ceil(sum(_of_text(text).values()))


class Counter:
    """Estimates for one model, corrected by its server's counts."""

    def __init__(self, preferences: Preferences, model: ModelInfo) -> None:
        self._preferences, self._preference = preferences, _SCALES.of(model.digest or model.id)
        self._scales: Amounts = dict.fromkeys(KINDS, 1.0) | preferences.get(self._preference)

    def _total(self, amounts: Amounts) -> int:
        return math.ceil(sum(self._scales[kind] * amount for kind, amount in amounts.items()))

    def text(self, text: str) -> int:
        return self._total(_of_text(text))

    def messages(self, messages: Sequence[WireMessage]) -> int:
        images = sum(len(message.get("images", ())) for message in messages)
        return self._total(_of_messages(messages)) + IMAGE_TOKENS * images

    def tools(self, tools: Sequence[Json]) -> int:
        return self._total(_of_tools(tools))

    def learn(self, request: Request, ending: Ending) -> None:
        """Takes in the server's count of a prompt. Each kind of text takes the blame by its share of that prompt."""
        begun: list[WireMessage] = [{"role": "assistant", "content": request.prefill}] if request.prefill else []
        amounts = _of_messages([*request.messages, *begun]) | _of_tools(request.tools)
        # Some servers give no count, or leave out cached tokens; and an image's cost says nothing about text.
        if ending.prompt_tokens < sum(amounts.values()) / 4 or any(one.get("images") for one in request.messages):
            return
        error = ending.prompt_tokens - self._total(amounts)
        spread = sum(amount**2 for amount in amounts.values()) + SHORT_PROMPT_TOKENS**2
        for kind, amount in amounts.items():
            self._scales[kind] = min(max(self._scales[kind] + error * amount / spread, 0.3), 5)
        self._preferences.set(self._preference, self._scales)

    def raise_by(self, factor: float) -> None:
        """Raises every estimate after a refusal, which tells that they were low but not by how much."""
        self._scales = {kind: scale * factor for kind, scale in self._scales.items()}
