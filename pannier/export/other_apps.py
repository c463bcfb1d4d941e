"""Reads one chat of ChatGPT, Claude or Open WebUI. None documents its format, so nearly any field may be missing."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]


class Part(NamedTuple):
    kind: Literal["text", "thinking", "call", "result", "error", "file", "lost"]
    value: Any  # a call's arguments, a file's text, or for what is lost a noun
    name: str = ""  # of the tool or the file


@dataclass
class Node:
    """One of the other app's messages. Several in a row may make one of ours."""

    id: str
    parent: str | None
    role: str = ""  # "user", "assistant", or empty if it shows nothing
    created: float = 0
    model: str = ""
    parts: list[Part] = field(default_factory=list)


@dataclass
class OtherChat:
    app: str
    id: str
    title: str
    created: float
    updated: float
    nodes: list[Node]
    open_id: str | None = None
    system: str = ""
    pinned: bool = False


def read_chat(data: Json) -> OtherChat | None:
    """Tells the app by the content. Returns None if it is none of the three."""
    if "mapping" in data:
        return _chatgpt(data)
    if "chat_messages" in data:
        return _claude(data)
    inner = data.get("chat", data)
    is_open_webui = isinstance(inner, dict) and ("history" in inner or {"models", "messages"} <= inner.keys())
    return _open_webui(data, inner) if is_open_webui else None


def _seconds(when: Any) -> float:
    if isinstance(when, str):
        return datetime.fromisoformat(when).timestamp()
    seconds = float(when or 0)
    while 1e11 < seconds < 1e20:  # milliseconds, or finer
        seconds /= 1000
    return seconds if 0 < seconds < 1e11 else 0


def _parsed(text: Any) -> Any:
    with suppress(ValueError, TypeError):
        return json.loads(text)
    return text


def _texts(blocks: Any) -> str:
    if not isinstance(blocks, list):
        return str(blocks or "")
    return "\n".join(filter(None, (block.get("text") or block.get("content") for block in blocks)))


def _chatgpt(data: Json) -> OtherChat:
    nodes = []
    for key, item in data["mapping"].items():
        message = item.get("message") or {}
        about, author = message.get("metadata") or {}, (message.get("author") or {}).get("role")
        parts = list(_chatgpt_parts(message, about)) if message else []
        is_hidden = author == "system" or (author == "user" and about.get("is_visually_hidden_from_conversation"))
        role = "" if is_hidden or not parts else "user" if author == "user" else "assistant"
        model = about.get("model_slug") or data.get("default_model_slug") or ""
        nodes.append(Node(key, item.get("parent"), role, _seconds(message.get("create_time")), model, parts))
    times = _seconds(data.get("create_time")), _seconds(data.get("update_time"))
    chat_id, pinned = data.get("conversation_id") or data.get("id") or "", bool(data.get("pinned_time"))
    return OtherChat("ChatGPT", chat_id, data.get("title") or "", *times, nodes, data.get("current_node"), "", pinned)


def _chatgpt_parts(message: Json, about: Json) -> Iterator[Part]:
    content, author = message.get("content") or {}, message.get("author") or {}
    pieces = [content.get("text"), content.get("result")]
    for piece in content.get("parts") or []:
        if isinstance(piece, dict) and "text" not in piece:
            yield Part("lost", "image" if "image" in piece.get("content_type", "") else "recording")
        else:
            pieces.append(piece["text"] if isinstance(piece, dict) else piece)
    files = (one for one in about.get("attachments") or [] if "width" not in one)  # an image is listed twice
    yield from (Part("lost", "attached file") for _ in files)
    if content.get("content_type") == "user_editable_context":
        yield Part("lost", "custom instruction")
    if thoughts := _texts(content.get("thoughts")):
        yield Part("thinking", thoughts)
    if not (text := "\n".join(filter(None, pieces))):
        return
    if author.get("role") == "tool":
        # The first reasoning models' thoughts came from a tool of this name.
        yield Part("thinking" if author.get("name") == "a8km123" else "result", text, author.get("name") or "tool")
    elif author.get("role") == "assistant" and (message.get("recipient") or "all") != "all":
        yield Part("call", _parsed(text), message["recipient"])
    else:
        yield Part("text", _with_links(text, about) if author.get("role") == "assistant" else text)


def _with_links(text: str, about: Json) -> str:
    """ChatGPT leaves a mark where its page draws a source or a name, and says in the metadata what it stands for."""
    shown = {one.get("matched_text"): one.get("alt") for one in about.get("content_references") or []}
    for one in about.get("citations") or []:
        if url := (one.get("metadata") or {}).get("url"):
            shown[text[one.get("start_ix") : one.get("end_ix")]] = f" ([source](<{url}>))"

    def replacement(mark: re.Match[str]) -> str:
        name = re.match('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"', mark[0])
        return shown.get(mark[0]) or (name[1] if name else "")

    return re.sub("\ue200[^\ue200\ue201]*\ue201|【[^【】†]*†[^【】]*】|[\ue203\ue204\ue206]", replacement, text)


