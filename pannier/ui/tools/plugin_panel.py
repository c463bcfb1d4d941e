"""The Plugins tab: where the files are, a new one, and the folder that tools may read."""

import streamlit as st

from pannier.tools.plugin import SHIPPED
from pannier.tools.plugins import Plugins
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import errors_shown
from pannier.ui.text import plain, show_code
from pannier.ui.tools.plugin_needs import show_needs


def show_failures(plugins: Plugins) -> None:
    shown = [
        markup.line("error", str(failure), "pn-error pn-box")
        + (
            markup.step("bug_report", "Traceback", str(failure.path), markup.block(failure.traceback))
            if failure.traceback
            else ""
        )
        for failure in plugins.failures()
    ]
    # Always one element, or the tabs below would be drawn afresh when a file is mended.
    st.html(f'<div class="pn-failures">{"".join(shown)}</div>')


def show_plugin_panel(plugins: Plugins) -> None:
    urgent = st.container()
    left, right = st.columns(2, border=True)
    with left:
        _show_new_plugin(plugins)
    with right:
        _show_workspace(plugins)
    optional = st.container()
    for plugin in plugins.all():
        if plugin.settings or plugin.packages:
            with urgent if plugin.failure or plugin.path.parent != SHIPPED else optional:
                show_needs(plugins, plugin)


def _show_new_plugin(plugins: Plugins) -> None:
    st.subheader("Your plugins", anchor=False)
    st.caption("A plugin is a Python file in this folder. Save it, and its tools are there at your next message.")
    show_code(str(plugins.own_folder))
    with st.form("new_plugin", border=False):
        name = st.text_input("Name", placeholder="count_words", max_chars=64)
        with st.container(horizontal=True):
            create = st.form_submit_button("New plugin", type="primary", icon=":material/add:")
            reload = st.form_submit_button("Reload all", icon=":material/refresh:")
    if reload:
        session.engine().run(plugins.refresh(everything=True))
        st.rerun()
    if create:
        with errors_shown():
            path = plugins.create(name or "count_words")
            st.success(plain(f"{path.name} is live. Open it in your editor and make it yours."))
            show_code(path.read_text("utf-8"), language="python")


def _show_workspace(plugins: Plugins) -> None:
    st.subheader("Workspace", anchor=False)
    st.caption("The one folder that the file tools can list, read and search. Hidden files are left out.")
    current = st.empty()
    if session.engine().options.files:
        st.caption("Set by `--files` for this run.")
    else:
        with st.form("workspace", border=False):
            typed = st.text_input("Another folder", placeholder="~/Documents/logs")
            with st.container(horizontal=True):
                use = st.form_submit_button("Use this folder", icon=":material/folder_open:")
                reset = st.form_submit_button("Back to the default", type="tertiary")
        if reset or (use and typed.strip()):
            with errors_shown():
                plugins.choose_workspace("" if reset else typed)
    with current:
        show_code(str(plugins.workspace()))
