"""Links and guests, import, backups, and deleted chats."""

import streamlit as st

from pannier.ui import session
from pannier.ui.layout import errors_shown, page_header
from pannier.ui.sharing.deleted import show_deleted
from pannier.ui.sharing.links import show_links
from pannier.ui.sharing.transfer import show_backup, show_import

if session.user().is_owner:
    page_header("Share", "Let teammates in, move chats in and out, and keep a backup.")
    tabs = {"Guests": show_links, "Import": show_import, "Backup": show_backup, "Recently deleted": show_deleted}
else:
    page_header(
        "Share", "You are a guest. Your chats are kept on the owner's machine, and no page shows them to others."
    )
    tabs = {"Import": show_import, "Recently deleted": show_deleted}

for tab, show in zip(st.tabs(list(tabs), key="sharing_tab", on_change="rerun"), tabs.values(), strict=True):
    if tab.open:
        with tab, st.container(width=820), errors_shown():
            show()
