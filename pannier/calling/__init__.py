"""How a model is told about tools and how its calls are read."""

from pannier.calling.auto import auto_mode
from pannier.calling.garbling import garbles_tools, is_garbled, template_garbles
from pannier.calling.guided import Guided
from pannier.calling.mode import Asked, Mode, Setup
from pannier.calling.native import Native
from pannier.calling.plain import Plain
from pannier.core.settings import Settings
from pannier.servers.base import ModelInfo, Server
from pannier.store.preferences import Preferences
from pannier.tools.tool import Tool

__all__ = ["Mode", "choose_mode", "garbles_tools", "is_garbled"]


async def choose_mode(
    server: Server, model: ModelInfo, settings: Settings, tools: list[Tool], preferences: Preferences, asked: Asked
) -> Mode:
    setup = Setup(settings, tools, settings.window(model.window), asked)
    if not tools:
        return Plain(setup)
    wanted = auto_mode(preferences, model) if settings.tool_mode == "auto" else settings.tool_mode
    if wanted == "native" and "tools" in model.capabilities:
        return Native(setup, await template_garbles(server, model, settings, preferences))
    return Guided(setup)
