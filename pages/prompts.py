"""Presets, message templates, and the model's own prompt format."""

import streamlit as st

from pannier.ui.layout import errors_shown, page_header
from pannier.ui.prompts.editors import show_presets, show_templates
from pannier.ui.prompts.model_format import show_model_format

VIEWS = {"Presets": show_presets, "Templates": show_templates, "Model format": show_model_format}

page_header("Prompts", "Shape what the model is told, and see exactly what it reads.")
for tab, show in zip(st.tabs(list(VIEWS), key="prompts_tab", on_change="rerun"), VIEWS.values(), strict=True):
    if tab.open:
        with tab, errors_shown():
            show()
