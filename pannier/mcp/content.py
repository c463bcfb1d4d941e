"""Turns what a server sends into text."""

import json

import mcp_types as types


def result_text(result: types.CallToolResult) -> str:
    """Structured content mostly repeats the text, so it is used only where there is none."""
    parts = [block_text(block) for block in result.content]
    if result.structured_content is not None and not any(block.type == "text" for block in result.content):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts)


def prompt_text(result: types.GetPromptResult) -> str:
    """Returns a prompt as one message. If the assistant has lines in it, each is marked with its speaker."""
    if all(message.role == "user" for message in result.messages):
        return "\n\n".join(block_text(message.content) for message in result.messages)
    return "\n\n".join(f"{message.role.title()}: {block_text(message.content)}" for message in result.messages)


def block_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"[Resource {block.name}: {block.uri}]"
        case types.EmbeddedResource():
            return f"[A binary file, left out: {block.resource.uri}]"
    return f"[An {block.type} ({block.mime_type}), left out]"
