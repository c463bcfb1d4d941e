"""Draws the set-up or download that the engine is running. The work goes on without the page."""

from html import escape

import streamlit as st

from pannier.setup import work
from pannier.setup.steps import Setup
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import dialog_is_open


def setup() -> Setup:
    engine = session.engine()
    return Setup(engine.servers, engine.owner.store.preferences, engine.home)


@st.cache_resource(show_spinner=False)
def worker() -> work.Worker:
    return work.Worker(session.engine().loop)


def show_progress(running: work.Work) -> None:
    """Follows the work, and redraws the whole page when it ends."""

    @st.fragment(run_every=0.5)
    def follow() -> None:
        if running.ended.is_set() and not dialog_is_open():
            st.rerun()
        with st.container(border=True, gap="xsmall"):
            st.html(f"<b>{escape(running.title)}</b>{''.join(map(_entry, running.log[:]))}")
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption("This goes on if you leave the page.")
                st.button("Cancel", on_click=running.cancel)

    follow()


def _entry(entry: work.Step | str) -> str:
    if isinstance(entry, str):
        return markup.line("info", entry, "pn-box")
    amount = f"<small>{escape(entry.amount)}</small>"
    if entry.finished:
        return markup.line("check_circle", entry.label, "pn-done", amount)
    value = f' value="{entry.fraction:.3f}"' if entry.total else ""
    bar = f'<progress class="pn-progress" aria-label="{escape(entry.label)}"{value}></progress>'
    return markup.line("pending", entry.label, "pn-now", amount) + bar


def show_work() -> None:
    """Draws the work under way or, until it is dismissed, how the last one ended."""
    if not (latest := worker().latest):
        return
    if not latest.ended.is_set():
        show_progress(latest)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(ending(latest))
        st.button("Dismiss", type="tertiary", on_click=worker().dismiss)


def ending(ended: work.Work) -> str:
    notices = "".join(_entry(entry) for entry in ended.log if isinstance(entry, str))
    if ended.error:
        return notices + markup.line("error", ended.error, "pn-box pn-error")
    return notices + markup.line("check_circle", ended.outcome, "pn-box pn-done")
