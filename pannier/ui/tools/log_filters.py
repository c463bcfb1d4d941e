"""The filters and the exports above the tool log."""

import time
from functools import partial

import streamlit as st

from pannier.store.tool_log import Filter, LoggedCalls
from pannier.tools.log import as_csv, as_jsonl
from pannier.ui import session

STATUSES = {
    "ok": "ok",
    "error": "error",
    "denied": "denied",
    "stopped": "stopped",
    "off": "switched off",
    "waiting": "unanswered",
    "running": "unfinished",
}
_PERIODS = {"Last hour": 3600, "Last 24 hours": 86_400, "Last 7 days": 7 * 86_400, "Last 30 days": 30 * 86_400}


def _to_newest() -> None:
    st.session_state.log_cursors = []


def _pick(label: str, options: list[str]) -> str | None:
    return st.selectbox(
        label,
        options,
        index=None,
        placeholder=label,
        key=f"log_{label}",
        on_change=_to_newest,
        persist_state="session",
        label_visibility="collapsed",
    )


def show_filters(everything: LoggedCalls) -> LoggedCalls:
    """Returns the calls that the user wants to see."""
    with st.container(horizontal=True, key="log_filters"):
        text = st.text_input(
            "Search",
            placeholder="Arguments, result or chat",
            icon=":material/search:",
            key="log_search",
            on_change=_to_newest,
            persist_state="session",
            label_visibility="collapsed",
        )
        tool = _pick("Tool", everything.choices("tool"))
        shown = _pick("Status", list(STATUSES.values()))
        model = _pick("Model", everything.choices("model"))
        period = _pick("Period", list(_PERIODS))
        status = next((status for status, word in STATUSES.items() if word == shown), None)
        since = time.time() - _PERIODS[period] if period else None
        history = session.user().store.tool_log.calls(Filter(tool, status, model, since, text))
        with st.popover("Export", icon=":material/download:"):
            st.caption("Every call that passes the filters.")
            st.download_button(
                "CSV, for a spreadsheet", partial(as_csv, history), "tool-log.csv", "text/csv", on_click="ignore"
            )
            st.download_button(
                "JSONL, exact and whole",
                partial(as_jsonl, history),
                "tool-log.jsonl",
                "application/jsonl",
                on_click="ignore",
            )
    return history
