"""The prompt as the model reads it, after its own chat template."""

import re
from dataclasses import dataclass, field

from pannier.calling.garbling import is_garbled
from pannier.chat.dialogue import Dialogue
from pannier.core.errors import ServerError
from pannier.prompts.templates import expand
from pannier.servers.base import ModelInfo, Request

# No server says which tokens of a prompt are special, so they are known by the shapes that model families give them.
SPECIAL_TOKEN = re.compile(
    r"(<[|｜][^<>\s]{1,40}>|<[^<>\s]{1,40}\|>|<</?SYS>>|\[/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_[A-Z]+)\]"
    r"|</?(?:s|bos|eos|think|tool_call|tool_response|(?:start|end)_of_\w{1,20})>)"
)


@dataclass(frozen=True)
class Preview:
    model: ModelInfo
    request: Request
    rendered: str | None
    why_not: str = ""
    warnings: list[str] = field(default_factory=list)


async def preview(dialogue: Dialogue, text: str) -> Preview:
    """Renders the request that sending `text` would start with. The model reads nothing, so its cache stays."""
    tail = dialogue.mode.opening(expand(dialogue.user, text, dialogue.settings))
    request = dialogue.request(dialogue.prompt(tail))
    try:
        rendered = await dialogue.server.render(request)
    except ServerError as error:
        return Preview(dialogue.model, request, None, str(error))
    return Preview(dialogue.model, request, rendered, warnings=_warnings(request, rendered))


def _warnings(request: Request, rendered: str) -> list[str]:
    warnings, first = [], request.messages[0]
    if first["role"] == "system" and "".join(first["content"].split()) not in "".join(rendered.split()):
        warnings.append(
            "This model's template drops the system prompt, so the model never reads it. "
            "Put the instructions in the preset's message template, or choose another model."
        )
    if any(tool["function"]["name"] not in rendered for tool in request.tools):
        warnings.append("This model's template leaves tools out of the prompt. Set the tool mode to guided.")
    elif request.tools and is_garbled(rendered):
        warnings.append("This model's template garbles the tools: they are not JSON. Set the tool mode to guided.")
    return warnings
