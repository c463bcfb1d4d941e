"""The cards on which API requests wait for the owner, over whichever page is open."""

import streamlit as st

from pannier.ui import server, session
from pannier.ui.chat.approval import show_approval
from pannier.ui.text import plain

POLL_SECONDS = 2


def key_names() -> dict[str, str]:
    return {key.id: key.name for key in server.launch().keys.all()}


def show_api_approvals() -> None:
    with st.container(key="api_approvals"):
        if session.user().is_owner and key_names():
            _show_waiting()


@st.fragment(run_every=POLL_SECONDS)
def _show_waiting() -> None:
    owner = session.user()
    for job in session.engine().jobs.running(owner.id):
        if job.asked and (key_id := owner.store.api_replies.key_of(job.reply.id)):
            st.caption(f"A program asks, with the API key **{plain(key_names().get(key_id, 'Revoked'))}**")
            show_approval(job)
            return
