"""What the HTML buttons in the transcript and the chat list do."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from pannier.core.errors import PannierError
from pannier.core.messages import Message
from pannier.memory.pins import toggle_pin
from pannier.ui import session
from pannier.ui.chat import dialogs, drafts
from pannier.ui.chat.composer import send
from pannier.ui.chat.transcript import load_earlier
from pannier.ui.text import plain

_ASSETS = Path(__file__).parents[1] / "assets"
_BRIDGE = "\n".join((_ASSETS / name).read_text("utf-8") for name in ("follow.js", "bridge.js"))
_OPEN_A_CHAT = ("open", "undo")


@st.cache_resource(show_spinner=False)
def _bridge() -> Callable[..., dict[str, dict[str, str] | None]]:
    return st.components.v2.component("pannier_bridge", js=_BRIDGE, isolate_styles=False)


def handle_actions(*, on_chat_page: bool) -> None:
    data = {"draftKey": drafts.reader().key, "draftLimit": drafts.MAX_CHARACTERS}
    with st.container(key="bridge"):
        action = _bridge()(key="bridge_actions", data=data, on_action_change=lambda: None)["action"]
        if action:
            try:
                _act(action["name"], action["target"])
            except PannierError as error:
                st.toast(plain(str(error)), icon=":material/error:", duration="long")
            if action["name"] in _OPEN_A_CHAT and not on_chat_page:
                st.switch_page(session.CHAT_PAGE)
            session.follow_url()


def _act(name: str, target: str) -> None:
    if name in _ON_MESSAGE:
        message = session.user().store.messages.get(int(target))
        if message is None or message.chat_id != session.tab().chat_id:
            raise PannierError("That message is no longer in the open chat; reload the page.")
        _ON_MESSAGE[name](message)
    else:
        _ON_TEXT[name](target)


def _retry(reply: Message) -> None:
    session.tab().focus_id = None
    session.conversation().retry(reply, session.settings())


def _switch(message: Message) -> None:
    session.tab().focus_id = None
    session.conversation().open_branch(message.id)


def _inspect(reply: Message) -> None:
    from pannier.ui.prompts.inspect import inspect_dialog

    inspect_dialog(reply)


def _keep(reply: Message) -> None:
    from pannier.ui.compare.keep import keep_dialog

    keep_dialog(reply)


def _export(chat_id: str) -> None:
    from pannier.ui.sharing.export import export_dialog

    export_dialog(chat_id)


def _delete(chat_id: str) -> None:
    for job in session.engine().jobs.running(session.user().id, chat_id):
        job.stop()
    session.user().store.chats.delete(chat_id)
    session.tab().undo_id = chat_id
    if chat_id == session.tab().chat_id:
        session.select_chat(None)


def _undo(chat_id: str) -> None:
    session.user().store.chats.restore(chat_id)
    session.tab().undo_id = None
    session.select_chat(chat_id)


def _more_chats(shown: str) -> None:
    session.tab().more_chats = int(shown)


_ON_MESSAGE: dict[str, Callable[[Message], object]] = {
    "retry": _retry,
    "retry_with": dialogs.retry_with,
    "go_on": lambda _: session.conversation().go_on(session.settings()),
    "edit": dialogs.edit,
    "switch": _switch,
    "pin": lambda message: toggle_pin(session.user().store, message),
    "inspect": _inspect,
    "keep": _keep,
}
_ON_TEXT: dict[str, Callable[[str], object]] = {
    "suggest": send,
    "earlier": lambda _: load_earlier(),
    "latest": lambda _: session.select_chat(session.tab().chat_id),
    "memory": lambda _: st.switch_page("pages/memory.py"),
    "tools": lambda _: st.switch_page("pages/tools.py"),
    "unstage": lambda name: session.tab().staged.pop(name, None),
    "open": lambda chat_id: session.select_chat(chat_id or None),
    "rename": dialogs.rename,
    "export": _export,
    "delete": _delete,
    "undo": _undo,
    "more_chats": _more_chats,
}
