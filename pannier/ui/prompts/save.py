"""Saves the sidebar as a preset."""

import streamlit as st

from pannier.prompts.named_files import slug
from pannier.prompts.presets import PRESETS, Preset, save_preset
from pannier.ui import session
from pannier.ui.layout import errors_shown


@st.dialog("Save as a preset")
def save_preset_dialog() -> None:
    user, settings = session.user(), session.settings()
    st.caption("A preset keeps the system prompt, template, sampling, tools, library and output format.")
    name = st.text_input("Name", placeholder="my-preset", live=True)
    description = st.text_input("Description", placeholder="Optional")
    replace = slug(name) in PRESETS.names(user) and st.checkbox(f"Replace the preset {slug(name)}")
    if st.button("Save", type="primary"):
        with errors_shown():
            name = slug(name) if replace else PRESETS.new_name(user, name)
            # A preset that is replaced keeps what the sidebar has no control for, such as its greeting.
            preset = (PRESETS.load(user, name) if replace else Preset()).with_settings(settings)
            save_preset(user, name, preset.changed(description=description or preset.description))
            session.set_settings(settings.changed(preset=name))
            st.rerun()
