"""Finds templates that print a tool as a Go struct instead of JSON, as Qwen's do in Ollama's library."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from pannier.core.errors import ServerError
from pannier.servers.base import Json, Request, Server

if TYPE_CHECKING:
    from pannier.chat.dialogue import Dialogue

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


async def template_garbles(dialogue: Dialogue) -> bool:
    """Renders once for each model, and only if its template prints tools: rendering loads the model."""
    model, settings, preferences = dialogue.model, dialogue.settings, dialogue.engine.owner.store.preferences
    if ".Tools" not in model.template or model.remote_host:
        return False
    key = f"garbles_tools:{model.digest}"
    if preferences.get(key) is None:
        request = Request(model, [], dialogue.window, 1, settings.temperature, settings.top_p)
        try:
            preferences.set(key, await garbles_tools(dialogue.server, request))
        except ServerError:
            return False  # the turn's own request brings the server's error, if it has one
    return bool(preferences.get(key))
