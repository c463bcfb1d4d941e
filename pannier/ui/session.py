"""What one browser tab has open. Session state holds the open chat; SQLite holds the truth."""

from dataclasses import dataclass, field

import streamlit as st

from pannier.chat.conversation import Conversation
from pannier.chat.dialogue import Dialogue
from pannier.chat.job import Job
from pannier.core.messages import Chat, Message
from pannier.core.settings import Settings
from pannier.defaults import remember_settings, starting_settings
from pannier.engine import Engine
from pannier.store.user import User
from pannier.ui import server

CHAT_PAGE = "pages/chat.py"


@dataclass
class Tab:
    settings: Settings
    chat_id: str | None = None
    history: list[Message] = field(default_factory=list)  # the part of the open branch that is drawn
    earlier: int = 0  # how many more messages than usual the user asked to see
    focus_id: int | None = None  # a message to draw last, in place of the latest
    drawn_head_id: int | None = 0  # the chat's last message, once a whole page that ends with it has been drawn
    just_sent: Job | None = None
    staged: dict[str, bytes] = field(default_factory=dict)  # files for the next message
    prefill: str | None = None
    problem: str = ""  # why the last click did nothing
    undo_id: str | None = None  # the chat that was just deleted
    more_chats: int = 0
    url_chat_id: str | None = None


def engine() -> Engine:
    return server.launch().engine


def user() -> User:
    return server.current_user()


def tab() -> Tab:
    if "tab" not in st.session_state:
        st.session_state.tab = Tab(starting_settings(engine(), user()))
    current: Tab = st.session_state.tab
    return current


def settings() -> Settings:
    return tab().settings


def set_settings(new: Settings) -> None:
    tab().settings = new
    remember_settings(engine(), user(), new)
    if chat_id := tab().chat_id:
        user().store.chats.save_settings(chat_id, new)


def chat() -> Chat | None:
    found = user().store.chats.get(tab().chat_id or "")
    return None if found is None or found.deleted else found


def conversation() -> Conversation:
    """Returns the open chat, which is stored from the first time that it is needed."""
    if current := chat():
        return Conversation(engine(), user(), current.id)
    started = Conversation.new(engine(), user(), settings())
    tab().chat_id = started.chat_id
    return started


def dialogue() -> Dialogue:
    current = chat()
    chat_id, last_id = (current.id, current.head_id) if current else ("", None)
    return engine().run(engine().dialogue(user(), chat_id, last_id, settings()))


def select_chat(chat_id: str | None) -> None:
    """Makes a chat the open one, with its settings. None starts a new one."""
    current = tab()
    current.chat_id, current.history, current.earlier, current.focus_id = chat_id, [], 0, None
    if found := chat():
        current.settings = found.settings
    else:
        current.chat_id = None


def open_chat(chat_id: str | None, message_id: int | None = None) -> None:
    """Goes to the chat page, and to the branch that holds a message."""
    select_chat(chat_id)
    if message_id and (found := chat()):
        on_branch = user().store.messages.branch(found.head_id, after=message_id - 1)[:1]
        if [message.id for message in on_branch] != [message_id]:
            conversation().open_branch(message_id)
        tab().focus_id = message_id
    st.switch_page(CHAT_PAGE)


def follow_url() -> None:
    """Keeps the open chat's id in the URL, so that a reload or the Back button finds it."""
    current, in_url = tab(), st.query_params.get("chat")
    if in_url and in_url != current.url_chat_id:
        select_chat(in_url)
    current.url_chat_id = current.chat_id
    if current.chat_id != in_url:
        st.query_params.from_dict({"chat": current.chat_id} if current.chat_id else {})


def stage(name: str, data: bytes) -> None:
    tab().staged[name] = data


def prefill(text: str) -> None:
    tab().prefill = text
