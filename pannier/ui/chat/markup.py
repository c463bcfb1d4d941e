"""The HTML around a message's text. Every piece of outside text passes through `escape`."""

import json
import re
from collections.abc import Iterable
from html import escape
from urllib.parse import quote

from pannier.core.markdown import direction
from pannier.core.messages import Call, Message, Note
from pannier.core.text import counted, duration, shorten

_CALL_LOOK = {
    "pending": ("schedule", "queued"),
    "waiting": ("front_hand", "waiting for approval"),
    "running": ("progress_activity", "running"),
    "ok": ("check_circle", ""),
    "error": ("error", "failed"),
    "denied": ("block", "denied"),
}
_CALL_ORIGINS = {"recovered": "Recovered from the model's text.", "retried": "Made on a second try."}


def icon_button(action: str, target: object, icon: str, label: str, *, on: bool = False, enabled: bool = True) -> str:
    return (
        f'<button class="pn-icon{" pn-on" if on else ""}" data-action="{action}" data-target="{escape(str(target))}" '
        f'data-icon="{icon}" title="{escape(label)}" aria-label="{escape(label)}"{"" if enabled else " disabled"}>'
        "</button>"
    )


def text_button(action: str, target: object, label: str, look: str = "pn-button", **data: str) -> str:
    """`data` may give an `icon`, and a `tip` that shows when the button is pointed at or focused."""
    more = "".join(f' data-{name}="{escape(value)}"' for name, value in data.items())
    named = f' aria-label="{escape(label)}"' * bool(data)  # or the icon's name would be read out too
    start = f'<button class="{look}" data-action="{action}" data-target="{escape(str(target))}"{more}{named}>'
    return f"{start}{escape(label)}</button>"


def typed(text: str, look: str) -> str:
    return f'<div class="{look}" dir="{direction(text)}">{escape(text)}</div>'


def copy_button(text: str) -> str:
    data = quote(text, safe=" ")
    return (
        f'<button class="pn-icon" data-copy="{data}" data-icon="content_copy" title="Copy" aria-label="Copy"></button>'
    )


def badge(icon: str, text: str, tip: str = "", look: str = "") -> str:
    return f'<span class="pn-badge {look}" data-icon="{icon}" title="{escape(tip)}">{escape(text)}</span>'


def remote_badge(host: str) -> str:
    return badge("cloud_upload", host, "This model is not on this machine.", "pn-warn") if host else ""


def line(icon: str, text: str, look: str = "", after: str = "") -> str:
    shown = re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))
    return f'<div class="pn-line {look}" data-icon="{icon}"><span>{shown}</span>{after}</div>'


def step(icon: str, title: str, detail: str, body: str, aside: str = "", look: str = "") -> str:
    """Returns a row that opens on a click. `body` is HTML; the rest is text."""
    return (
        f'<details class="pn-step {look}"><summary data-icon="{icon}"><b>{escape(title)}</b>'
        f"<span>{escape(detail)}</span><small>{escape(aside)}</small></summary><div>{body}</div></details>"
    )


def block(text: str, label: str = "") -> str:
    heading = f'<b class="pn-label">{escape(label)}</b>' if label else ""
    return f'{heading}<pre tabindex="0">{escape(text)}</pre>'


def arguments_text(call: Call) -> str:
    return json.dumps(call.arguments, indent=2, ensure_ascii=False)


def _call_step(call: Call, live: bool) -> str:
    icon, state = _CALL_LOOK[call.status]
    finished = call.status in ("ok", "error", "denied")
    if not (finished or live):
        icon, state = "help", "outcome unknown" if call.status == "running" else "not run"
    body = block(arguments_text(call), "Arguments")
    if finished:
        body += block(call.result, "Result, cut to fit; the tool log has it whole" if call.excerpt else "Result")
    remarks = [_CALL_ORIGINS.get(call.origin, ""), *call.repairs]
    body += "".join(line("build", remark) for remark in remarks if remark)
    marks = [state, "recovered" * (call.origin == "recovered"), "repaired" * bool(call.repairs), "cut" * call.excerpt]
    aside = _dotted([*marks, duration(call.seconds) if call.status in ("ok", "error") else ""])
    brief = ", ".join(f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in call.arguments.items())
    return step(icon, call.name, shorten(brief, 120), body, aside, f"pn-{call.status}")


