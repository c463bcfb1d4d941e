"""The servers that Pannier knows, and the models on them."""

import os
from pathlib import Path

from pannier.errors import NoModel, PannierError
from pannier.servers.base import ModelInfo, Server
from pannier.servers.ollama import Ollama, url_from_host
from pannier.store.preferences import Preferences


class Servers:
    def __init__(self, home: Path, preferences: Preferences) -> None:
        self.ollama = Ollama(url_from_host(os.environ.get("OLLAMA_HOST", "")))
        self.known: list[ModelInfo] = []  # chat models as last listed, for pages that must not wait

    async def start(self) -> None:
        """Starts what has to run before a model can answer."""

    async def chat_models(self) -> list[ModelInfo]:
        self.known = [model for model in await self.ollama.models() if "completion" in model.capabilities]
        return self.known

    def match(self, wanted: str) -> ModelInfo | None:
        """Picks from the known models. With no name given, a model on this machine comes first."""
        if not wanted:
            return min(self.known, key=lambda model: bool(model.remote_host), default=None)
        return next((model for model in self.known if wanted.lower() in (model.id.lower(), model.label.lower())), None)

    async def find(self, wanted: str) -> tuple[Server, ModelInfo]:
        # Listed afresh for each turn: a name may since have become another model, or one off this machine.
        if not await self.chat_models():
            raise NoModel("Ollama has no chat model yet; run `pannier setup` to get one.")
        model = self.match(wanted)
        if model is None:
            names = ", ".join(model.label for model in self.known[:8])
            raise PannierError(
                f"The model {wanted} is not installed; run `ollama pull {wanted}`, or use one of {names}."
            )
        return self.ollama, model

    async def close(self) -> None:
        await self.ollama.close()
