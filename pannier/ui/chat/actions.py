"""What the HTML buttons in the transcript and the chat list do."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from pannier.core.errors import PannierError
from pannier.core.messages import Message
from pannier.ui import bundle, session
from pannier.ui.chat import dialogs, drafts, tour
from pannier.ui.chat.sending import send
from pannier.ui.chat.transcript import load_earlier, switch_version
from pannier.ui.mcp.picker import picker_dialog
from pannier.ui.text import plain

_ASSETS = Path(__file__).parents[1] / "assets"
_SCRIPTS = ("follow.js", "box.js", "fields.js", "formulas.js", "pointing.js", "bridge.js")
_OPEN_A_CHAT = ("open", "undo", "tour")
_NOT_IN_AN_ASSISTANT = {"retry_with", "pin", "inspect", "keep", "memory", "tools", "template", "picker", "tour"}


@st.cache_resource(show_spinner=False)
def _bridge() -> Callable[..., dict[str, dict[str, str] | None]]:
    scripts = [f"const [KATEX] = {bundle.scripts('rehype-katex')}, LATER_SCRIPTS = {bundle.scripts(*bundle.LATER)};"]
    scripts += [(_ASSETS / name).read_text("utf-8") for name in _SCRIPTS]
    return st.components.v2.component("pannier_bridge", js="\n".join(scripts), isolate_styles=False)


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
    if name in _NOT_IN_AN_ASSISTANT and session.user().published:
        raise PannierError("This assistant does not offer that.")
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


def _go_on(reply: Message) -> None:
    if session.conversation().chat.head_id == reply.id:  # not again at a second click
        session.conversation().go_on(session.settings())


def _suggest(text: str) -> None:
    chat = session.chat()
    if not (chat and chat.head_id):  # not again at a second click
        send(text)


def _stop(_: str) -> None:
    if session.chat():
        session.conversation().stop()


def _pin_chat(chat_id: str, *, pinned: bool) -> None:
    session.user().store.chats.pin(chat_id, pinned)


def _inspect(reply: Message) -> None:
    from pannier.ui.prompts.inspect import inspect_dialog

    inspect_dialog(reply)


def _keep(reply: Message) -> None:
    from pannier.ui.compare.keep import keep_dialog

    keep_dialog(reply)


def _rate(reply: Message, *, good: bool) -> None:
    from pannier.ui.feedback import rate_dialog

    rate_dialog(reply, good=good)


def _template(_: str) -> None:
    from pannier.ui.prompts.template_form import template_dialog

    template_dialog()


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


_ON_MESSAGE: dict[str, Callable[[Message], object]] = {
    "retry": _retry,
    "retry_with": dialogs.retry_with,
    "go_on": _go_on,
    "edit": dialogs.edit,
    "switch": switch_version,
    "pin": lambda message: session.user().store.pins.toggle(message),
    "inspect": _inspect,
    "keep": _keep,
    "rate_up": partial(_rate, good=True),
    "rate_down": partial(_rate, good=False),
}
_ON_TEXT: dict[str, Callable[[str], object]] = {
    "suggest": _suggest,
    "prefill": session.prefill,
    "stop": _stop,
    "tour": tour.go,
    "leave_tour": tour.leave,
    "resume": lambda _: None,  # the rerun is all that is wanted
    "earlier": lambda _: load_earlier(),
    "latest": lambda _: session.select_chat(session.tab().chat_id),
    "memory": lambda _: st.switch_page("pages/memory.py"),
    "tools": lambda _: st.switch_page("pages/tools.py"),
    "template": _template,
    "picker": lambda _: picker_dialog(),
    "unstage": lambda name: session.tab().unsent.files.pop(name, None),
    "clash_seen": lambda _: setattr(session.tab(), "clash", None),
    "open": lambda chat_id: session.select_chat(chat_id or None),
    "pin_chat": partial(_pin_chat, pinned=True),
    "unpin_chat": partial(_pin_chat, pinned=False),
    "rename": dialogs.rename,
    "move": dialogs.move,
    "export": _export,
    "delete": _delete,
    "undo": _undo,
    "folder": lambda name: setattr(session.tab(), "folder", name or None),
    "more_chats": lambda shown: setattr(session.tab(), "more_chats", int(shown)),
}