def _note_step(note: Note) -> str:
    icon, title = ("history", "Recalled") if note.source == "recalled" else ("description", "Source")
    if not note.text:
        return line(icon, note.label)
    return step(icon, title, note.label, block(note.text, "As the model got it"), look="pn-note")


def thinking_step(text: str) -> str:
    return step("psychology", "Thinking", "", block(text), counted(len(text.split()), "word")) if text else ""


def _notices(notices: list[str]) -> str:
    lines = "".join(line("info", notice) for notice in notices)
    # A small model's false starts would otherwise bury a one-line answer.
    return lines if len(notices) < 3 else step("info", counted(len(notices), "note"), " ".join(notices), lines)


def steps(reply: Message, live: bool = False) -> str:
    """Returns what came before the answer: notes, thinking and tool calls."""
    parts = [_note_step(note) for note in reply.notes]
    for round_ in reply.rounds:
        parts.append(thinking_step(round_.thinking))
        if round_.text.strip():
            parts.append(typed(round_.text.strip(), "pn-aside"))
        parts += [_call_step(call, live) for call in round_.calls]
    if not live:
        parts.append(thinking_step(reply.thinking))
    parts.append(_notices(reply.notices))
    body = "".join(parts)
    return f'<div class="pn-steps">{body}</div>' if body else ""


def _unsupported(reply: Message) -> str:
    found = list(dict.fromkeys(reply.text[one.start : one.end] for one in reply.figures if not one.source))
    text = f"Not found in the results, the passages or your words: {shorten(', '.join(found), 200)}"
    return line("help", text, "pn-warn") if found else ""


def ending(reply: Message, *, can_act: bool = False, is_last: bool = True) -> str:
    """Returns what is amiss with a reply, with the way on."""
    return _unsupported(reply) + _status(reply, can_act, is_last)


def _status(reply: Message, can_act: bool, is_last: bool) -> str:
    retry = text_button("retry", reply.id, "Retry") if can_act else ""
    unused = " Later prompts leave this turn out." if reply.is_blank else ""
    match reply.status:
        case "error":
            return line("error", reply.error, "pn-error pn-box", retry) if is_last else line("error", reply.error)
        case "stopped":
            return line("stop_circle", "Stopped." + unused)
        case "running":
            return line("warning", "Pannier was closed before this reply was finished." + unused, "pn-box", retry)
        case "length":
            go_on = text_button("go_on", reply.id, "Continue") if can_act and is_last else ""
            return line("content_cut", "The reply was cut at its length limit.", "pn-box", go_on)
    return ""


def figures(reply: Message) -> str:
    usage, settings = reply.usage, reply.settings
    if not (usage and settings and usage.reply_tokens):
        return remote_badge(reply.remote_host)
    first = usage.first_token_seconds
    shown = [
        counted(usage.prompt_tokens, "prompt token"),
        counted(usage.reply_tokens, "reply token"),
        f"{usage.tokens_per_second:.1f} tokens/s" if usage.tokens_per_second else "",
        "" if first is None else f"first token {duration(first)}",
    ]
    tip = (
        f"A token is a word or a part of one.\n{settings.model}, {reply.mode} mode, preset {settings.preset}, "
        f"temperature {settings.temperature:g}, top-p {settings.top_p:g}, reply length {settings.max_tokens}, "
        f"context {settings.context}"
    )
    usage_html = f'<span class="pn-figures" tabindex="0" data-tip="{escape(tip)}">{_dotted(shown)}</span>'
    return usage_html + remote_badge(reply.remote_host)


def switcher(message: Message, versions: list[int]) -> str:
    if len(versions) < 2:
        return ""
    at, last = versions.index(message.id), len(versions) - 1
    back = icon_button("switch", versions[max(at - 1, 0)], "chevron_left", "Previous version", enabled=at > 0)
    forth = icon_button("switch", versions[min(at + 1, last)], "chevron_right", "Next version", enabled=at < last)
    return f'<span class="pn-switcher" data-place="v{versions[0]}">{back}{at + 1}/{len(versions)}{forth}</span>'


def _dotted(parts: Iterable[str]) -> str:
    return " · ".join(filter(None, parts))
