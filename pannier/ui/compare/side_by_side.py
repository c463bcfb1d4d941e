"""One message through several variants, in columns."""

import time
from html import escape

import streamlit as st

from pannier.checks.compare import Comparison, last_turn
from pannier.checks.variants import letter, sweep
from pannier.core.messages import Message
from pannier.core.text import duration, shorten
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.chat.reply import LiveReply, show_reply
from pannier.ui.compare.variants import VariantCards, old_mark
from pannier.ui.layout import dialog_is_open, errors_shown, show_error


def show_side_by_side() -> None:
    run = Comparison.latest(session.user())
    cards = VariantCards("compare_variants", session.settings(), fewest=2, at_first=run.variants if run else ())
    running = run is not None and not run.done
    subject = _subject()
    with st.container(horizontal=True):
        compare = st.button("Compare", type="primary", icon=":material/play_arrow:", disabled=running)
        swept = st.button(
            "Temperature sweep",
            icon=":material/thermostat:",
            disabled=running,
            help="Runs variant A at four temperatures.",
        )
        if run and running:
            st.button("Stop", icon=":material/stop:", on_click=run.stop)
    if compare or swept:
        with errors_shown():
            chosen = sweep(cards.variants[0]) if swept else cards.variants
            Comparison(session.engine(), session.user(), chosen, subject, session.settings()).start()
            st.rerun()
    cards.show(expanded=run is None)
    if run and session.user().store.chats.get(run.chat_id):
        _show_run(run, running, not running and run.variants not in (cards.variants, sweep(cards.variants[0])))


def _subject() -> str | tuple[Message, Message]:
    turn = last_turn(session.user(), session.chat())
    sources = ["A new message", "The open chat's last turn"]
    if turn and st.radio("Compare on", sources, horizontal=True, label_visibility="collapsed") == sources[1]:
        st.html(markup.line("chat_bubble", shorten(turn[0].text, 300), "pn-box"))
        return turn
    return st.text_area(
        "Message",
        key="compare_message",
        height=80,
        placeholder="What should each variant answer?",
        persist_state="session",
    )


def _show_run(run: Comparison, running: bool, is_old: bool) -> None:
    if run.error:
        show_error(run.error)
    st.html(old_mark(is_old) + markup.line("chat_bubble", shorten(run.text, 300)))
    jobs, live = run.jobs.copy(), None
    for index, column in enumerate(st.columns(len(run.variants), border=True)):
        job = jobs.get(index)
        with column, st.container(key=f"result_{letter(index)}", gap="xsmall"):
            st.html(f'<h4 class="pn-variant">{escape(run.labels[index])}</h4>')
            if job is None:
                st.html(markup.line("schedule", "Waiting its turn" if running else "Not run"))
            elif job.done:
                _show_result(run, index, job.reply)
            else:
                live = LiveReply(job, with_card=True)
    if dialog_is_open():
        return  # a rerun would close it
    if live:
        live.follow()
    elif running:
        time.sleep(0.1)  # between two variants
    if running:
        st.rerun()


def _show_result(run: Comparison, index: int, reply: Message) -> None:
    total = markup.badge("timer", f"{duration(reply.usage.seconds)} in all") if reply.usage else ""
    show_reply(reply, f'{markup.ending(reply)}<div class="pn-footer">{markup.figures(reply)}{total}</div>')
    if not reply.is_blank and st.button("Continue from this", key=f"continue_{index}", icon=":material/arrow_forward:"):
        session.open_chat(run.choose(index))
