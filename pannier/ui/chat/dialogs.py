"""The chat page's small dialogs."""

import streamlit as st

from pannier.chat.conversation import TITLE_WIDTH
from pannier.core.messages import Message
from pannier.store.chats import MAX_FOLDER_LENGTH
from pannier.ui import server, session
from pannier.ui.chat.settings_panel import model_label
from pannier.ui.layout import errors_shown
from pannier.ui.text import plain


@st.dialog("Edit the message", width="medium")
def edit(question: Message) -> None:
    with st.form("edit", border=False):
        text = st.text_area("Message", question.text, height=160, label_visibility="collapsed")
        st.caption("This starts a branch. The arrows under the message lead back to the original.")
        if st.form_submit_button("Send", type="primary") and text.strip():
            with errors_shown():
                session.conversation().edit(question, text, session.settings())
                session.tab().focus_id = None
                st.rerun()


@st.dialog("Retry with another model")
def retry_with(reply: Message) -> None:
    session.engine().run(session.engine().servers.chat_models())
    others = [model for model in server.usable_models() if reply.settings is None or model.id != reply.settings.model]
    if not others:
        st.write("There is no other model yet. The Models page can add a model or a server.")
        return
    model = st.selectbox("Model", others, format_func=model_label)
    st.caption("Only this turn goes to it. The chat keeps its own model.")
    if st.button("Retry", type="primary"):
        session.conversation().retry(reply, session.settings().changed(model=model.id))
        session.tab().focus_id = None
        st.rerun()


@st.dialog("Rename the chat")
def rename(chat_id: str) -> None:
    chats = session.user().store.chats
    chat = chats.get(chat_id)
    with st.form("rename", border=False):
        title = st.text_input("Title", chat.title if chat else "", max_chars=TITLE_WIDTH * 2)
        if st.form_submit_button("Rename", type="primary") and title.strip():
            chats.rename(chat_id, title.strip())
            st.rerun()


@st.dialog("Move to a folder")
def move(chat_id: str) -> None:
    chats = session.user().store.chats
    listing = chats.listing(chat_id)
    current = listing.folder if listing else ""
    with st.form("move", border=False):
        choices = ["", *chats.folders()]
        chosen = st.radio("Folder", choices, choices.index(current), lambda name: plain(name) or "No folder")
        new = st.text_input("Or a new one", max_chars=MAX_FOLDER_LENGTH, placeholder="Name")
        if st.form_submit_button("Move", type="primary"):
            chats.move_to_folder(chat_id, new.strip() or chosen or "")
            st.rerun()
