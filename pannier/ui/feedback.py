"""A guest rates a reply, and the owner reads what was sent."""

import json
from html import escape

import streamlit as st

from pannier.checks.cases import SUITES
from pannier.checks.keep import add_case
from pannier.core.messages import Message
from pannier.core.text import shorten
from pannier.export.transcript import local_time
from pannier.prompts.named_files import slug
from pannier.sharing.feedback import MAX_COMMENT_CHARACTERS, Feedback, Inbox, feedback_on
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import empty_state, errors_shown
from pannier.ui.text import plain

LISTED = 20


def _turn_html(feedback: Feedback) -> str:
    steps = [markup.step("person", "Message", shorten(feedback.message, 160), markup.block(feedback.message))]
    for call in feedback.calls:
        given = json.dumps(call.arguments, ensure_ascii=False)
        body = markup.block(given, "Arguments") + markup.block(call.result, "Result")
        steps.append(markup.step("handyman", call.name, shorten(given, 160), body))
    steps.append(markup.step("reply", "Reply", shorten(feedback.reply, 160), markup.block(feedback.reply)))
    return "".join(steps)


@st.dialog("Rate this reply")
def rate_dialog(reply: Message, good: bool) -> None:
    with errors_shown():
        shown = _turn_html(feedback_on(session.user(), reply, good, ""))
        with st.form("rating", border=False):
            rating = st.radio("Rating", ["Good", "Bad"], int(not good), horizontal=True, label_visibility="collapsed")
            comment = st.text_area("Comment", placeholder="Optional", max_chars=MAX_COMMENT_CHARACTERS)
            st.caption("With your rating the owner gets what is listed here, and nothing else from your chats.")
            st.html(shown)
            if not st.form_submit_button("Send to the owner", type="primary"):
                return
        Inbox(session.engine().home).save(feedback_on(session.user(), reply, rating == "Good", comment))
        st.toast("Sent. Thank you.", icon=":material/check:")
        st.rerun()


def show_feedback(guest_names: dict[str, str]) -> None:
    inbox, limit = Inbox(session.engine().home), st.session_state.get("feedback_listed", LISTED)
    listed = inbox.newest(limit)
    if not listed:
        empty_state("thumbs_up_down", "No feedback yet", "A guest can rate a reply and send it to you with a comment.")
    for feedback in listed:
        _show_one(inbox, feedback, guest_names.get(feedback.guest_id, "A guest"))
    if len(inbox.files()) > limit:
        st.button("Show more", on_click=st.session_state.update, kwargs={"feedback_listed": limit + LISTED})


def _show_one(inbox: Inbox, feedback: Feedback, guest: str) -> None:
    key = f"{feedback.guest_id}_{feedback.reply_id}"
    icon, word, look = ("thumb_up", "Good", "pn-liked") if feedback.good else ("thumb_down", "Bad", "pn-disliked")
    facts = escape(f"{guest} · {feedback.preset} · {local_time(feedback.created)}")
    comment = f'<p dir="auto">{escape(feedback.comment)}</p>' if feedback.comment else ""
    with st.container(border=True, gap="xsmall"):
        head = f"{markup.badge(icon, word, look=look)} <small>{facts}</small>"
        st.html(f'<div class="pn-feedback">{head}{comment}{_turn_html(feedback)}</div>')
        with st.container(horizontal=True, vertical_alignment="center"):
            if feedback.check_file:
                st.caption(
                    f"Kept in **{plain(feedback.check_file)}**. Run it under Compare › Saved checks.", width="stretch"
                )
            elif st.button("Keep as a check", key=f"keep_{key}", icon=":material/fact_check:"):
                name = slug(f"feedback-{feedback.preset}")
                add_case(session.user(), name, feedback.as_case(), feedback.preset)
                inbox.save(feedback.model_copy(update={"check_file": name}))
                st.session_state[f"{SUITES.folder}_next"] = name  # for Compare to open
                st.rerun()
            st.button("Dismiss", key=f"dismiss_{key}", type="tertiary", on_click=inbox.delete, args=[feedback])
