"""The sidebar of every page: the chats, and the settings for the next message."""

import streamlit as st

from pannier.core.text import shorten
from pannier.store.chats import Listing
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.chat.settings_panel import show_settings

LISTED = 15


def show_sidebar() -> None:
    # A fragment spares the page a redraw, but its reruns would wait behind a reply that is streaming.
    streaming = bool(session.engine().jobs.running(session.user().id))
    with st.sidebar:
        for show in (_show_chats, show_settings):
            if streaming:
                with st.container():
                    show()
            else:
                st.fragment(show)()


def _show_chats() -> None:
    tab, chats = session.tab(), session.user().store.chats
    st.html(markup.text_button("open", "", "New chat", "pn-button pn-new"))
    wanted = st.text_input(
        "Search chats",
        key="chat_search",
        placeholder="Search chats",
        icon=":material/search:",
        label_visibility="collapsed",
        live=True,
    ).strip()
    limit = LISTED + tab.more_chats
    found = chats.search(wanted, limit + 1) if wanted else chats.recent(limit + 1)
    rows = [_undo_row(), *(_row(listing, listing.id == tab.chat_id) for listing in found[:limit])]
    if len(found) > limit:
        rows.append(markup.text_button("more_chats", limit, "Show more", "pn-link"))
    if not found:
        rows.append(f"<p>{'No chat holds that.' if wanted else 'Your chats will be listed here.'}</p>")
    st.html(f'<nav class="pn-chats" aria-label="Chats">{"".join(rows)}</nav>')


def _row(listing: Listing, is_open: bool) -> str:
    buttons = (
        markup.text_button("open", listing.id, listing.title or "Untitled", "pn-title"),
        markup.icon_button("rename", listing.id, "edit", "Rename"),
        markup.icon_button("export", listing.id, "download", "Export"),
        markup.icon_button("delete", listing.id, "delete", "Delete"),
    )
    return f'<div class="pn-chat{" pn-on" if is_open else ""}">{"".join(buttons)}</div>'


def _undo_row() -> str:
    chat = session.user().store.chats.get(session.tab().undo_id or "")
    if not (chat and chat.deleted):
        return ""
    undo = markup.text_button("undo", chat.id, "Undo", "pn-link")
    return markup.line("delete", f"Deleted “{shorten(chat.title, 20)}”", after=undo)
