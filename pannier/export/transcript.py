"""A chat's open branch, in the words that the HTML and Markdown exports share."""

import base64
import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import PurePath

from pydantic import ValidationError

from pannier.core.messages import Call, Chat, Message
from pannier.core.outputs import Output, Table
from pannier.core.settings import Settings
from pannier.core.text import counted, duration
from pannier.store import Store

_ENDINGS = {
    "running": "This reply was not finished.",
    "length": "This reply was cut at its length limit.",
    "stopped": "This reply was stopped.",
}
_CALL_STATES = {"ok": "done", "error": "failed", "denied": "denied"}


MAX_ROWS = 200


@dataclass(frozen=True)
class Shown:
    """What a tool showed the user. A chart is kept as its rows, since drawing it needs a script."""

    output: Output
    data: bytes

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()

    @cached_property
    def rows(self) -> list[list[str]]:
        """The header and the first rows of a table or a chart."""
        with suppress(ValidationError):  # an imported chat may lack the bytes
            table = Table.model_validate_json(self.data if self.output.kind in ("table", "chart") else b"")
            return [
                ["" if cell is None else str(cell) for cell in row]
                for row in [table.columns, *table.rows[: MAX_ROWS + 1]]
            ]
        return []

    @property
    def label(self) -> str:
        more = f" (the first {MAX_ROWS} rows)" if len(self.rows) > MAX_ROWS + 1 else ""
        return ": ".join(filter(None, [self.output.kind.capitalize(), self.output.name])) + more

    @property
    def body(self) -> list[list[str]]:
        return self.rows[1 : MAX_ROWS + 1]


@dataclass(frozen=True)
class Entry:
    message: Message
    speaker: str
    when: str
    version: str  # empty unless the message has edits or retries
    settings: dict[str, str]  # empty if the reply before it ran with the same
    images: dict[str, str | None]  # in base64, by the attachment's id
    outputs: dict[str, list[Shown]]  # by the call's id

    @property
    def remarks(self) -> list[str]:
        message = self.message
        remote = message.remote_host and f"This turn was sent to {message.remote_host}."
        return [text for text in (remote, *message.notices, message.error, _ENDINGS.get(message.status)) if text]

    @property
    def figures(self) -> str:
        usage = self.message.usage
        if usage is None:
            return ""
        parts = [counted(usage.prompt_tokens, "prompt token"), counted(usage.reply_tokens, "reply token")]
        if usage.tokens_per_second:
            parts.append(f"{usage.tokens_per_second:.1f} tokens a second")
        if usage.first_token_seconds is not None:
            parts.append(f"first token after {duration(usage.first_token_seconds)}")
        return " · ".join(parts)


@dataclass(frozen=True)
class Transcript:
    title: str
    summary: str
    entries: list[Entry]


def transcript(store: Store, chat: Chat) -> Transcript:
    entries, previous = [], None
    for message in store.messages.branch(chat.head_id):
        versions = store.messages.versions(message)
        settings = message.settings
        entries.append(
            Entry(
                message,
                speaker="User" if message.role == "user" else (settings and settings.model) or "Model",
                when=local_time(message.created),
                version=f"version {versions.index(message.id) + 1} of {len(versions)}" if versions[1:] else "",
                settings=_described(settings) if settings and settings != previous else {},
                images={one.id: store.attachments.image(chat.id, one.id) for one in message.attachments},
                outputs={
                    call.id: [Shown(one, store.outputs.read(one)) for one in call.outputs] for call in message.calls
                },
            )
        )
        previous = settings or previous
    calls = sum(len(entry.message.calls) for entry in entries)
    summary = f"{local_time(chat.created)} · {counted(len(entries), 'message')} · {counted(calls, 'tool call')}"
    return Transcript(chat.title or "Untitled chat", summary, entries)


def local_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


def call_facts(call: Call) -> str:
    facts = [_CALL_STATES.get(call.status, "not finished"), duration(call.seconds), call.origin]
    return " · ".join([*facts, *(["the model got an excerpt"] if call.excerpt else [])])


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def _described(settings: Settings) -> dict[str, str]:
    described = {
        "Model": settings.model,
        "Preset": settings.preset,
        "System prompt": settings.system,
        "Template": settings.template,
        "Temperature": f"{settings.temperature:g}",
        "Top-p": f"{settings.top_p:g}",
        "Reply length": counted(settings.max_tokens, "token"),
        "Context size": counted(settings.context, "token") if settings.context else "",
        "Thinking": "allowed" if settings.think else "off",
        "Tools": "all that were on" if settings.tools is None else ", ".join(settings.tools) or "none",
        "Tool mode": settings.tool_mode,
        "Tool choice": settings.tool_choice,
        "Library": PurePath(settings.library).name,
        "Output schema": as_json(settings.output_schema) if settings.output_schema else "",
    }
    return {name: value for name, value in described.items() if value}
