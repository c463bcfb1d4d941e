"""How a model is told about tools and how its calls are read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pannier.calling.auto import auto_mode
from pannier.calling.garbling import garbles_tools, is_garbled, template_garbles
from pannier.calling.guided import Guided
from pannier.calling.mode import Head, Mode
from pannier.calling.native import Native
from pannier.calling.plain import Plain

if TYPE_CHECKING:
    from pannier.chat.dialogue import Dialogue

__all__ = ["Head", "Mode", "choose_mode", "garbles_tools", "is_garbled"]


async def choose_mode(dialogue: Dialogue) -> Mode:
    if not dialogue.tools:
        return Plain(dialogue)
    wanted = dialogue.settings.tool_mode
    if wanted == "auto":
        wanted = auto_mode(dialogue.engine, dialogue.model)
    if wanted == "native" and "tools" in dialogue.model.capabilities:
        return Native(dialogue, await template_garbles(dialogue))
    return Guided(dialogue)
