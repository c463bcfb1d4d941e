"""Turns what a server sends into text for the model, and pictures and files for the user."""

import base64
import json
import mimetypes
from typing import Any
from urllib.parse import unquote

import mcp_types as types

from pannier.core import outputs
from pannier.core.outputs import Output, Result


def tool_result(result: types.CallToolResult) -> Result:
    parts, shown = [], []
    data = "" if _repeats_text(result) else json.dumps(result.structured_content, ensure_ascii=False)
    for block in result.content:
        if encoded := _encoded(block):
            data = data.replace(json.dumps(encoded), '"[attached]"')
        if encoded and (output := _output(block, encoded)):
            shown.append(output)
            parts.append(outputs.describe(output))
        else:
            parts.append(_block_text(block))
    return Result("\n".join([*parts, data] if data else parts), shown)


def prompt_text(result: types.GetPromptResult) -> str:
    """Returns a prompt as one message. If the assistant has lines in it, each is marked with its speaker."""
    if all(message.role == "user" for message in result.messages):
        return "\n\n".join(_block_text(message.content) for message in result.messages)
    return "\n\n".join(f"{message.role.title()}: {_block_text(message.content)}" for message in result.messages)


def _repeats_text(result: types.CallToolResult) -> bool:
    """Most servers send their data twice, with a bare value or a list wrapped under one key."""
    data = result.structured_content
    texts = [block.text for block in result.content if block.type == "text"]
    values = list(map(_parsed, texts))
    blocks = [block.model_dump(by_alias=True, exclude_none=True) for block in result.content]
    said = [*texts, *values, texts, values, blocks] if blocks else []
    wrapped = [*data.values()] if isinstance(data, dict) and list(data) in (["result"], ["content"]) else []
    return data is None or any(one in said for one in (data, *wrapped))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _encoded(block: types.ContentBlock) -> str:
    match block:
        case types.ImageContent() | types.AudioContent():
            return block.data
        case types.EmbeddedResource(resource=types.BlobResourceContents(blob=blob)):
            return blob
    return ""


def _output(block: Any, encoded: str) -> Output | None:
    if block.type == "resource":
        name, media_type = unquote(block.resource.uri), block.resource.mime_type or ""
    else:
        name, media_type = block.type + (mimetypes.guess_extension(block.mime_type) or ""), block.mime_type
    try:
        return outputs.file(name, base64.b64decode(encoded), media_type)
    except ValueError:
        return None


def _block_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"[Resource {block.name}: {block.uri}]"
        case types.EmbeddedResource():
            return f"[A binary file, left out: {block.resource.uri}]"
    return f"[An {block.type} ({block.mime_type}), left out]"
