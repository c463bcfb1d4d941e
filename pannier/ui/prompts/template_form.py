"""A form for a template's variables, with a preview."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import streamlit as st

from pannier.prompts.templates import TEMPLATES, command_for, main_variable
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import errors_shown
from pannier.ui.text import plain

if TYPE_CHECKING:
    from pannier.prompts.sandbox import Compiled


def show_form(name: str, template: Compiled, key: str) -> str:
    """Returns what to type in the chat box."""
    values = {}
    for variable in template.variables:
        label, field = plain(variable.name.replace("_", " ").capitalize()), f"{key}_{name}_{variable.name}"
        hint = variable.default or ("" if variable.required else "Optional")
        kept: Any = {"key": field, "placeholder": hint, "persist_state": "session" if key == "editor" else None}
        if variable.name == main_variable(template):
            values[variable.name] = st.text_area(label, **kept)
        else:
            values[variable.name] = st.text_input(label, **kept, live=True)
    missing = [one.name for one in template.variables if one.required and not values[one.name]]
    show_preview(template.render(values | {one: f"‹{one}›" for one in missing}))
    return command_for(name, template, values)


def show_preview(text: str) -> None:
    st.html(f'<div class="pn-text">{markup.block(text, "Preview")}</div>')


@st.dialog("Use a template", width="medium")
def template_dialog() -> None:
    user = session.user()
    name = st.selectbox("Template", TEMPLATES.names(user), format_func="/{}".format)
    with errors_shown():
        command = show_form(name, TEMPLATES.load(user, name), "dialog")
        if st.button("Put in the chat box", type="primary"):
            session.prefill(command)
            st.rerun()
