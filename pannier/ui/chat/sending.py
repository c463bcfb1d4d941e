"""Sends a message with its files, and loses neither if that fails."""

import streamlit as st

from pannier.chat.job import Job
from pannier.core.errors import PannierError
from pannier.core.messages import Attachment
from pannier.documents.intake import attach
from pannier.ui import session
from pannier.ui.chat.drafts import expect_message
from pannier.ui.text import plain


def send(text: str) -> Job | None:
    """Sends the text with the staged files. If that fails, for whatever reason, both wait with their chat."""
    tab, unsent, job = session.tab(), session.tab().unsent, None
    try:
        conversation = session.conversation()
        attachments = [_attach(conversation.chat_id, name, unsent.files) for name in list(unsent.files)]
        tab.focus_id = None
        job = conversation.send(text, session.settings(), attachments)
        unsent.files.clear()
        expect_message(None)  # the last key's draft may still be on its way
    except PannierError as error:
        tab.problem = str(error)
        if (chat := session.chat()) and chat.head_id is None:
            session.user().store.chats.purge(chat.id)
            tab.chat_id = None
    finally:
        if job is None:
            tab.unsent.files |= unsent.files
        tab.unsent.offer("" if job else text)
    return job


def _attach(chat_id: str, name: str, files: dict[str, bytes]) -> Attachment:
    try:
        with st.spinner(f"Reading {plain(name)}"):
            return attach(session.user().store, chat_id, name, files[name])
    except PannierError:
        del files[name]  # a file that is refused must not block the next try
        raise
