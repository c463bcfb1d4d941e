"""Finds templates that print a tool as a Go struct instead of JSON, as Qwen's do in Ollama's library."""

import re
from dataclasses import replace

from pannier.core.errors import ServerError
from pannier.core.settings import Settings
from pannier.servers.base import Json, ModelInfo, Request, Server
from pannier.store.preferences import Preference, Preferences

_PROBE: Json = {
    "type": "function",
    "function": {
        "name": "probe",
        "description": "A probe.",
        "parameters": {"type": "object", "properties": {"text": {"type": "string", "description": "Any text."}}},
    },
}


def is_garbled(rendered_prompt: str) -> bool:
    return re.search(r"\{object <nil> <nil> ", rendered_prompt) is not None


async def garbles_tools(server: Server, request: Request) -> bool:
    """Rendering reads nothing, so the cached prompt stays. Raises ServerError if the server cannot render."""
    return is_garbled(
        await server.render(replace(request, messages=[{"role": "user", "content": "?"}], tools=[_PROBE]))
    )


async def template_garbles(server: Server, model: ModelInfo, settings: Settings, preferences: Preferences) -> bool:
    """Renders once for each model, and only if its template prints tools: rendering loads the model."""
    if ".Tools" not in model.template or model.remote_host:
        return False
    key = Preference[bool | None](f"garbles_tools:{model.digest}", bool | None, None)  # type: ignore[arg-type]
    if preferences.get(key) is None:
        request = Request(model, [], settings.window(model.window), 1, settings.temperature, settings.top_p)
        try:
            preferences.set(key, await garbles_tools(server, request))
        except ServerError:
            return False  # the turn's own request brings the server's error, if it has one
    return bool(preferences.get(key))
