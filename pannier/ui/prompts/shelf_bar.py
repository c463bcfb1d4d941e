"""The row of controls above a preset, a template or a check file: choose, make, import, export, delete."""

from typing import Any

import streamlit as st

from pannier.prompts.shelf import Shelf, read_text
from pannier.ui import session
from pannier.ui.layout import errors_shown


def choose(shelf: Shelf[Any], name: str) -> None:
    """Redraws the page with this file open and its editor refilled."""
    st.session_state[f"{shelf.folder}_next"] = name
    st.session_state[f"{shelf.folder}_revision"] = st.session_state.get(f"{shelf.folder}_revision", 0) + 1
    st.rerun()


def editor_key(shelf: Shelf[Any], name: str) -> str:
    """Returns a widget key that holds unsaved edits until the file changes."""
    changed = shelf.path(session.user(), name).stat().st_mtime_ns
    return f"{shelf.folder}_{name}_{changed}_{st.session_state.get(f'{shelf.folder}_revision', 0)}"


def show_shelf_bar(shelf: Shelf[Any], first: str, outline: str) -> str:
    """Returns the name of the open file. A new file starts as `outline`."""
    user, key = session.user(), f"{shelf.folder}_open"
    names = shelf.names(user)
    wanted = st.session_state.pop(f"{shelf.folder}_next", None) or st.session_state.get(key, first)
    if wanted not in names or wanted != st.session_state.get(key):
        st.session_state[key] = wanted if wanted in names else names[0]
    with st.container(horizontal=True, vertical_alignment="center"):
        name: str = st.selectbox(
            f"Open a {shelf.noun}", names, key=key, label_visibility="collapsed", width=240, persist_state="session"
        )
        path = shelf.path(user, name)
        if st.button("New", icon=":material/add:"):
            _name_dialog(shelf, "", outline)
        if st.button("Duplicate", icon=":material/content_copy:"):
            _name_dialog(shelf, shelf.free_name(user, name), read_text(path))
        if st.button("Import", icon=":material/upload:"):
            _import_dialog(shelf)
        file_name = f"{name}{shelf.suffixes[0]}"
        st.download_button("Export", path.read_bytes(), file_name, on_click="ignore", icon=":material/download:")
        if name in shelf.own(user):
            is_shipped = name in shelf.shipped()
            if st.button("Reset" if is_shipped else "Delete", icon=f":material/{'undo' if is_shipped else 'delete'}:"):
                _delete_dialog(shelf, name, is_shipped)
    return name


@st.dialog("Choose a name")
def _name_dialog(shelf: Shelf[Any], suggested: str, text: str) -> None:
    with st.form("name", border=False):
        typed = st.text_input("Name", suggested)
        if st.form_submit_button("Create", type="primary"):
            with errors_shown():
                name = shelf.new_name(session.user(), typed)
                shelf.write(session.user(), name, text)
                choose(shelf, name)


@st.dialog("Import a file")
def _import_dialog(shelf: Shelf[Any]) -> None:
    caution = "It is added beside the others, and cannot give a tool your trust."
    if upload := st.file_uploader(f"A {shelf.noun}. {caution}", list(shelf.suffixes), max_upload_size=2):
        with errors_shown():
            choose(shelf, shelf.add(session.user(), upload.name, upload.getvalue()))


@st.dialog("Are you sure?")
def _delete_dialog(shelf: Shelf[Any], name: str, is_shipped: bool) -> None:
    fate = "goes back to how it shipped, and your changes are lost" if is_shipped else "is deleted for good"
    st.markdown(f"The {shelf.noun} **{name}** {fate}.")
    if st.button("Reset" if is_shipped else "Delete", type="primary", key="confirm"):
        shelf.delete(session.user(), name)
        choose(shelf, name)
