"""The servers that Pannier knows, and the models on them."""

import asyncio
import contextlib
import os
from pathlib import Path
from typing import Protocol

from pannier.core.errors import NoModel, PannierError, ServerDown, ServerError
from pannier.servers.base import ModelInfo, Server
from pannier.servers.endpoints import SEPARATOR, Endpoint, Endpoints
from pannier.servers.keys import read_key
from pannier.servers.ollama import Ollama, url_from_host
from pannier.servers.openai_wire import software
from pannier.store.preferences import Preference, Preferences

CHOSEN_MODEL = Preference("default_model", str, "")
EMBEDDING_MODEL = "granite-embedding-107m-multilingual"  # the one that the set-up offers


class Managed(Protocol):
    """An Ollama that starts and stops with Pannier. Both methods block."""

    @property
    def kind(self) -> str:
        """Is "private", "installed" or, if the set-up has chosen none, empty."""

    def join(self) -> str:
        """Starts it if need be, and returns its address."""

    def leave(self) -> None: ...


def is_called(model: ModelInfo, name: str) -> bool:
    return name.lower() in (model.id.lower(), model.label.lower())


def _for_chat(models: list[ModelInfo]) -> list[ModelInfo]:
    return [model for model in models if "completion" in model.capabilities]


class Servers:
    def __init__(self, home: Path, preferences: Preferences, managed: Managed) -> None:
        host = os.environ.get("OLLAMA_HOST", "").strip()
        self.host_is_set = bool(host)
        url = url_from_host(host)
        # OLLAMA_API_KEY is a key to Ollama's cloud, and goes nowhere else.
        self.ollama = Ollama(url, key=lambda: read_key("OLLAMA_API_KEY", home) if url == "https://ollama.com" else "")
        self.managed = managed
        self.endpoints = Endpoints(home, preferences)
        self._preferences = preferences
        self._own: list[ModelInfo] = []
        self._joined = False
        self._joining = asyncio.Lock()

    @property
    def known(self) -> list[ModelInfo]:
        """Chat models as last listed, for pages that must not wait."""
        return _for_chat(self._listed)

    @property
    def own_host(self) -> str:
        """Is empty unless OLLAMA_HOST names another machine."""
        return self.ollama.http.remote_host

    @property
    def _listed(self) -> list[ModelInfo]:
        return [*self._own, *(model for one in self.endpoints.all.values() for model in one.models)]

    @property
    def _is_managed(self) -> bool:
        return not self.host_is_set and bool(self.managed.kind)

    async def start(self) -> None:
        """Starts the Ollama that the set-up chose, so that it is ready by the first message."""
        if self._is_managed:
            with contextlib.suppress(PannierError):  # the first request for a model reports it
                await self.own_models()

    async def own_models(self) -> list[ModelInfo]:
        """Lists every model of Pannier's own Ollama, starting that if it is Pannier's to start."""
        asked = self.ollama
        try:
            # The models are in the private Ollama, so it is used whatever else runs.
            if not (self._joined or self.host_is_set) and self.managed.kind == "private":
                await self._join(asked)
                asked = self.ollama
            try:
                self._own = await asked.models()
            except ServerError as error:
                if not (self._is_managed and (self._joined or isinstance(error, ServerDown))):
                    raise
                await self._join(asked)
                self._own = await self.ollama.models()
        except ServerDown:
            self._own = []
            raise
        return self._own

    async def _join(self, failed: Ollama) -> None:
        async with self._joining:
            if self.ollama is failed:
                url = await asyncio.to_thread(self.managed.join)
                self._joined = True
                if url != failed.url:
                    self.ollama = Ollama(url)
                    await failed.close()

    async def leave_managed(self) -> None:
        self._joined = False
        await asyncio.to_thread(self.managed.leave)

    async def chat_models(self) -> list[ModelInfo]:
        """Lists Ollama's chat models afresh, followed by the endpoints' as last listed."""
        try:
            await self.own_models()
        except ServerDown:
            if not self.known:
                raise
        return self.known

    def match(self, wanted: str) -> ModelInfo | None:
        """Picks from the known models. With no name given it is never a cloud model, nor a remote endpoint's."""
        if wanted:
            return next((model for model in self.known if is_called(model, wanted)), None)
        # An OLLAMA_HOST on another machine is the user's own choice.
        own = [model for model in _for_chat(self._own) if model.remote_host == self.own_host]
        usable = own + [model for model in self.known if not model.remote_host]
        default = self._preferences.get(CHOSEN_MODEL)
        return min(usable, key=lambda model: model.id != default, default=None)

    async def find(self, wanted: str) -> tuple[Server, ModelInfo]:
        """Asks no server but the model's own."""
        if endpoint := self.endpoints.owner_of(wanted):
            return await self._find_at(endpoint, wanted)
        if SEPARATOR in wanted:
            name = wanted.partition(SEPARATOR)[0]
            raise PannierError(f"There is no server called {name}; add it on the Models page, or choose another model.")
        try:
            # Listed afresh for each turn: a name may since have become another model, or one off this machine.
            own = _for_chat(await self.own_models())
        except ServerDown:
            if wanted or not self.match(""):
                raise
            own = []
        if model := self.match(wanted):
            if SEPARATOR not in model.id:
                return self.ollama, model
            server, model = await self.find(model.id)
            return await self.find("") if model.remote_host else (server, model)  # it has moved since it was listed
        if not (own and wanted):
            others = ", or choose one that is not on this machine by its name" if self.known else ""
            raise NoModel(f"Ollama has no chat model of its own yet; run `pannier setup` to get one{others}.")
        raise PannierError(
            f"The model {wanted} is not installed; run `pannier setup --model {wanted}`, or use one of {_names(own)}."
        )

    async def _find_at(self, endpoint: Endpoint, wanted: str) -> tuple[Server, ModelInfo]:
        model = self.match(wanted)
        # What is known to be remote stays so; what was on this machine is checked, as for Ollama's own.
        if model is None or not model.remote_host or software(model) == "ollama":
            models = _for_chat(await self.endpoints.refresh(endpoint))
            if (model := self.match(wanted)) is None:
                remedy = f"use one of {_names(models)}" if models else "load a model there"
                raise PannierError(f"{endpoint.name} does not serve {wanted.partition(SEPARATOR)[2]}; {remedy}.")
        return self.endpoints.server(endpoint), model

    async def embedder(self, wanted: str = "") -> tuple[Server, ModelInfo] | None:
        """Finds an embedding model. With no name given it is one on this machine, and the same one each time."""
        with contextlib.suppress(ServerError):
            await self.own_models()
        models = [model for model in self._listed if "embedding" in model.capabilities]
        fitting = [model for model in models if (is_called(model, wanted) if wanted else not model.remote_host)]
        if not (model := min(fitting, key=lambda one: (not is_called(one, EMBEDDING_MODEL), one.id), default=None)):
            return None
        if not (endpoint := self.endpoints.owner_of(model.id)):
            return self.ollama, model
        with contextlib.suppress(PannierError):
            if wanted or model in await self.endpoints.refresh(endpoint):  # it may have moved off this machine
                return self.endpoints.server(endpoint), model
        return None

    async def close(self) -> None:
        await self.endpoints.close()
        await self.ollama.close()
        await self.leave_managed()


def _names(models: list[ModelInfo]) -> str:
    return ", ".join(model.label for model in models[:8])
