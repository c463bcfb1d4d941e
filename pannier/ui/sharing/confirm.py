"""A button that asks before it does what cannot be undone."""

from collections.abc import Callable

import streamlit as st

from pannier.ui.text import plain


def confirmed_button(label: str, key: str, warning: str, act: Callable[[], None]) -> None:
    if st.button(label, key=key):
        _ask(label, warning, act)


@st.dialog("Are you sure?")
def _ask(label: str, warning: str, act: Callable[[], None]) -> None:
    st.markdown(plain(warning))
    with st.container(horizontal=True, horizontal_alignment="right"):
        if st.button("Cancel"):
            st.rerun()
        if st.button(label, type="primary"):
            act()
            st.rerun()
