"""The owner's view of the API: its keys, and the latest requests."""

from functools import partial

import streamlit as st

from pannier.api.keys import Key, needs_leave
from pannier.core.text import shorten
from pannier.export.transcript import local_time
from pannier.ui import server, session
from pannier.ui.api.approvals import key_names
from pannier.ui.api.usage import api_url
from pannier.ui.sharing.confirm import confirmed_button
from pannier.ui.text import plain, show_code

LISTED = 10
_ENDINGS = {"error": ":red[failed]", "stopped": "stopped", "running": "running", "length": "cut"}


def show_api() -> None:
    keys, saved = server.launch().keys, server.launch().keys.saved()
    st.markdown(
        f"Any OpenAI client can use your models and presets at `{api_url()}`. "
        + ("A key cannot read your chats." if keys.all() else "The API is off until you make a key.")
    )
    asking = {tool.key: tool.name for tool in session.engine().toolbox.known(session.user()) if needs_leave(tool)}
    if secret := st.session_state.pop("new_api_key", ""):
        st.success("Copy the new key now. It is not shown again.", icon=":material/key:")
        show_code(secret)
    for key in keys.all():
        _show_key(key, asking, can_revoke=key in saved)
    with st.form("new_key", clear_on_submit=True):
        name = st.text_input("What is the key for?", placeholder="My editor")
        tools = st.multiselect(
            "Tools that it may run without asking you",
            asking,
            format_func=asking.__getitem__,
            placeholder="None: each write waits for you in this page",
        )
        remote = st.checkbox("It may send to models that are not on this machine")
        if st.form_submit_button("New key", icon=":material/key:"):
            st.session_state.new_api_key = keys.add(name, frozenset(tools), remote)
            st.rerun()
    _show_requests()


def _show_key(key: Key, tool_names: dict[str, str], can_revoke: bool) -> None:
    allowed = [tool_names.get(tool, "a tool that is now off") for tool in sorted(key.tools)]
    facts = [f"made {local_time(key.created)}" if can_revoke else "from the environment"]
    facts += [f"runs {', '.join(allowed)}"] * bool(allowed) + ["may use remote models"] * key.remote
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{plain(key.name)}**&emsp;:small[{plain(' · '.join(facts))}]", width="stretch")
        if can_revoke:
            warning = f"Every program that uses “{key.name}” is refused at once."
            confirmed_button("Revoke", f"revoke_{key.id}", warning, partial(_revoke, key))


def _revoke(key: Key) -> None:
    server.launch().keys.revoke(key.id)
    for job in session.engine().jobs.running(session.user().id):
        if session.user().store.api_replies.key_of(job.reply.id) == key.id:
            job.stop()


def _show_requests() -> None:
    store, names = session.user().store, key_names()
    recent = store.api_replies.recent(LISTED)
    if not recent:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("Latest requests", anchor=False)
        confirmed_button("Delete all", "purge_api", "Every API request goes, with its calls in the tool log.", _purge)
    for question, reply in (store.messages.branch(reply_id, limit=2) for reply_id in recent):
        facts = [local_time(reply.created), names.get(recent[reply.id], "another key")]
        facts += [call.name for call in reply.calls[-3:]]
        with st.container(horizontal=True, vertical_alignment="center"):
            said = f"{plain(shorten(question.text, 60))}&emsp;:small[{plain(' · '.join(facts))}]"
            st.markdown(f"{said} {_ENDINGS.get(reply.status, '')}", width="stretch")
            if st.button("Inspect", key=f"inspect_{reply.id}", icon=":material/manage_search:", type="tertiary"):
                from pannier.ui.prompts.inspect import inspect_dialog

                inspect_dialog(reply)


def _purge() -> None:
    store = session.user().store
    store.archive.erase(store.api_replies.chat_ids())
