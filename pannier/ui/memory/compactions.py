"""Each compaction: the compacted messages beside their summary, and what the summary lost."""

from collections.abc import Coroutine, Sequence
from datetime import datetime
from html import escape
from typing import Any, NamedTuple

import streamlit as st

from pannier.chat import upkeep
from pannier.chat.dialogue import Dialogue
from pannier.core.messages import Message
from pannier.core.text import counted, duration, shorten
from pannier.memory.details import find_details, missing_from
from pannier.search.passages import SPEAKERS
from pannier.store.compactions import Compaction, Detail
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import empty_state, errors_shown, totals
from pannier.ui.memory.window import show_chart

LISTED_COMPACTIONS = 30
SHOWN_MESSAGES = 60
SHOWN_DETAILS = 40


class Edit(NamedTuple):
    text: str
    shown: str  # the summary that it began from


def show_compactions(dialogue: Dialogue) -> None:
    compactions = dialogue.user.store.compactions.history(dialogue.past.compaction, LISTED_COMPACTIONS)
    show_chart(dialogue, compactions)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        labels = {compaction.id: _label(compaction) for compaction in compactions}
        chosen = st.selectbox("Compaction", labels, format_func=labels.__getitem__) if compactions else None
        clicked = compact_button(dialogue)
        _undo_buttons(dialogue, chosen)
    if clicked:
        run(upkeep.compact_now(dialogue))
    if chosen is None:
        text = "When the window fills, older turns are summarised while you read. The messages themselves always stay."
        empty_state("compress", "Nothing has been compacted", text)
    else:
        _show_compaction(dialogue, next(compaction for compaction in compactions if compaction.id == chosen))


def _undo_buttons(dialogue: Dialogue, chosen: int | None) -> None:
    """Each is keyed by its compaction, so that a second click cannot reach the next one."""
    stored, in_force = dialogue.user.store.compactions, dialogue.past.compaction
    if chosen == in_force.id:
        tip = "Puts its messages back in the prompt. Redo brings it back, with your edits."
        label, key = "Undo compaction", f"undo_{chosen}"
        st.button(label, key, tip, stored.set_undone, (chosen, True), icon=":material/undo:")
    if undone := stored.undone_after(dialogue.chat_id, dialogue.last_id, in_force):
        tip = "Brings back the compaction that you undid."
        st.button("Redo", f"redo_{undone}", tip, stored.set_undone, (undone, False), icon=":material/redo:")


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
    """Returns the latest of `total` messages as rows that open."""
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


def _label(compaction: Compaction) -> str:
    when = datetime.fromtimestamp(compaction.created)
    return f"{when:%d %b, %H:%M:%S} · {counted(compaction.count, 'message')} in all"


def _show_compaction(dialogue: Dialogue, compaction: Compaction) -> None:
    store = dialogue.user.store
    previous = store.compactions.get(compaction.previous_id)
    added = compaction.count - previous.count
    messages = store.messages.branch(compaction.through_id, after=previous.through_id, limit=SHOWN_MESSAGES)
    figures = {
        "Messages compacted": f"{added:,}",
        "Tokens saved": f"{compaction.tokens_before - compaction.tokens_after:,}",
        "Prompt": f"{compaction.tokens_before:,} → {compaction.tokens_after:,}",
        "Time taken": duration(compaction.seconds),
    }
    st.html(totals(figures) + _remark(compaction, added))
    left, right = st.columns(2, gap="medium")
    if added:
        left.html(f'<h2 class="pn-memory-title">Compacted messages</h2>{message_list(messages, added)}')
    with right if added else left:
        _show_summary(dialogue, compaction)
    _show_lost(dialogue, compaction, messages)


def _remark(compaction: Compaction, added: int) -> str:
    if not added:
        return markup.line("content_cut", "Cutting down old tool results and notes made enough room.", "pn-box")
    if compaction.unsummarised:
        text = f"{counted(compaction.unsummarised, 'message')} compacted without a summary. They can still be recalled."
        return markup.line("info", text, "pn-box")
    return ""


