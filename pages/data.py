"""Imports, backups and deleted chats."""

import streamlit as st

from pannier.ui import session
from pannier.ui.data.deleted import show_deleted
from pannier.ui.data.transfer import show_backup, show_import
from pannier.ui.layout import errors_shown, page_header

tabs = {"Import": show_import, "Backup": show_backup, "Recently deleted": show_deleted}
if session.user().is_owner:
    page_header("Data", "Bring chats in, keep a backup, and get back what you deleted.")
else:
    page_header("Data", "Your chats are kept on the owner's machine, and no page shows them to others.")
    del tabs["Backup"]

for tab, show in zip(st.tabs(list(tabs), key="data_tab", on_change="rerun"), tabs.values(), strict=True):
    if tab.open:
        with tab, st.container(width=820), errors_shown():
            show()
