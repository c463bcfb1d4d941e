"""The row of controls above a preset, a template or a check file: choose, make, import, export, delete."""

from typing import Any

import streamlit as st

from pannier.prompts.named_files import NamedFiles, read_text
from pannier.ui import session
from pannier.ui.layout import errors_shown


def choose(files: NamedFiles[Any], name: str) -> None:
    """Redraws the page with this file open and its editor refilled."""
    st.session_state[f"{files.folder}_next"] = name
    st.session_state[f"{files.folder}_revision"] = st.session_state.get(f"{files.folder}_revision", 0) + 1
    st.rerun()


def editor_key(files: NamedFiles[Any], name: str) -> str:
    """Returns a widget key that holds unsaved edits until the file changes."""
    changed = files.path(session.user(), name).stat().st_mtime_ns
    return f"{files.folder}_{name}_{changed}_{st.session_state.get(f'{files.folder}_revision', 0)}"


def show_file_bar(files: NamedFiles[Any], first: str, outline: str) -> str:
    """Returns the name of the open file. A new file starts as `outline`."""
    user, key = session.user(), f"{files.folder}_open"
    names = files.names(user)
    wanted = st.session_state.pop(f"{files.folder}_next", None) or st.session_state.get(key, first)
    if wanted not in names or wanted != st.session_state.get(key):
        st.session_state[key] = wanted if wanted in names else names[0]
    with st.container(horizontal=True, vertical_alignment="center"):
        name: str = st.selectbox(
            f"Open a {files.noun}", names, key=key, label_visibility="collapsed", width=240, persist_state="session"
        )
        path = files.path(user, name)
        if st.button("New", icon=":material/add:"):
            _name_dialog(files, "", outline)
        if st.button("Duplicate", icon=":material/content_copy:"):
            _name_dialog(files, files.free_name(user, name), read_text(path))
        if st.button("Import", icon=":material/upload:"):
            _import_dialog(files)
        file_name = f"{name}{files.suffixes[0]}"
        st.download_button("Export", path.read_bytes(), file_name, on_click="ignore", icon=":material/download:")
        if name in files.own(user):
            is_shipped = name in files.shipped()
            if st.button("Reset" if is_shipped else "Delete", icon=f":material/{'undo' if is_shipped else 'delete'}:"):
                _delete_dialog(files, name, is_shipped)
    return name


@st.dialog("Choose a name")
def _name_dialog(files: NamedFiles[Any], suggested: str, text: str) -> None:
    with st.form("name", border=False):
        typed = st.text_input("Name", suggested)
        if st.form_submit_button("Create", type="primary"):
            with errors_shown():
                name = files.new_name(session.user(), typed)
                files.write(session.user(), name, text)
                choose(files, name)


@st.dialog("Import a file")
def _import_dialog(files: NamedFiles[Any]) -> None:
    caution = "It is added beside the others, and cannot give a tool your trust."
    if upload := st.file_uploader(f"A {files.noun}. {caution}", list(files.suffixes), max_upload_size=2):
        with errors_shown():
            choose(files, files.add(session.user(), upload.name, upload.getvalue()))


@st.dialog("Are you sure?")
def _delete_dialog(files: NamedFiles[Any], name: str, is_shipped: bool) -> None:
    fate = "goes back to how it shipped, and your changes are lost" if is_shipped else "is deleted for good"
    st.markdown(f"The {files.noun} **{name}** {fate}.")
    if st.button("Reset" if is_shipped else "Delete", type="primary", key="confirm"):
        files.delete(session.user(), name)
        choose(files, name)