def _show_summary(dialogue: Dialogue, compaction: Compaction) -> None:
    st.html(f'<h2 class="pn-memory-title">Summary{", edited by you" * compaction.edited}</h2>')
    if compaction.id != dialogue.past.compaction.id:
        later = markup.line("history", "A later compaction has taken over from this one.")
        st.html(f"{_text_box(compaction.summary)}{later}")
        return
    # An edit is kept by chat, so that it outlasts a newer compaction and a visit to another page.
    edits: dict[str, Edit] = st.session_state.setdefault("summary_edits", {})
    edit, key = edits.get(dialogue.chat_id), f"summary_{dialogue.chat_id}"
    is_overtaken = edit is not None and edit.shown != compaction.summary
    if edit and is_overtaken:
        warning = "A newer summary was written while you edited. Your text is below; saving puts it in place of this:"
        st.html(markup.line("warning", warning, "pn-box") + _text_box(compaction.summary))
    st.session_state[key] = edit.text if edit else compaction.summary

    def keep() -> None:
        edits[dialogue.chat_id] = Edit(st.session_state[key], edit.shown if edit else compaction.summary)

    st.text_area("Summary", key=key, height=230, label_visibility="collapsed", placeholder="No summary", on_change=keep)
    with st.container(horizontal=True):
        # Another label makes another button, so a click cannot replace a summary that the user has not seen.
        label = "Replace it with my edit" if is_overtaken else "Save edit"
        save = st.button(label, icon=":material/check:", key=f"save_{compaction.id}_{is_overtaken}")
        tip = "Writes it again, with the present model and summary prompt."
        again = st.button("Regenerate", icon=":material/refresh:", disabled=not compaction.count, help=tip)
        drop = edit is not None and st.button("Discard edit", type="tertiary")
    with errors_shown():
        if save and edit:
            upkeep.edit_summary(dialogue, edit.text)
        if save or again or drop:
            edits.pop(dialogue.chat_id, None)
            run(upkeep.regenerate(dialogue)) if again else st.rerun()


def _text_box(summary: str) -> str:
    return f'<div class="pn-memory-text" tabindex="0">{escape(summary or "No summary.")}</div>'


def _show_lost(dialogue: Dialogue, compaction: Compaction, messages: Sequence[Message]) -> None:
    kept = [detail for detail in compaction.details if detail.kept]
    lines = {detail.line for detail in kept}
    others = [one for one in find_details(messages) if one.line not in lines and missing_from(one, compaction.summary)]
    lost = sorted(kept + others, key=lambda one: (not one.kept, -one.worth))[: len(kept) + SHOWN_DETAILS]
    if not lost:
        return
    rows = "".join(_lost_row(detail, compaction.summary) for detail in lost)
    st.html(
        '<h2 class="pn-memory-title">Details that the summary lost</h2><div class="pn-scroll" tabindex="0">'
        f'<table class="pn-lost"><tr><th>Missing</th><th>Where it stood</th><th>Now</th></tr>{rows}</table></div>'
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        line = st.selectbox("Detail", [one.line for one in lost], index=None, placeholder="Choose one to pin or remove")
        if st.button("Pin", icon=":material/keep:", disabled=not line, help="Keeps it for good.") and line:
            dialogue.user.store.pins.add_fact(dialogue.chat_id, line.removeprefix("User: "))
            st.toast("Pinned", icon=":material/keep:")
            st.rerun()
        is_kept = line in lines and compaction.id == dialogue.past.compaction.id
        tip = "Takes it out of the prompt, as when it is no longer true. The message stays."
        if st.button("Remove", icon=":material/close:", disabled=not is_kept, help=tip) and line:
            upkeep.remove_detail(dialogue, line)
            st.rerun()


def _lost_row(detail: Detail, summary: str) -> str:
    missing = ", ".join(missing_from(detail, summary)) if detail.values else "the statement"
    now = markup.badge("check", "Kept in the prompt") if detail.kept else markup.badge("history", "Recalled on demand")
    return f"<tr><td>{escape(shorten(missing, 60))}</td><td>{escape(detail.line)}</td><td>{now}</td></tr>"
