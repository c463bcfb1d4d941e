"""What the user has allowed in their chats, with a way to take each back."""

import streamlit as st

from pannier.core.text import shorten
from pannier.store.grants import Grant
from pannier.ui import session
from pannier.ui.layout import empty_state
from pannier.ui.text import plain

_SHOWN = 100


def show_grants() -> None:
    grants = session.user().store.grants
    listed = grants.all()
    if not listed:
        empty_state("verified_user", "Nothing is allowed in advance", "What you allow for a whole chat is listed here.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        newest = f" These are the newest {_SHOWN} of {len(listed):,}." if len(listed) > _SHOWN else ""
        st.caption(f"Each goes ahead without asking, in its own chat only.{newest}", width="stretch")
        st.button("Revoke all", on_click=grants.revoke_all, type="tertiary")
    for chat_id, title, grant in listed[:_SHOWN]:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            chat = plain(shorten(title, 80) or "New chat")
            st.markdown(f"{plain(_describe(grant))}  \n:gray[:material/chat_bubble: {chat}]", width="stretch")
            st.button("Revoke", key=f"revoke-{chat_id}-{grant}", on_click=grants.revoke, args=(chat_id, grant))


def _describe(grant: Grant) -> str:
    if grant.kind == "host":
        return f"Send the chat to {grant.subject}"
    for tool in session.engine().toolbox.known(session.user()):
        if tool.key == grant.subject:
            if tool.sends_to:
                return f"Run {tool.name} on {grant.scope}"
            ended = "" if grant.scope == tool.program else " (ended, as the server's settings changed)"
            return f"Run {tool.name} of {tool.source}{ended}"
    return f"Run {grant.subject.rpartition(':')[2]} (not on offer now)"
