"""Pannier's web app: the navigation and what every page shares. Run it with `pannier` or `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware
from starlette.routing import Route

from pannier.ui import bundle, server, session
from pannier.ui.api.approvals import show_api_approvals
from pannier.ui.chat.actions import handle_actions
from pannier.ui.chat.drafts import DRAFT_ROUTE
from pannier.ui.chat.sidebar import show_sidebar
from pannier.ui.guard import Guard
from pannier.ui.layout import errors_shown, show_fault
from pannier.ui.theme import apply_theme

PAGES = {
    "chat": ("Chat", "chat_bubble"),
    "memory": ("Memory", "neurology"),
    "tools": ("Tools", "handyman"),
    "tool_log": ("Tool log", "receipt_long"),
    "prompts": ("Prompts", "edit_note"),
    "compare": ("Compare", "compare"),
    "models": ("Models", "deployed_code"),
    "data": ("Data", "database"),
    "sharing": ("Share", "ios_share"),
}
OWNER_ONLY = {"models", "sharing"}


def main() -> None:
    apply_theme()
    user = session.user()
    pages = [
        st.Page(f"pages/{name}.py", title=title, icon=f":material/{icon}:", default=name == "chat")
        for name, (title, icon) in PAGES.items()
        if name == "chat" or user.is_owner or not (name in OWNER_ONLY or user.published)
    ]
    page = st.navigation(pages, position="hidden" if user.published else "top")
    session.follow_url()
    handle_actions(on_chat_page=page is pages[0])
    show_sidebar(with_settings=page is pages[0] and not user.published)
    with errors_shown():
        show_api_approvals()
        page.run()


# A function as the entry point also turns off Streamlit's own discovery of pages/, which would skip the lines above.
app = st.App(
    main,
    routes=[DRAFT_ROUTE, Route("/", bundle.first_page)],
    middleware=[Middleware(Guard)],
    lifespan=server.lifespan,
    on_script_error=show_fault,
)
