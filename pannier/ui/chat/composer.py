"""The chat box, and the bar above it."""

from html import escape
from pathlib import Path
from urllib.parse import quote

import streamlit as st

from pannier.chat.dialogue import Dialogue
from pannier.core.text import counted, storable
from pannier.documents.intake import MAX_MEGABYTES
from pannier.memory.meter import window_use
from pannier.ui import session
from pannier.ui.chat import markup, tour
from pannier.ui.chat.sending import send
from pannier.ui.chat.transcript import NEXT_TURN
from pannier.ui.layout import show_error
from pannier.ui.mcp.picker import has_picks

BOX = "chat_box"

_MODES = {
    "native": "Native: it calls them in the format that it was trained on.",
    "guided": "Guided: Pannier leads it through each call, which works on any model.",
}
_SETTING_NAMES = {"system": "system prompt", "max_tokens": "reply length", "top_p": "top-p", "think": "thinking"}


def _submit() -> None:
    tab, value = session.tab(), st.session_state[BOX]
    chat, files = session.chat(), tab.unsent.files
    # Only the new turn needs drawing if the page is whole and ends where the chat does.
    appends = chat is not None and chat.head_id == tab.drawn_head_id and not files
    for file in value.files:
        name = file.name
        while name in files:
            name = f"another {name}"
        files[name] = file.getvalue()
    job = send(value.text) if value.text.strip() or files else None
    if job and appends:
        tab.just_sent = job
        st.rerun(NEXT_TURN)


def show_composer(dialogue: Dialogue | None) -> None:
    tab, published = session.tab(), session.user().published
    with st.bottom:
        with st.container(key="composer", gap="xsmall"):
            if tab.problem:
                show_error(tab.problem)
                tab.problem = ""
            state = _state(dialogue) if dialogue and not published else ""
            bar = f'<div class="pn-bar" {_for_the_box()}>{_staged_files()}{state}{_buttons()}</div>'
            st.html(tour.card() + _clash() + bar)
        placeholder = f"Message {published.name if published else 'the model'}"
        st.chat_input(placeholder, key=BOX, accept_file="multiple", max_upload_size=MAX_MEGABYTES, on_submit=_submit)


def _for_the_box() -> str:
    """Returns the attributes from which box.js learns whose draft to show, and what to add to it."""
    tab = session.tab()
    offer = f'data-offer="{quote(storable(tab.unsent.text))}" data-offer-id="{tab.unsent.text_id}"'
    return f'data-chat="{escape(tab.chat_id or "")}" {offer}{" data-started" * tab.started_here}'


def _buttons() -> str:
    buttons = []
    if not session.user().published:
        buttons.append(markup.text_button("template", "", "Template", "pn-link", icon="edit_note"))
        if has_picks():
            buttons.append(markup.text_button("picker", "", "From MCP", "pn-link", icon="hub"))
    return f"<nav>{''.join(buttons)}{markup.text_button('stop', '', 'Stop', 'pn-button pn-primary pn-stop')}</nav>"


def _staged_files() -> str:
    return "".join(
        markup.badge("attach_file", name) + markup.icon_button("unstage", name, "close", f"Remove {name}")
        for name in session.tab().unsent.files
    )


def _clash() -> str:
    """Says what another tab changed, and keeps in view a system prompt that either of them replaced."""
    now, clash = session.settings(), session.tab().clash
    if clash is None:
        return ""
    mine, theirs = clash
    names = [_SETTING_NAMES.get(name, name.replace("_", " ")) for name, value in theirs if value != getattr(mine, name)]
    text, replaced = f"Another tab changed this chat’s {', '.join(names)}.", ""
    if mine.system != theirs.system:
        was_theirs = theirs.system != now.system
        text += " Your edit has replaced theirs." * was_theirs
        replaced = markup.step(
            "history", "The replaced prompt", "", markup.block((theirs if was_theirs else mine).system)
        )
    return markup.line("tab", text, "pn-box", markup.icon_button("clash_seen", "", "close", "Dismiss")) + replaced


def _state(dialogue: Dialogue) -> str:
    use = window_use(dialogue.memory)
    used, window = sum(use.values()), dialogue.window
    parts = ", ".join(f"{source} {tokens:,}" for source, tokens in use.items() if tokens)
    tip = (
        f"The model can hold {window:,} tokens (words or parts of words). This chat takes {used:,}: {parts}.\n"
        "Before it fills, older messages are compacted into a summary. Click for Memory."
    )
    meter = (
        f'<button class="pn-meter" data-action="memory" data-target="" data-tip="{escape(tip)}">'
        f'<i><i style="width:{min(used / window, 1):.1%}"></i></i>{used:,} / {window:,}</button>'
    )
    library = dialogue.settings.library
    files = markup.badge("library_books", Path(library).name, f"Answers draw on {library}") if library else ""
    return meter + _tools(dialogue) + files + markup.remote_badge(dialogue.model.remote_host)


def _tools(dialogue: Dialogue) -> str:
    if not dialogue.tools:
        return markup.text_button("tools", "", "no tools", "pn-link", tip="The model answers alone. Click for Tools.")
    count, mode = counted(len(dialogue.tools), "tool"), dialogue.mode.name
    tip = f"The model can use {count}. {_MODES.get(mode, '')}\nClick for Tools."
    return markup.text_button("tools", "", f"{count} · {mode}", "pn-link", tip=tip)
