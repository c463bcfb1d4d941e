"""The open branch of a chat. Only its latest messages are drawn, so a long chat is as quick as a short one."""

import time
from itertools import pairwise
from typing import NamedTuple

import streamlit as st

from pannier.chat.job import Job
from pannier.core.messages import Chat, Message
from pannier.core.text import counted
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.chat.reply import FRAME_SECONDS, LiveReply, show_reply
from pannier.ui.layout import dialog_is_open

DRAWN = 10
# The first drawn message moves on in rare, large steps, because each move redraws them all.
MOST_DRAWN = 16

NEXT_TURN = "next_turn"
# A reply that starts within this time is drawn together with its question, which saves the browser a pass.
QUICK_REPLY_SECONDS = 0.03
# The rest of the page catches up after this long. Until then it takes no time from the model, but the sidebar waits.
ALONE_SECONDS = 2
BEHIND_DIALOG_SECONDS = 0.5

_WORKBENCH = (
    ("retry_with", "swap_horiz", "Retry with…"),
    ("inspect", "manage_search", "Inspect"),
    ("keep", "fact_check", "Keep as a check"),
)
_RATINGS = (("rate_up", "thumb_up", "Good reply"), ("rate_down", "thumb_down", "Bad reply"))


class Marks(NamedTuple):
    pinned: set[int]
    compacted: dict[int, int]  # how many messages a compaction covers, by the id of the last
    head_id: int | None


def load_history(chat: Chat, *, streaming: bool) -> list[Message]:
    """Brings session state up to date with the store."""
    tab, messages = session.tab(), session.user().store.messages
    most = MOST_DRAWN + tab.earlier
    if tab.focus_id:
        tab.history = messages.branch(tab.focus_id, limit=DRAWN + tab.earlier)
        return tab.history
    # The same first message as last time, unless that makes too many or is on another branch.
    history = messages.branch(chat.head_id, after=tab.history[0].id - 1, limit=most + DRAWN) if tab.history else []
    if not history or history[0].id != tab.history[0].id or (len(history) > most and not streaming):
        history = messages.branch(chat.head_id, limit=DRAWN + tab.earlier)
    tab.history = history
    return history


def load_earlier() -> None:
    tab = session.tab()
    tab.earlier, tab.history = len(tab.history), []


def switch_version(message: Message) -> None:
    """Opens the branch of another version, and keeps that turn among those drawn however long the branch is."""
    tab, conversation = session.tab(), session.conversation()
    conversation.open_branch(message.id)
    first_id = min(tab.history[0].id, message.id) if tab.history else message.parent_id or message.id
    branch = session.user().store.messages.branch(conversation.chat.head_id, after=first_id - 1)
    before = sum(one.id < message.id for one in branch)
    tab.history = branch[: before - before % 2 + DRAWN]
    tab.earlier = max(len(tab.history) - DRAWN, 0)
    tab.focus_id = tab.history[-1].id if len(tab.history) < len(branch) else None


def show_transcript(chat: Chat, jobs: list[Job]) -> list[LiveReply]:
    """Returns the replies that are still being written."""
    store, running = session.user().store, {job.reply.id: job for job in jobs}
    history = load_history(chat, streaming=bool(jobs))
    compacted = store.compactions.marks([message.id for message in history])
    marks = Marks(store.pins.message_ids(chat.id), compacted, chat.head_id)
    earlier = markup.text_button("earlier", "", "Show earlier messages") if history and history[0].parent_id else ""
    st.html(f'<div class="pn-earlier">{earlier}</div>')
    live, unsaved = [], session.engine().jobs.unsaved(session.user().id, chat.id)
    for question, reply in pairwise(history):
        job = running.get(reply.id)
        if job and dialog_is_open():
            # To follow the reply would keep the script running, and the dialog's buttons waiting behind it.
            st.fragment(_show_turn, run_every=BEHIND_DIALOG_SECONDS)(question, reply, job, marks)
        elif question.role == "user":
            with st.container():
                live.append(_show_turn(question, unsaved.get(reply.id, reply), job, marks))
    if history and history[-1].id != chat.head_id:
        st.html(f'<div class="pn-earlier">{markup.text_button("latest", "", "Go to the latest message")}</div>')
    return list(filter(None, live))


@st.fragment(key=NEXT_TURN)
def show_next_turn() -> None:
    """Holds the place of the next turn, so that a message and its first words appear without a redraw of the page."""
    tab = session.tab()
    job, tab.just_sent = tab.just_sent, None
    question = session.user().store.messages.get(job.reply.parent_id) if job else None
    if job and question:
        job.since(0, timeout=QUICK_REPLY_SECONDS)
        if live := _show_turn(question, job.reply, job, Marks(set(), {}, None)):
            live.follow(seconds=ALONE_SECONDS)
        time.sleep(FRAME_SECONDS)  # lets the browser paint this before it gets the whole page
        st.rerun()
    for _ in ("question", "reply"):
        st.empty()  # or a turn that stood here before would show for as long as a reply streams


def _show_turn(question: Message, reply: Message, job: Job | None, marks: Marks) -> LiveReply | None:
    with st.chat_message("user"):
        st.html(_question(question, _shared_buttons(question, marks)))
    with st.chat_message("assistant"):
        if job:
            return LiveReply(job, with_card=True)
        footer = _footer(reply, _shared_buttons(reply, marks), is_last=reply.id == marks.head_id)
        show_reply(reply, footer + _compaction_line(marks.compacted.get(reply.id)))
    return None


def _shared_buttons(message: Message, marks: Marks) -> str:
    versions, pinned = session.user().store.messages.versions(message), message.id in marks.pinned
    pin = markup.icon_button("pin", message.id, "keep", "Unpin" if pinned else "Pin", on=pinned)
    return markup.switcher(message, versions) + markup.copy_button(message.text) + pin * (not session.user().published)


def _question(question: Message, buttons: str) -> str:
    files = "".join(markup.badge("attach_file", attachment.name) for attachment in question.attachments)
    bubble = markup.typed(question.text, "pn-bubble") if question.text else ""
    wrapped = None if session.user().published else question.sent  # an assistant's template is its owner's
    sent = markup.step("send", "What was sent", "", markup.block(wrapped)) if wrapped else ""
    edit = markup.icon_button("edit", question.id, "edit", "Edit")
    footer = f'<div class="pn-footer">{buttons}{edit}</div>'
    return f'<div class="pn-question" data-place="q{question.id}">{bubble}<div>{files}</div>{sent}{footer}</div>'


def _footer(reply: Message, buttons: str, is_last: bool) -> str:
    user = session.user()
    actions = [("retry", "refresh", "Retry"), *_WORKBENCH * (not user.published), *_RATINGS * (not user.is_owner)]
    buttons += "".join(markup.icon_button(action, reply.id, icon, label) for action, icon, label in actions)
    ending = markup.ending(reply, can_act=True, is_last=is_last)
    figures = "" if user.published else markup.figures(reply)
    return f'{ending}<div class="pn-footer"><span>{buttons}</span>{figures}</div>'


def _compaction_line(count: int | None) -> str:
    if not count or session.user().published:
        return ""
    label = f"Compaction: {counted(count, 'message')} above this line"
    tip = "The model now gets a summary in their place, and recalls details when you ask. Memory shows the summary."
    return f'<div class="pn-compaction">{markup.text_button("memory", "", label, "pn-link", tip=tip)}</div>'
