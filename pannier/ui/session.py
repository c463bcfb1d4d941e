"""What one browser tab has open. Session state holds the open chat; SQLite holds the truth."""

from collections import defaultdict
from concurrent.futures import Future
from dataclasses import dataclass, field

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from pannier.chat.conversation import Conversation
from pannier.chat.dialogue import Dialogue
from pannier.chat.job import Job
from pannier.core.messages import Chat, Message, new_id
from pannier.core.settings import Settings
from pannier.defaults import new_chat_settings, remember_settings, starting_settings
from pannier.engine import Engine
from pannier.store.compactions import Compaction
from pannier.store.user import User
from pannier.ui import server

CHAT_PAGE = "pages/chat.py"


@dataclass
class Unsent:
    """What waits for a chat's next message. The browser itself keeps what the user types."""

    files: dict[str, bytes] = field(default_factory=dict)
    text: str = ""  # for the chat box
    text_id: str = ""  # lets the browser put it there once, however often the page is drawn

    def offer(self, text: str) -> None:
        self.text, self.text_id = text, new_id()


@dataclass
class Tab:
    settings: Settings
    chat_id: str | None = None
    history: list[Message] = field(default_factory=list)  # the part of the open branch that is drawn
    earlier: int = 0  # how many more messages than usual the user asked to see
    focus_id: int | None = None  # a message to draw last, in place of the latest
    drawn_head_id: int | None = 0  # the chat's last message, once a whole page that ends with it has been drawn
    just_sent: Job | None = None
    unsent_by_chat: defaultdict[str | None, Unsent] = field(default_factory=lambda: defaultdict(Unsent))
    started_here: bool = False  # the open chat grew out of the empty page
    clash: tuple[Settings, Settings] | None = None  # the settings that this tab had, and those that another saved
    compacting: Future[Compaction] | None = None  # the tour's
    problem: str = ""  # why the last click did nothing
    undo_id: str | None = None  # the chat that was just deleted
    more_chats: int = 0
    folder: str | None = None  # the one whose chats are listed
    url_chat_id: str | None = None

    @property
    def unsent(self) -> Unsent:
        return self.unsent_by_chat[self.chat_id]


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
    """Returns the open chat's settings as stored, so that a change starts from what another tab has saved."""
    if published := user().published:
        return published.settings
    current, stored = tab(), chat()
    if stored and stored.settings != current.settings:
        current.clash, current.settings = (current.settings, stored.settings), stored.settings
    return current.settings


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
    tab().chat_id, tab().started_here = started.chat_id, True
    return started


def dialogue() -> Dialogue:
    current = chat()
    chat_id, last_id = (current.id, current.head_id) if current else ("", None)
    return engine().run(engine().dialogue(user(), chat_id, last_id, settings()))


def select_chat(chat_id: str | None) -> None:
    """Makes a chat the open one, with its settings. None starts a new one."""
    current = tab()
    current.chat_id, current.history, current.earlier, current.focus_id = chat_id, [], 0, None
    current.started_here, current.clash = False, None
    if found := chat():
        current.settings = found.settings
    else:
        current.chat_id, current.settings = None, new_chat_settings(engine(), user(), current.settings)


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
    current, in_url, context = tab(), st.query_params.get("chat"), get_script_run_ctx()
    # A link to a page drops the id too, so its absence means the empty page only after Back or Forward.
    if in_url != current.url_chat_id and (in_url or (context and context.is_history_navigation)):
        select_chat(in_url)
    current.url_chat_id = current.chat_id
    if current.chat_id != in_url:
        st.query_params.from_dict({"chat": current.chat_id} if current.chat_id else {})


def stage(name: str, data: bytes) -> None:
    tab().unsent.files[name] = data


def prefill(text: str) -> None:
    tab().unsent.offer(text)
