"""The models that Pannier can use, and the servers that run them."""

import streamlit as st

from pannier.ui import session
from pannier.ui.layout import errors_shown, page_header
from pannier.ui.models.installed import show_installed
from pannier.ui.models.progress import show_work
from pannier.ui.models.servers import show_servers

if not session.user().is_owner:
    st.stop()

page_header("Models", "What is installed, what each model can do, and bigger servers for when you need them.")
with st.container():
    show_work()
tabs = st.tabs(["Installed", "Other servers"], key="models_tab", on_change="rerun")
for tab, show in zip(tabs, (show_installed, show_servers), strict=True):
    if tab.open:
        with tab, errors_shown():
            show()
