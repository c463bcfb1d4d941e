"""Each compaction: the folded messages beside their summary, and what the summary lost."""

from collections.abc import Coroutine, Sequence
from datetime import datetime
from html import escape
from typing import Any

import streamlit as st

from pannier.chat import upkeep
from pannier.chat.dialogue import Dialogue
from pannier.core.messages import Message
from pannier.core.text import counted, duration, shorten
from pannier.memory.checkpoints import Fold, get_fold, history
from pannier.memory.details import Detail, find_details
from pannier.memory.passages import SPEAKERS
from pannier.memory.pins import pin_fact
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import empty_state, errors_shown
from pannier.ui.memory.window import show_chart

LISTED_FOLDS = 30
SHOWN_MESSAGES = 60
SHOWN_DETAILS = 40


def show_compactions(dialogue: Dialogue) -> None:
    folds = history(dialogue.user.store, dialogue.past.fold, LISTED_FOLDS)
    show_chart(dialogue, folds)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        labels = {fold.id: _label(fold) for fold in folds}
        chosen = st.selectbox("Compaction", labels, format_func=labels.__getitem__) if folds else None
        clicked = compact_button(dialogue)
    if clicked:
        run(upkeep.compact_now(dialogue))
    if chosen is None:
        text = "When the window fills, older turns are summarised while you read. The messages themselves always stay."
        empty_state("compress", "Nothing has been folded", text)
    else:
        _show_fold(dialogue, next(fold for fold in folds if fold.id == chosen))


def compact_button(dialogue: Dialogue) -> bool:
    busy = bool(session.engine().jobs.running(dialogue.user.id, dialogue.chat_id))
    tip = "Wait for the reply that is being written." if busy else None
    return st.button("Compact now", icon=":material/compress:", type="primary", disabled=busy, help=tip)


def run(work: Coroutine[Any, Any, object]) -> None:
    """The work goes on if the user leaves the page."""
    with errors_shown():
        running = session.engine().submit(work)
        with st.spinner("The model is writing the summary", show_time=True):
            running.result()
        st.rerun()


def message_list(messages: Sequence[Message], total: int) -> str:
    """Returns the latest of `total` messages as folded rows."""
    shown = messages[-SHOWN_MESSAGES:]
    more = counted(total - len(shown), "earlier message")
    rows = [markup.line("more_horiz", f"{more}; the chat has them all")] if total > len(shown) else []
    for message in shown:
        body = "".join(markup.block(call.result, f"Result of {call.name}") for call in message.calls)
        icon = "person" if message.role == "user" else "smart_toy"
        rows.append(
            markup.step(icon, SPEAKERS[message.role], shorten(message.text, 120), body + markup.block(message.text))
        )
    return f'<div class="pn-steps pn-scroll">{"".join(rows)}</div>'


def _label(fold: Fold) -> str:
    return f"{datetime.fromtimestamp(fold.created):%d %b, %H:%M:%S} · {counted(fold.count, 'message')} folded in all"


def _show_fold(dialogue: Dialogue, fold: Fold) -> None:
    store = dialogue.user.store
    previous = get_fold(store, fold.previous_id)
    added = fold.count - previous.count
    messages = store.messages.branch(fold.through_id, after=previous.through_id, limit=SHOWN_MESSAGES)
    figures = {
        "Messages folded": f"{added:,}",
        "Tokens saved": f"{fold.tokens_before - fold.tokens_after:,}",
        "Prompt": f"{fold.tokens_before:,} → {fold.tokens_after:,}",
        "Time taken": duration(fold.seconds),
    }
    cells = "".join(f"<div><small>{name}</small><b>{value}</b></div>" for name, value in figures.items())
    st.html(f'<div class="pn-memory-figures">{cells}</div>{_remark(fold, added)}')
    left, right = st.columns(2, gap="medium")
    if added:
        left.html(f'<h5 class="pn-memory-title">Folded messages</h5>{message_list(messages, added)}')
    with right if added else left:
        _show_summary(dialogue, fold)
    _show_lost(dialogue, fold, messages)


def _remark(fold: Fold, added: int) -> str:
    if not added:
        return markup.line("content_cut", "Cutting down old tool results and notes made enough room.", "pn-box")
    if fold.unsummarised:
        text = f"{counted(fold.unsummarised, 'message')} folded without a summary. They can still be recalled."
        return markup.line("info", text, "pn-box")
    return ""


def _show_summary(dialogue: Dialogue, fold: Fold) -> None:
    st.html(f'<h5 class="pn-memory-title">Summary{", edited by you" * fold.edited}</h5>')
    if fold.id != dialogue.past.fold.id:
        later = markup.line("history", "A later compaction has taken over from this one.")
        st.html(f'<div class="pn-memory-text">{escape(fold.summary or "No summary.")}</div>{later}')
        return
    # If another compaction lands meanwhile, a click must not reach that one.
    with st.form(f"summary_{fold.id}", border=False):
        text = st.text_area("Summary", fold.summary, height=230, label_visibility="collapsed", placeholder="No summary")
        with st.container(horizontal=True):
            save = st.form_submit_button("Save edit", icon=":material/check:")
            again = st.form_submit_button(
                "Regenerate",
                icon=":material/refresh:",
                disabled=not fold.count,
                help="Writes it again, with the present model and summary prompt.",
            )
            undo = st.form_submit_button("Undo", icon=":material/undo:", help="Puts these messages back in the prompt.")
    if again:
        run(upkeep.regenerate(dialogue))
    elif save or undo:
        with errors_shown():
            upkeep.edit_summary(dialogue, text) if save else upkeep.undo(dialogue)
            st.rerun()


def _show_lost(dialogue: Dialogue, fold: Fold, messages: Sequence[Message]) -> None:
    kept = [detail for detail in fold.details if detail.kept]
    lines = {detail.line for detail in kept}
    others = [one for one in find_details(messages) if one.line not in lines and one.missing_from(fold.summary)]
    lost = sorted(kept + others, key=lambda one: (not one.kept, -one.worth))[: len(kept) + SHOWN_DETAILS]
    if not lost:
        return
    rows = "".join(_lost_row(detail, fold.summary) for detail in lost)
    st.html(
        '<h5 class="pn-memory-title">Details that the summary lost</h5><div class="pn-scroll"><table class="pn-lost">'
        f"<tr><th>Missing</th><th>Where it stood</th><th>Now</th></tr>{rows}</table></div>"
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        line = st.selectbox("Keep one for good", [one.line for one in lost], index=None, placeholder="Choose a detail")
        if st.button("Pin", icon=":material/keep:", disabled=not line) and line:
            pin_fact(dialogue.user.store, dialogue.chat_id, line.removeprefix("User: "))
            st.toast("Pinned", icon=":material/keep:")
            st.rerun()


def _lost_row(detail: Detail, summary: str) -> str:
    missing = ", ".join(detail.missing_from(summary)) if detail.values else "the statement"
    now = markup.badge("check", "Kept in the prompt") if detail.kept else markup.badge("history", "Recalled on demand")
    return f"<tr><td>{escape(shorten(missing, 60))}</td><td>{escape(detail.line)}</td><td>{now}</td></tr>"
