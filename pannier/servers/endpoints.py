"""Servers that the owner has added beside Pannier's own Ollama."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

import httpx
from pydantic import BaseModel

from pannier.core.errors import PannierError, ServerError
from pannier.core.network import is_loopback
from pannier.servers.base import ModelInfo, Server
from pannier.servers.keys import read_key
from pannier.servers.ollama import Ollama, url_from_host
from pannier.servers.openai import OpenAICompatible
from pannier.servers.openai_wire import software
from pannier.store.preferences import Preference, Preferences

Api = Literal["openai", "ollama"]
Place = Literal["detect", "here", "away"]

# Between an endpoint's name and a model's. No name in Ollama can hold it.
SEPARATOR = "::"


class Endpoint(BaseModel):
    name: str
    url: str
    api: Api = "openai"
    key_name: str = ""
    window: int | None = None  # for a model whose window the server does not tell
    place: Place = "detect"  # matters at a loopback address, which may be a tunnel or a gateway
    models: list[ModelInfo] = []  # as last listed, so that nothing is sent to it until the user asks

    @property
    def prefix(self) -> str:
        return self.name + SEPARATOR

    @property
    def is_loopback(self) -> bool:
        return is_loopback(httpx.URL(self.url).host)


_ENDPOINTS = Preference("endpoints", dict[str, Endpoint], {})


def base_url(typed: str, api: Api) -> str:
    """Takes an address as people copy it: with or without a scheme, /v1, or the route after that."""
    typed = re.sub(r"(?<![:/])(/chat/completions|/models|/api/chat)?/*$", "", typed.strip(), count=1)
    if re.search(r"@|[?#]", typed):
        raise PannierError("An address with a password or a query would store a secret; give the key by its name.")
    if "://" not in typed and typed:
        on_own_port = api == "ollama" or re.search(r":\d+(/|$)", typed)
        typed = url_from_host(typed) if on_own_port else f"https://{typed}"
    if not re.fullmatch(r"https?://[^\s/]+\S*", typed, re.I):
        raise PannierError("That is not a server's address; write it like http://192.168.1.20:8000/v1.")
    url = url_from_host(typed)
    if api == "ollama":
        return url.removesuffix("/v1").removesuffix("/api")
    return url if re.search(r"/v\d", httpx.URL(url).path) else f"{url}/v1"


class Endpoints:
    def __init__(self, home: Path, preferences: Preferences) -> None:
        self._home, self._preferences = home, preferences
        self._servers: dict[tuple[str, ...], Server] = {}

    @property
    def all(self) -> dict[str, Endpoint]:
        """Read afresh, as another Pannier or a restored backup may have changed them."""
        return self._preferences.get(_ENDPOINTS)

    def _store(self, name: str, endpoint: Endpoint | None) -> None:
        self._preferences.set(_ENDPOINTS, {key: one for key, one in (self.all | {name: endpoint}).items() if one})

    def owner_of(self, model_id: str) -> Endpoint | None:
        name, separator, _ = model_id.partition(SEPARATOR)
        return self.all.get(name.lower()) if separator else None

    def server(self, endpoint: Endpoint) -> Server:
        def key() -> str:
            return read_key(endpoint.key_name, self._home) if endpoint.key_name else ""

        identity = endpoint.name, endpoint.url, endpoint.api, endpoint.key_name
        if identity not in self._servers:
            given = endpoint.url, endpoint.prefix, key, endpoint.name
            is_ollama = endpoint.api == "ollama"
            self._servers[identity] = Ollama(*given) if is_ollama else OpenAICompatible(*given, self._preferences)
        return self._servers[identity]

    async def add(self, endpoint: Endpoint, *, allow_unencrypted_key: bool = False) -> Endpoint:
        """Keeps an endpoint only once it has listed its models."""
        name = endpoint.name.strip().lower()
        if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,29}", name):
            raise PannierError("Give the server a name of up to 30 letters, digits and hyphens, such as gpu-box.")
        if name in self.all:
            raise PannierError(f"There is already a server called {name}; remove it, or choose another name.")
        tidied = {"name": name, "url": base_url(endpoint.url, endpoint.api), "key_name": endpoint.key_name.strip()}
        endpoint = endpoint.model_copy(update=tidied)
        is_exposed = endpoint.key_name and endpoint.url.startswith("http:") and not endpoint.is_loopback
        if is_exposed and not allow_unencrypted_key:
            raise PannierError(
                "Over http://, anyone on the network could read the key, so it was not sent; "
                "give an https:// address, or allow it under More."
            )
        endpoint.models = await self._list(endpoint)
        self._store(name, endpoint)
        return endpoint

    async def refresh(self, endpoint: Endpoint) -> list[ModelInfo]:
        models = await self._list(endpoint)
        if models != endpoint.models and endpoint.name in self.all:
            self._store(endpoint.name, endpoint.model_copy(update={"models": models}))
        return models

    async def _list(self, endpoint: Endpoint) -> list[ModelInfo]:
        models = await self.server(endpoint).models()
        if endpoint.api == "openai" and any(software(model) == "ollama" for model in models):
            # Ollama's /v1 takes no window and cuts a long prompt in silence, so its own API is used if it answers.
            own = endpoint.model_copy(update={"api": "ollama", "url": base_url(endpoint.url, "ollama")})
            with suppress(ServerError):
                models = await self.server(own).models()
                endpoint.api, endpoint.url = own.api, own.url
        if not (endpoint.window or all(model.window for model in models if "completion" in model.capabilities)):
            raise PannierError(
                f"{endpoint.name} does not tell its models' context window, and may cut a longer prompt in silence; "
                "add it with the window given under More."
            )
        return [_as_told(endpoint, model) for model in models]

    async def remove(self, name: str) -> None:
        self._store(name, None)

    async def close(self) -> None:
        for server in self._servers.values():
            await server.close()


def _as_told(endpoint: Endpoint, model: ModelInfo) -> ModelInfo:
    """Adds what only the owner knows. Their word cannot make another machine, or a cloud model, local."""
    address, remote_host = httpx.URL(endpoint.url).netloc.decode(), model.remote_host
    if endpoint.is_loopback and endpoint.place == "away":
        remote_host = remote_host or address
    elif endpoint.is_loopback and endpoint.place == "here" and remote_host == address:
        remote_host = ""
    return replace(model, remote_host=remote_host, window=model.window or endpoint.window or 0)
