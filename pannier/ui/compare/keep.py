"""The dialog that keeps a reply as a check."""

import streamlit as st

from pannier.checks.cases import SUITES
from pannier.checks.keep import MAX_EARLIER_TURNS, add_case, case_from
from pannier.core.messages import Message
from pannier.core.text import shorten
from pannier.prompts.named_files import slug
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import errors_shown
from pannier.ui.text import plain


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


@st.dialog("Keep as a check", width="medium")
def keep_dialog(reply: Message) -> None:
    user, preset = session.user(), (reply.settings or session.settings()).preset
    question = user.store.messages.get(reply.parent_id)
    called = ", ".join(dict.fromkeys(call.name for call in reply.calls))
    st.html(markup.step("reply", "The answer", shorten(reply.text, 160), markup.block(reply.text)))
    with st.form("keep", border=False):
        name = st.text_input("Name", placeholder="Optional")
        calls = st.checkbox(f"Must make the same calls ({plain(called)})" if called else "Must call no tool", True)
        left, right = st.columns(2)
        contains = left.text_area("The answer must contain", placeholder="One phrase a line")
        not_contains = right.text_area("The answer must not contain", placeholder="One phrase a line")
        history = not (question and question.parent_id) or st.checkbox(
            f"Include the turns before it, up to {MAX_EARLIER_TURNS}", True
        )
        files = list(dict.fromkeys([slug(f"my-{preset}"), *SUITES.own(user)]))
        file = slug(st.selectbox("Check file", files, accept_new_options=True, help="Type a name to start a new one."))
        if not st.form_submit_button("Keep", type="primary"):
            return
    with errors_shown():
        expected = {"name": name, "contains": _lines(contains), "not_contains": _lines(not_contains)}
        case = case_from(user, reply, history=history, judge_calls=calls, **expected)
        add_case(user, file, case, preset, reply.settings)
        st.session_state[f"{SUITES.folder}_next"] = file
        st.toast(f"Kept in {file}. Run it on the Compare page.", icon=":material/check:")
        st.rerun()
