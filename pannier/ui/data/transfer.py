"""Importing chats, and saving or restoring a backup."""

import io
from pathlib import Path

import streamlit as st

from pannier.export.backup import backup_name, contents_of, write_backup
from pannier.export.importing import import_file
from pannier.export.restore import restore
from pannier.ui import session
from pannier.ui.text import plain


def show_import() -> None:
    st.caption(
        "Bring your chats from ChatGPT, Claude or Open WebUI, with their dates and branches, or a chat that Pannier "
        "exported as JSON. Give the export as you got it, zipped or not. Importing it again adds only what is new."
    )
    file = st.file_uploader(
        "Exported chats", type=["json", "zip"], help="For a larger file, run `pannier import FILE`."
    )
    if st.button("Import", type="primary", disabled=file is None) and file:
        bar, shown = st.progress(0, "Importing"), {0}

        def progress(share: float) -> None:
            if (percent := int(100 * share)) not in shown:
                shown.add(percent)
                bar.progress(percent, "Importing")

        file.seek(0)
        try:
            imported = import_file(session.user(), file, progress)
        finally:
            bar.empty()
        if imported.app == "Pannier":
            session.open_chat(imported.chat_id)
        st.session_state.imported = file.file_id, imported
        st.rerun()  # the sidebar was drawn before the chats came in
    file_id, imported = st.session_state.get("imported", (None, None))
    if file and file.file_id == file_id:
        st.success(plain(imported.summary), icon=":material/check_circle:")
        if imported.left_out:
            st.markdown("**Left out**\n" + "".join(f"\n- {plain(line)}" for line in imported.left_out))


def show_backup() -> None:
    home = session.engine().home
    st.subheader("Back up", anchor=False)
    st.caption("One file with your chats, settings, prompts and logs, and your guests'. It holds no keys or models.")
    st.download_button(
        "Download a backup",
        lambda: _backup(home),
        backup_name(),
        "application/zip",
        on_click="ignore",
        icon=":material/download:",
    )
    if notes := contents_of(home).notes:
        with st.expander(f"What a backup leaves out ({len(notes):,})"):
            st.text("\n".join(notes))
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
