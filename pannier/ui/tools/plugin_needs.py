"""What a plugin needs from the owner: its packages, and the values of its settings."""

from html import escape
from pathlib import Path

import streamlit as st

from pannier.tools import packages, settings
from pannier.tools.plugin import Plugin
from pannier.tools.plugins import Plugins
from pannier.tools.settings import Setting
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import errors_shown
from pannier.ui.text import plain

SHOWN_LINES = 12


def show_needs(plugins: Plugins, plugin: Plugin) -> None:
    with st.container(border=True, key=f"needs_{plugin.path}"), errors_shown():
        st.subheader(plain(plugin.path.name), anchor=False)
        if plugin.packages:
            _show_packages(plugins, plugin)
        if plugin.settings:
            _show_settings(plugin)


def _show_packages(plugins: Plugins, plugin: Plugin) -> None:
    wanted, install = plugin.packages, plugins.installs.get(plugin.packages)
    names = ", ".join(f"`{one}`" for one in wanted)
    if packages.are_there(wanted):
        st.html(markup.line("check_circle", f"Its packages are installed: {names}"))
    elif install and not install.task.done():
        _show_progress(install, names)
    else:
        said = f"It needs {names}. They are downloaded to a folder of their own, and run with your rights."
        if install:
            failed = markup.line("error", f"Installing {names} failed, and nothing was changed.", "pn-error")
            st.html(f'<div class="pn-tool">{failed}{markup.block(_last_lines(install))}</div>')
        else:
            st.html(markup.line("deployed_code", said))
        if st.button("Install", key=f"install_{plugin.path}", type="primary", icon=":material/download:"):
            session.engine().run(plugins.install(wanted))
            st.rerun()


@st.fragment(run_every=0.5)
def _show_progress(install: packages.Install, names: str) -> None:
    if install.task.done():
        st.rerun()
    doing = markup.line("hourglass_top", f"Installing {names}. You can leave this page.")
    st.html(f'<div class="pn-tool">{doing}{markup.block(_last_lines(install) or "Starting")}</div>')


def _last_lines(install: packages.Install) -> str:
    return "\n".join(install.lines[-SHOWN_LINES:])


def _show_settings(plugin: Plugin) -> None:
    found = {name: settings.find(name, plugin.path.parent) for name in plugin.settings}
    saved = [name for name, (_, place) in found.items() if place == settings.FORM]
    # A new key empties the fields, so that a secret does not stay in the page.
    key = f"settings_{plugin.path}_{st.session_state.setdefault('settings_saved', 0)}"
    with st.form(key, border=False):
        typed = {name: _field(plugin.settings[name], *found[name], f"{key}_{name}") for name in found}
        with st.container(horizontal=True):
            save = st.form_submit_button("Save", type="primary")
            forget = bool(saved) and st.form_submit_button("Forget the saved values", type="tertiary")
    if save or forget:
        # An empty field keeps a secret, which it never shows.
        changed = {name: value for name, value in typed.items() if value or not plugin.settings[name].secret}
        changed = {name: value for name, value in changed.items() if value != found[name][0]}
        settings.save(dict.fromkeys(saved, "") if forget else changed)
        st.session_state.settings_saved += 1
        st.rerun()


def _field(wanted: Setting, value: str, place: str, key: str) -> str:
    if value:
        state = "saved" if place == settings.FORM else f"from {Path(place).name}"
    else:
        state = "missing" if wanted.default is ... else "optional"
    default = "" if wanted.default in (..., None) else str(wanted.default)
    badge = markup.badge("key" if wanted.secret else "tune", state, look="pn-warn" * (state == "missing"))
    st.html(f'<div class="pn-setting"><b>{escape(wanted.name)}</b>{badge}{escape(wanted.description)}</div>')
    return st.text_input(
        wanted.name,
        "" if wanted.secret else value,
        key=key,
        label_visibility="collapsed",
        type="password" if wanted.secret else "default",
        autocomplete="off",
        placeholder="••••••••" * bool(value) if wanted.secret else default,
        disabled=place == settings.ENVIRONMENT,
    )