def _claude(data: Json) -> OtherChat:
    nodes: list[Node] = []
    for number, message in enumerate(data["chat_messages"]):
        # Older exports give no parents, and so no branches.
        parent = message.get("parent_message_uuid") or (nodes[-1].id if nodes else None)
        role = "user" if message.get("sender") == "human" else "assistant"
        created, parts = _seconds(message.get("created_at")), list(_claude_parts(message))
        nodes.append(Node(message.get("uuid") or str(number), parent, role, created, data.get("model") or "", parts))
    times = _seconds(data.get("created_at")), _seconds(data.get("updated_at"))
    open_id = data.get("current_leaf_message_uuid")
    return OtherChat("Claude", data.get("uuid") or "", data.get("name") or "", *times, nodes, open_id)


def _claude_parts(message: Json) -> Iterator[Part]:
    blocks = message.get("content") or []
    for block in blocks:
        match block.get("type"):
            case "text" | "voice_note":
                yield Part("text", block.get("text") or "")
            case "thinking":
                yield Part("thinking", block.get("thinking") or "")
            case "tool_use":
                yield Part("call", block.get("input") or {}, block.get("name") or "tool")
            case "tool_result":
                yield Part("result", _texts(block.get("content")), block.get("name") or "tool")
            case "image":
                yield Part("lost", "image")
    # Beside the blocks, `text` repeats them, with a placeholder for each tool.
    if not any(block.get("text") or block.get("type") != "text" for block in blocks):
        yield Part("text", message.get("text") or "")
    attached = message.get("attachments") or []
    yield from (Part("file", one.get("extracted_content"), one.get("file_name") or "pasted") for one in attached)
    names = {one.get("file_name") for one in attached}
    yield from (
        Part("lost", "attached file") for one in message.get("files") or [] if one.get("file_name") not in names
    )


def _open_webui(data: Json, chat: Json) -> OtherChat:
    history, nodes = chat.get("history") or {}, list[Node]()
    messages = history.get("messages") or {one.get("id") or str(at): one for at, one in enumerate(chat["messages"])}
    for key, message in messages.items():
        parent = message.get("parentId", nodes[-1].id if nodes else None)
        role = message.get("role") if message.get("role") in ("user", "assistant") else ""
        parts = list(_open_webui_parts(message))
        nodes.append(Node(key, parent, role, _seconds(message.get("timestamp")), message.get("model") or "", parts))
    times = _seconds(data.get("created_at") or chat.get("timestamp")), _seconds(data.get("updated_at"))
    title, system = (
        data.get("title") or chat.get("title"),
        (chat.get("params") or {}).get("system") or chat.get("system"),
    )
    chat_id = data.get("id") or ""
    pinned = bool(data.get("pinned"))
    return OtherChat("Open WebUI", chat_id, title or "", *times, nodes, history.get("currentId"), system or "", pinned)


_DETAILS = re.compile(
    r'<details type="(reasoning|tool_calls|code_interpreter)"([^<>]*)>\s*+(?:<summary>[^<]*</summary>)?+'
    r"((?:(?!<details type=).)*?)</details>",
    re.S,
)


def _open_webui_parts(message: Json) -> Iterator[Part]:
    content = message.get("content") or message.get("content_list")
    if message.get("role") == "user":
        yield Part("text", _texts(content))
    elif message.get("output"):
        yield from map(_output_part, message["output"])
    else:
        yield from _marked_parts(_texts(content))
    for one in message.get("files") or []:
        text = ((one.get("file") or {}).get("data") or {}).get("content")
        yield Part("lost", "image") if one.get("type") == "image" else Part("file", text, one.get("name") or "file")
    if error := message.get("error"):
        yield Part("error", error.get("content") or "It failed." if isinstance(error, dict) else "It failed.")


def _output_part(item: Json) -> Part:
    """Newer versions keep a reply in the form of OpenAI's Responses API."""
    match item.get("type"):
        case "message":
            return Part("text", _texts(item.get("content")))
        case "reasoning":
            return Part("thinking", _texts(item.get("content") or item.get("summary")))
        case "function_call":
            return Part("call", _parsed(item.get("arguments")) or {}, item.get("name") or "tool")
        case "function_call_output":
            return Part("result", _texts(item.get("output")), "tool")
    return Part("lost", "unknown step")


def _marked_parts(content: str) -> Iterator[Part]:
    """Older versions keep thinking and calls as HTML in the text."""
    done = 0
    for found in _DETAILS.finditer(content):
        yield Part("text", content[done : found.start()].strip())
        done, body = found.end(), html.unescape(found[3]).strip()
        given = {name: html.unescape(value) for name, value in re.findall(r'\b(\w+)="([^"]*)"', found[2])}
        if found[1] == "reasoning":
            yield Part("thinking", re.sub(r"(?m)^> ?", "", body))
        else:
            yield Part("call", _parsed(_parsed(given.get("arguments", body))) or {}, given.get("name", found[1]))
            yield Part("result", str(_parsed(given.get("result") or given.get("output") or body)))
    yield Part("text", content[done:].strip() if done else content)
