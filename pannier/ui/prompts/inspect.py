"""Inspect: what a reply's requests held, and where its time went."""

import json
from collections.abc import Callable
from html import escape

import streamlit as st

from pannier.core.messages import Message
from pannier.core.text import counted, duration, shorten
from pannier.prompts import snippets
from pannier.prompts.explain import Account, Step, account_for
from pannier.ui import session
from pannier.ui.bar import split_bar
from pannier.ui.chat import markup
from pannier.ui.layout import empty_state
from pannier.ui.text import show_code

_MEANINGS = {
    "ended early": "Ended early: Pannier stops a request once it has what it needs, and then gets no times.",
    "untimed": "Untimed: spent in the server, which does not say on what.",
    "waiting": "Waiting: between requests, for the queue, an approval, a search or an attachment.",
}
EXPLAINED_SHARE = 0.05
_CODE = {
    "JSON": (snippets.as_json, "json"),
    "curl": (snippets.as_curl, "bash"),
    "Python": (snippets.as_python, "python"),
}


@st.dialog("Inspect", width="large")
def inspect_dialog(reply: Message) -> None:
    account = account_for(session.user().store.requests, reply)
    if reply.remarks:
        st.html("".join(markup.line("info", remark) for remark in reply.remarks))
    if not account.steps:
        empty_state(
            "troubleshoot", "No request on record", "This reply was imported, or ended before anything was sent."
        )
        return
    st.html(_time_html(account))
    steps, index = account.steps, 0
    if len(steps) > 1:
        labels = [
            f"{at + 1} of {len(steps)}: {step.sent.purpose}{', after the turn' * (at >= account.in_turn)}"
            f" ({duration(step.sent.seconds)})"
            for at, step in enumerate(steps)
        ]
        index = st.selectbox("Request", range(len(steps)), format_func=labels.__getitem__)
    st.html(_tokens_html(steps[index]))
    view = st.segmented_control(
        "View", ["Messages", *_CODE], default="Messages", required=True, label_visibility="collapsed"
    )
    if view in _CODE:
        write, language = _CODE[view]
        show_code(write(steps[index].sent), language)
    else:
        st.html(_messages_html(steps[index]))


def _bar(title: str, parts: dict[str, float], figure: Callable[[float], str]) -> str:
    return f'<h4 class="pn-split-title">{escape(title)}</h4>{split_bar(parts, figure)}'


def _time_html(account: Account) -> str:
    times, least = account.times, EXPLAINED_SHARE * sum(account.times.values())
    meanings = "".join(markup.line("help", text) for name, text in _MEANINGS.items() if times[name] > least)
    reasons = "".join(markup.line("schedule", reason) for reason in account.reasons)
    bar = _bar(f"The turn took {duration(sum(times.values()))}", times, duration)
    return bar + (reasons or markup.line("bolt", "Nothing in this turn was slow.")) + meanings


def _tokens_html(step: Step) -> str:
    # The server counts only the whole, so the estimates are scaled to add up to it.
    scale = step.tokens / (sum(step.sent.sources.values()) or 1)
    sources = {source: tokens * scale for source, tokens in step.sent.sources.items()}
    bar = _bar(f"The prompt held {counted(step.tokens, 'token')}", sources, lambda tokens: f"~{tokens:,.0f}")
    if step.is_first:
        return bar + markup.line("cached", "This is the chat's first request.")
    shared = f"About {counted(step.shared_tokens, 'token')} ({step.shared_tokens / (step.tokens or 1):.0%})"
    return bar + markup.line("cached", f"{shared} shared with the previous request. {step.change}".strip(". ") + ".")


def message_row(message: dict[str, object], aside: str = "", look: str = "") -> str:
    content = message.get("content") or ""
    text = content if isinstance(content, str) else _json(content)
    others = {name: value for name, value in message.items() if name not in ("role", "content")}
    body = (markup.block(text) if text else "") + (markup.block(_json(others)) if others else "")
    return markup.step("notes", str(message.get("role")), shorten(text or _json(others), 160), body, aside, look)


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def _messages_html(step: Step) -> str:
    sent = step.sent
    rows = [
        markup.step(icon, name, "", markup.block(_json(sent.body[name])))
        for name, icon in (("tools", "handyman"), ("format", "data_object"))
        if sent.body.get(name)
    ]
    messages = [
        message_row(message, *(("shared", "") if position < step.shared_messages else ("new", "pn-fresh")))
        for position, message in enumerate(sent.body["messages"])
    ]
    if sent.examples and messages:
        start = int(sent.body["messages"][0]["role"] == "system")
        span, about = (
            slice(start, start + sent.examples),
            "Pannier shows these to the model; they are no part of the chat",
        )
        size = counted(sent.examples, "message")
        messages[span] = [markup.step("school", "Examples of tool use", about, "".join(messages[span]), size)]
    answer = "\n\n".join(filter(None, [sent.thinking, sent.text, _json(sent.calls) if sent.calls else ""]))
    ending = counted(sent.ending.reply_tokens, "token") if sent.ending else "ended early"
    return "".join(
        [*rows, *messages, markup.step("reply", "What came back", shorten(answer, 160), markup.block(answer), ending)]
    )
