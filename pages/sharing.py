"""Guest links and published assistants, what guests said of them, and the API."""

import streamlit as st

from pannier.ui import session
from pannier.ui.api.keys import show_api
from pannier.ui.feedback import show_feedback
from pannier.ui.layout import errors_shown, page_header
from pannier.ui.sharing.links import guest_names, show_links

if not session.user().is_owner:
    page_header("Share", "You are a guest. Only the owner can let others in.")
    st.stop()

page_header("Share", "Let teammates in, publish an assistant, or use Pannier from your own code.")
tabs = {"Links": show_links, "Feedback": lambda: show_feedback(guest_names()), "API": show_api}
for tab, show in zip(st.tabs(list(tabs), key="sharing_tab", on_change="rerun"), tabs.values(), strict=True):
    if tab.open:
        with tab, st.container(width=820), errors_shown():
            show()
