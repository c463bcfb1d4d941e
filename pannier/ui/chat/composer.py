"""The chat box, and the bar above it."""

from html import escape

import streamlit as st

from pannier.chat.dialogue import Dialogue
from pannier.chat.job import Job
from pannier.core.errors import PannierError
from pannier.core.text import counted
from pannier.documents.intake import MAX_MEGABYTES, attach
from pannier.memory.meter import window_use
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.chat.transcript import NEXT_TURN
from pannier.ui.layout import show_error
from pannier.ui.mcp.picker import has_picks, picker_dialog
from pannier.ui.text import plain

BOX = "chat_box"


def send(text: str) -> Job | None:
    """Sends the text with the staged files. If that fails, both wait in the chat box."""
    tab, store = session.tab(), session.user().store
    conversation = session.conversation()
    try:
        attachments = []
        for name in list(tab.staged):
            data = tab.staged.pop(name)  # a file that is refused must not block the next try
            with st.spinner(f"Reading {plain(name)}"):
                attachments.append((attach(store, conversation.chat_id, name, data), data))
        tab.focus_id = None
        return conversation.send(text, tab.settings, [attachment for attachment, _ in attachments])
    except PannierError as error:
        tab.problem, tab.prefill = str(error), text
        tab.staged |= {attachment.name: data for attachment, data in attachments}
        if conversation.chat.head_id is None:
            store.chats.purge(conversation.chat_id)
            tab.chat_id = None
        return None


def _submit() -> None:
    tab, value = session.tab(), st.session_state[BOX]
    chat = session.chat()
    # Only the new turn needs drawing if the page is whole and ends where the chat does.
    appends = chat is not None and chat.head_id == tab.drawn_head_id and not tab.staged
    for file in value.files:
        name = file.name
        while name in tab.staged:
            name = f"another {name}"
        session.stage(name, file.getvalue())
    job = send(value.text) if value.text.strip() or tab.staged else None
    if job and appends:
        tab.just_sent = job
        st.rerun(NEXT_TURN)


def show_composer(dialogue: Dialogue | None) -> None:
    tab = session.tab()
    if tab.prefill is not None:
        st.session_state[BOX], tab.prefill = tab.prefill, None
    with st.bottom:
        with st.container(key="composer"):
            if tab.problem:
                show_error(tab.problem)
                tab.problem = ""
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="composer_bar"):
                st.html(f'<div class="pn-bar">{_staged_files()}{_state(dialogue) if dialogue else ""}</div>')
                _show_buttons()
        st.chat_input(
            "Message the model", key=BOX, accept_file="multiple", max_upload_size=MAX_MEGABYTES, on_submit=_submit
        )


def _show_buttons() -> None:
    st.button("Stop", key="stop", type="primary", size="small", on_click=_stop)
    if st.button("Template", icon=":material/edit_note:", type="tertiary", size="small"):
        from pannier.ui.prompts.template_form import template_dialog

        template_dialog()
    if has_picks() and st.button("From MCP", icon=":material/hub:", type="tertiary", size="small"):
        picker_dialog()


def _stop() -> None:
    if session.chat():
        session.conversation().stop()


def _staged_files() -> str:
    return "".join(
        markup.badge("attach_file", name) + markup.icon_button("unstage", name, "close", f"Remove {name}")
        for name in session.tab().staged
    )


def _state(dialogue: Dialogue) -> str:
    use = window_use(dialogue.memory)
    used, window = sum(use.values()), dialogue.window
    tip = ", ".join(f"{source} {tokens:,}" for source, tokens in use.items() if tokens)
    meter = (
        f'<button class="pn-meter" data-action="memory" data-target="" title="Tokens in the context: {escape(tip)}">'
        f'<i><i style="width:{min(used / window, 1):.1%}"></i></i>{used:,} / {window:,}</button>'
    )
    tools = f"{counted(len(dialogue.tools), 'tool')} · {dialogue.mode.name}" if dialogue.tools else "no tools"
    return meter + markup.text_button("tools", "", tools, "pn-link") + markup.remote_badge(dialogue.model.remote_host)
