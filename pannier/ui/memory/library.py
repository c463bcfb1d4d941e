"""The field for a library's folder, with the state of its index."""

from pathlib import Path

import streamlit as st

from pannier.core.paths import chosen_folder
from pannier.core.text import counted
from pannier.ui import session
from pannier.ui.layout import errors_shown
from pannier.ui.text import plain

LISTED_UNREAD = 20


def library_field(folder: str, key: str) -> str:
    """Returns the folder as the user now wants it. Only the owner may name one."""
    if not session.user().is_owner:
        return folder
    tip = "A folder of documents to answer from. Pannier follows its changes, and never reads key files."
    typed = st.text_input("Library", folder, key=f"{key}_{folder}", placeholder="Path of a folder", help=tip)
    with errors_shown():
        folder = folder if typed == folder else chosen_folder(typed)
    if folder and Path(folder).is_dir():
        engine = session.engine()
        if engine.indexer.opened(folder) is None:
            engine.submit(engine.indexer.prepare(folder))
        library = engine.indexer.opened(folder)
        is_busy = library is None or engine.indexer.is_at(library) or engine.indexer.is_at(library.folder)
        st.fragment(_show_state, run_every=1 if is_busy else None)(folder)
    return folder


def _show_state(folder: str) -> None:
    indexer = session.engine().indexer
    if (library := indexer.opened(folder)) is None:
        st.caption("Looking through the folder")
    elif progress := indexer.progress(library) or indexer.progress(library.folder):
        st.progress(progress.done / progress.total, str(progress))
    else:
        unread = library.unread
        reasons = "\n\n".join(plain(f"{file.name} {file.remark}") for file in unread[:LISTED_UNREAD])
        left_out = f", {len(unread):,} left out" * bool(unread)
        st.caption(f"{counted(len(library.files) - len(unread), 'document')} ready{left_out}", help=reasons or None)
