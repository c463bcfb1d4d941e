"""Deleted chats, which can be put back or deleted for good."""

from functools import partial

import streamlit as st

from pannier.core.text import counted
from pannier.export.transcript import local_time
from pannier.ui import session
from pannier.ui.layout import empty_state
from pannier.ui.sharing.confirm import confirmed_button
from pannier.ui.text import plain

PAGE_SIZE = 10
_GONE = (
    "with its messages, attachments, logs, search entries and what other chats quoted of it. "
    "Backups and exports that you saved keep their copy."
)


def show_deleted() -> None:
    store = session.user().store
    deleted = store.chats.deleted(-1)
    if not deleted:
        empty_state("delete", "Nothing was deleted", "A deleted chat waits here until you delete it for good.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"{counted(len(deleted), 'chat')}, kept until you delete them for good.")
        warning = f"{counted(len(deleted), 'chat')} will be gone, each {_GONE}"
        confirmed_button(
            "Delete all", "erase_all", warning, partial(store.archive.erase, [chat.id for chat in deleted])
        )
    rows, pages = st.container(gap="xsmall"), -(-len(deleted) // PAGE_SIZE)
    start = (st.pagination(pages) - 1) * PAGE_SIZE if pages > 1 else 0
    for chat in deleted[start : start + PAGE_SIZE]:
        title = chat.title or "Untitled"
        with rows.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(f"{plain(title)}  \n:small[:gray[Deleted {plain(local_time(chat.updated))}]]", width="stretch")
            st.button("Restore", key=f"restore_{chat.id}", on_click=store.chats.restore, args=[chat.id])
            warning = f"“{title}” will be gone, {_GONE}"
            confirmed_button("Delete for good", f"erase_{chat.id}", warning, partial(store.archive.erase, [chat.id]))
