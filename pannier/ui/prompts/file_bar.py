"""The row of controls above a preset, a template or a check file: choose, make, import, export, delete."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from pannier.prompts.named_files import NamedFiles, read_text
from pannier.prompts.other_formats import import_preset
from pannier.prompts.presets import PRESETS
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import errors_shown


def choose(files: NamedFiles[Any], name: str) -> None:
    """Redraws the page with this file open and its editor refilled. Unsaved edits of the others stay."""
    st.session_state[f"{files.folder}_next"] = name
    st.session_state[f"{files.folder}_{name}_revision"] = st.session_state.get(f"{files.folder}_{name}_revision", 0) + 1
    st.rerun()


def editor_key(files: NamedFiles[Any], name: str) -> str:
    """Returns a widget key that holds unsaved edits until the file changes."""
    changed = files.path(session.user(), name).stat().st_mtime_ns
    return f"{files.folder}_{name}_{changed}_{st.session_state.get(f'{files.folder}_{name}_revision', 0)}"


def keep_draft(files: NamedFiles[Any], name: str, text: str) -> None:
    """Tells Duplicate what the editor now holds."""
    st.session_state[f"{editor_key(files, name)}_draft"] = text


def show_file_bar(
    files: NamedFiles[Any],
    first: str,
    outline: str,
    on_delete: Callable[[str], None] = lambda name: None,
    more: Callable[[str], None] = lambda name: None,
) -> str:
    """Returns the name of the open file. A new file starts as `outline`, and `more` draws further buttons."""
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
            _name_dialog(files, "", lambda: outline)
        if st.button("Duplicate", icon=":material/content_copy:"):
            draft = f"{editor_key(files, name)}_draft"
            _name_dialog(files, files.free_name(user, name), lambda: st.session_state.get(draft) or read_text(path))
        if st.button("Import", icon=":material/upload:"):
            _import_dialog(files)
        file_name = f"{name}{files.suffixes[0]}"
        st.download_button("Export", path.read_bytes, file_name, on_click="ignore", icon=":material/download:")
        more(name)
        if name in files.own(user):
            is_shipped = name in files.shipped()
            if st.button("Reset" if is_shipped else "Delete", icon=f":material/{'undo' if is_shipped else 'delete'}:"):
                _delete_dialog(files, name, is_shipped, on_delete)
    notes = st.session_state.get(f"{editor_key(files, name)}_notes", [])
    with st.container():  # also when empty, so that what follows keeps its place
        if notes:
            st.html("".join(markup.line("info", note, "pn-box") for note in notes))
    return name


def show_text_editor(files: NamedFiles[Any], name: str) -> None:
    saved = read_text(files.path(session.user(), name))
    with st.container(key=f"code_{files.folder}"):
        key = editor_key(files, name)
        text = st.text_area(files.noun.capitalize(), saved, height=340, key=key, persist_state="session")
    keep_draft(files, name, text)
    if st.button("Save") and text != saved:
        files.write(session.user(), name, text)
        choose(files, name)


@st.dialog("Choose a name")
def _name_dialog(files: NamedFiles[Any], suggested: str, text: Callable[[], str]) -> None:
    with st.form("name", border=False):
        typed = st.text_input("Name", suggested)
        if st.form_submit_button("Create", type="primary"):
            with errors_shown():
                name = files.new_name(session.user(), typed)
                files.write(session.user(), name, text())
                choose(files, name)


@st.dialog("Import a file")
def _import_dialog(files: NamedFiles[Any]) -> None:
    is_preset = files is PRESETS  # a Modelfile's name has no ending
    kinds = "A preset, an Ollama Modelfile or a .prompty file" if is_preset else f"A {files.noun}"
    label = f"{kinds}. It is added beside the others, and cannot give a tool your trust."
    if upload := st.file_uploader(label, None if is_preset else list(files.suffixes), max_upload_size=2):
        with errors_shown():
            given = session.user(), upload.name, upload.getvalue()
            name, notes = import_preset(*given) if is_preset else (files.add(*given), [])
            st.session_state[f"{files.folder}_next"] = name
            st.session_state[f"{editor_key(files, name)}_notes"] = notes
            st.rerun()


@st.dialog("Are you sure?")
def _delete_dialog(files: NamedFiles[Any], name: str, is_shipped: bool, on_delete: Callable[[str], None]) -> None:
    fate = "goes back to how it shipped, and your changes are lost" if is_shipped else "is deleted for good"
    st.markdown(f"The {files.noun} **{name}** {fate}.")
    if st.button("Reset" if is_shipped else "Delete", type="primary", key="confirm"):
        with errors_shown():
            files.delete(session.user(), name)
            on_delete(name)
            choose(files, name)
