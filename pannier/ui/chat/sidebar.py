"""The sidebar: the chats on every page, and on the chat page the settings for the next message."""

from datetime import UTC, date, datetime, timedelta
from html import escape
from itertools import groupby

import streamlit as st

from pannier.core.text import shorten
from pannier.store.chats import Listing
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.chat.settings_panel import show_settings

LISTED = 30
_AGES = ((0, "Today"), (1, "Yesterday"), (7, "Previous 7 days"), (30, "Previous 30 days"))
# One menu serves every row, and pointing.js aims it. No row holds a button that deletes, so no stray tap can.
_MENU = "".join(
    markup.text_button(action, "", label, "pn-item", icon=icon)
    for action, icon, label in (
        ("pin_chat", "keep", "Pin to the top"),
        ("unpin_chat", "keep_off", "Unpin"),
        ("rename", "edit", "Rename"),
        ("move", "folder", "Move to a folder"),
        ("export", "download", "Export"),
        ("delete", "delete", "Delete"),
    )
)


def show_sidebar(*, with_settings: bool) -> None:
    # A fragment spares the page a redraw, but its reruns would wait behind a reply that is streaming.
    streaming = bool(session.engine().jobs.running(session.user().id))
    with st.sidebar:
        for show in [_show_chats, *[show_settings] * with_settings]:
            if streaming:
                with st.container():
                    show()
            else:
                st.fragment(show)()


def _show_chats() -> None:
    tab, chats = session.tab(), session.user().store.chats
    st.html(markup.text_button("open", "", "New chat", "pn-button pn-primary pn-new"))
    wanted = st.text_input(
        "Search chats",
        key="chat_search",
        placeholder="Search chats",
        icon=":material/search:",
        label_visibility="collapsed",
        live=True,
    ).strip()
    folders, limit = chats.folders(), LISTED + tab.more_chats
    tab.folder = tab.folder if tab.folder in folders else None
    found = chats.search(wanted, limit + 1) if wanted else chats.recent(limit + 1, tab.folder)
    rows = [_undo_row(), "" if wanted else _folder_row(folders), _groups(found[:limit], by_date_only=bool(wanted))]
    if len(found) > limit:
        rows.append(markup.text_button("more_chats", limit, "Show more", "pn-link"))
    if not found:
        rows.append(f"<p>{'No chat holds that.' if wanted else 'Your chats will be listed here.'}</p>")
    st.html(f'<nav class="pn-chats" aria-label="Chats">{"".join(rows)}</nav><div class="pn-menu" popover>{_MENU}</div>')


def _folder_row(folders: dict[str, int]) -> str:
    chosen = session.tab().folder or ""
    chips = (
        markup.text_button("folder", name, name or "All", "pn-chip" + " pn-on" * (name == chosen))
        for name in ["", *folders]
    )
    return f'<div class="pn-folders">{"".join(chips)}</div>' if folders else ""


def _groups(listings: list[Listing], *, by_date_only: bool) -> str:
    behind, open_id = timedelta(minutes=st.context.timezone_offset or 0), session.tab().chat_id
    today = (datetime.now(UTC) - behind).date()

    def heading(listing: Listing) -> str:
        is_pinned = listing.pinned and not by_date_only
        return "Pinned" if is_pinned else _age(today, listing.updated - behind.total_seconds())

    return "".join(
        f"<h2>{title}</h2>{''.join(_row(listing, listing.id == open_id) for listing in group)}"
        for title, group in groupby(listings, heading)
    )


def _age(today: date, seconds: float) -> str:
    day = date(1970, 1, 1) + timedelta(seconds=min(max(seconds, 0), 2**32))  # an imported chat can hold any time
    return next((name for days, name in _AGES if (today - day).days <= days), f"{day:%B %Y}")


def _row(listing: Listing, is_open: bool) -> str:
    title = markup.text_button("open", listing.id, listing.title or "Untitled", "pn-title")
    about = f'data-menu="{escape(listing.id)}"{" data-pinned" * bool(listing.pinned)}'
    menu = f'<button class="pn-icon" {about} data-icon="more_horiz" aria-label="Chat options"></button>'
    return f'<div class="pn-chat{" pn-on" * is_open}">{title}{menu}</div>'


def _undo_row() -> str:
    chat = session.user().store.chats.get(session.tab().undo_id or "")
    if not (chat and chat.deleted):
        return ""
    undo = markup.text_button("undo", chat.id, "Undo", "pn-link")
    return markup.line("delete", f"Deleted “{shorten(chat.title, 20)}”", after=undo)
