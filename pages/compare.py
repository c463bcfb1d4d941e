"""Variants side by side, and saved checks. The engine runs them; this page only watches."""

import streamlit as st

from pannier.ui.chat import tour
from pannier.ui.compare.checks import show_checks
from pannier.ui.compare.side_by_side import show_side_by_side
from pannier.ui.layout import errors_shown, page_header

page_header("Compare", "Find out whether a change of model or prompt helped.")
if card := tour.card():
    st.html(card)
side_by_side, checks = st.tabs(["Side by side", "Saved checks"], key="compare_tab", on_change="rerun")
with checks if checks.open else side_by_side, errors_shown():
    show_checks() if checks.open else show_side_by_side()
