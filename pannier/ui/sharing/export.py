"""The dialog that saves a chat as a file."""

from functools import partial

import streamlit as st

from pannier.export.formats import FORMATS
from pannier.ui import session


@st.dialog("Export this chat")
def export_dialog(chat_id: str) -> None:
    store = session.user().store
    chat = store.chats.get(chat_id)
    if chat is None:
        st.info("This chat was deleted.")
        return
    for kind in FORMATS.values():
        left, right = st.columns([1, 2], vertical_alignment="center")
        left.download_button(
            kind.name,
            partial(kind.write, store, chat),
            kind.file_name(chat),
            kind.mime,
            on_click="ignore",
            icon=":material/download:",
            width="stretch",
        )
        right.caption(kind.about)
