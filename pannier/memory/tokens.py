"""Token estimates. Ollama has no way to count without reading."""

import json
from collections.abc import Sequence

from pannier.servers.base import Ending, Json, ModelInfo, Request, WireMessage
from pannier.store.preferences import Preferences


def estimate(text: str) -> int:
    """Returns the tokens of a text for a typical model."""
    return (len(text.encode()) + 3) // 4


class Counter:
    """Estimates for one model, corrected by its server's counts."""

    def __init__(self, preferences: Preferences, model: ModelInfo) -> None:
        self._model = model

    def text(self, text: str) -> int:
        return estimate(text)

    def messages(self, messages: Sequence[WireMessage]) -> int:
        return sum(5 + self.text(message["content"]) for message in messages)

    def tools(self, tools: Sequence[Json]) -> int:
        return self.text(json.dumps(tools)) if tools else 0

    def learn(self, request: Request, ending: Ending) -> None:
        """Takes in the server's count of a prompt."""
