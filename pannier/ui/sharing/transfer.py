"""Importing a chat, and saving or restoring a backup."""

import io
from pathlib import Path

import streamlit as st

from pannier.export.backup import backup_name, write_backup
from pannier.export.chat_file import import_chat
from pannier.export.restore import restore
from pannier.ui import session
from pannier.ui.text import plain


def show_import() -> None:
    st.caption(
        "A chat that was exported as JSON comes in as a new chat, with its branches, attachments and logs. "
        "What its author allowed, you are asked about again. To export a chat, point at it in the sidebar."
    )
    file = st.file_uploader("Exported chat", type="json")
    if st.button("Import", type="primary", disabled=file is None) and file:
        session.open_chat(import_chat(session.user().store, file.getvalue()).id)


def show_backup() -> None:
    home = session.engine().home
    st.subheader("Back up", anchor=False)
    st.caption(
        "One file with your chats, settings, prompts and logs, and those of your guests. "
        "It leaves out links, keys, MCP servers and models."
    )
    st.download_button(
        "Download a backup",
        lambda: _backup(home),
        backup_name(),
        "application/zip",
        on_click="ignore",
        icon=":material/download:",
    )
    st.subheader("Restore", anchor=False)
    st.caption(
        "Adds what the backup has and this Pannier lacks; nothing here is replaced or removed. "
        "A backup can hold plugins, which are programs, so restore only your own."
    )
    file = st.file_uploader("Backup", type="zip", help="For a larger file, run `pannier restore FILE`.")
    if st.button("Restore", type="primary", disabled=file is None) and file:
        with st.spinner("Restoring"):
            st.session_state.restored = restore(home, file).summary
        st.rerun()  # the sidebar was drawn before the chats came back
    if summary := st.session_state.pop("restored", None):
        st.success(plain(summary), icon=":material/check_circle:")


def _backup(home: Path) -> io.BytesIO:
    file = io.BytesIO()
    write_backup(home, file)
    return file
