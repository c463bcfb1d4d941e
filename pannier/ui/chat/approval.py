"""The card on which a turn waits for the user's leave."""

from html import escape

import streamlit as st

from pannier.chat.events import Decision
from pannier.chat.job import Job
from pannier.ui.chat import markup

_CALL_CHOICES: dict[Decision, str] = {"once": "Approve", "deny": "Deny", "chat": "Allow for this chat"}
_HOST_CHOICES: dict[Decision, str] = {"chat": "Send, for this chat", "deny": "Keep it here"}


def show_approval(job: Job) -> None:
    asked = job.asked
    if asked is None:
        return
    choices = _CALL_CHOICES if asked.call else _HOST_CHOICES
    if asked.call:
        title = f"Run <code>{escape(asked.call.name)}</code>?"
        why = "It may change something, so it waits for you."
        if asked.host:
            why = f"Nothing has been sent yet. This goes to <code>{escape(asked.host)}</code>."
            choices = choices | {"chat": "Allow this site for this chat"}
        body = f"<p>{why}</p>{markup.block(markup.arguments_text(asked.call))}"
        body += "".join(markup.line("build", repair) for repair in asked.call.repairs)
    else:
        title = f"Send this chat to {escape(asked.host)}?"
        body = "<p>This model is not on this machine. It gets the messages, files and tool results of the chat.</p>"
    with st.container(border=True, key=f"approval_{asked.id}"):
        st.html(f'<div class="pn-card" role="alert"><h2>{title}</h2>{body}</div>')
        with st.container(horizontal=True):
            for position, (decision, label) in enumerate(choices.items()):
                st.button(
                    label,
                    key=f"{decision}_{asked.id}",
                    type="secondary" if position else "primary",
                    on_click=job.answer,
                    args=(asked.id, decision),
                )
