"""One page of the tool log, and one call in detail."""

import json
from datetime import datetime
from functools import partial

import pandas as pd
import streamlit as st

from pannier.text import counted, duration
from pannier.tools.history import PAGE_ROWS, History, Row
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import empty_state
from pannier.ui.tools.log_filters import STATUSES
from pannier.ui.tools.results import result_block

_ICONS = {"ok": "check_circle", "error": "error", "denied": "block", "running": "help"}
_COLOURS = {"ok": "green", "error": "red", "denied": "orange", "running": "gray"}
_COLUMNS = {
    "time": st.column_config.DatetimeColumn("Time", format="MMM D, HH:mm:ss", width=112),
    "tool": st.column_config.TextColumn("Tool", width=160),
    "arguments": st.column_config.TextColumn("Arguments", width=170),
    "status": st.column_config.MultiselectColumn(
        "Status", options=list(STATUSES.values()), color=[_COLOURS[status] for status in STATUSES], width=76
    ),
    "repairs": st.column_config.NumberColumn("Repairs", width=60),
    "seconds": st.column_config.NumberColumn("Duration", format="%,.0f ms", width=72),
    "size": st.column_config.NumberColumn("Size", format="%,d", help="Characters in the result", width=56),
    "chat": st.column_config.TextColumn("Chat", width=110),
    "model": st.column_config.TextColumn("Model", width=90),
}


def show_calls(history: History) -> None:
    cursors: list[int] = st.session_state.setdefault("log_cursors", [])
    found = history.page(cursors[-1] if cursors else None)
    rows = found[:PAGE_ROWS]
    if not rows:
        cursors.clear()
        empty_state("filter_alt_off", "No call passes these filters", "Clear one of them to see more.")
        return
    st.dataframe(
        _frame(rows),
        height=500 if len(rows) > 14 else "content",
        hide_index=True,
        column_config=_COLUMNS,
        placeholder="",
        key="log_table",
        selection_mode="single-cell",
        on_select=partial(_open, [row["id"] for row in rows]),
    )
    first = len(cursors) * PAGE_ROWS + 1
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"Calls {first:,} to {first + len(rows) - 1:,}, newest first. Click one for its whole result.")
        if cursors or len(found) > PAGE_ROWS:
            st.button("Newer", disabled=not cursors, on_click=lambda: cursors and cursors.pop())
            st.button("Older", disabled=len(found) <= PAGE_ROWS, on_click=cursors.append, args=(rows[-1]["id"],))
    if call := history.call(st.session_state.pop("log_opened", 0)):
        _call_dialog(call)


def _frame(rows: list[Row]) -> pd.DataFrame:
    shown = [
        row
        | {
            "time": datetime.fromtimestamp(row["time"]),
            "status": [STATUSES[row["status"]]],
            "repairs": len(row["repairs"].splitlines()) or None,
            "seconds": None if row["seconds"] is None else row["seconds"] * 1000,
            "chat": row["chat"] if row["chat_id"] else "(by hand)" if row["origin"] == "manual" else "(pannier mcp)",
        }
        for row in rows
    ]
    return pd.DataFrame(shown, columns=list(_COLUMNS))


def _open(ids: list[int]) -> None:
    if cells := st.session_state.log_table["selection"]["cells"]:
        st.session_state.log_opened = ids[cells[0][0]]
        st.session_state.log_table = {"selection": {"cells": []}}  # so that the same cell can be clicked again


@st.dialog("Tool call", width="medium")
def _call_dialog(call: Row) -> None:
    badges = [
        markup.badge("handyman", call["tool"]),
        markup.badge(
            _ICONS[call["status"]], STATUSES[call["status"]], look="" if call["status"] == "ok" else "pn-warn"
        ),
        markup.badge("schedule", f"{datetime.fromtimestamp(call['time']):%Y-%m-%d %H:%M:%S}"),
        markup.badge("timer", "no run time" if call["seconds"] is None else duration(call["seconds"])),
        markup.badge("route", call["origin"], "How the call was made"),
        markup.badge("deployed_code", call["model"]) if call["model"] else "",
    ]
    parts = [markup.block(json.dumps(json.loads(call["arguments"]), indent=2, ensure_ascii=False), "Arguments")]
    parts += [markup.line("build", repair) for repair in call["repairs"].splitlines()]
    unfinished = markup.line("help", "It is still running, or Pannier was closed while it ran.")
    parts.append(unfinished if call["status"] == "running" else result_block(call["result"]))
    if call["traceback"]:
        parts.append(markup.block(call["traceback"], "Traceback"))
    st.html(f'<div class="pn-tool">{"".join(badges + parts)}</div>')
    with st.container(horizontal=True):
        if call["chat_id"] and st.button("Go to this turn", type="primary", icon=":material/chat_bubble:"):
            session.open_chat(call["chat_id"], call["message_id"])
        if call["result"]:
            label = f"Download the result ({counted(call['size'], 'character')})"
            st.download_button(label, lambda: call["result"], f"call-{call['id']}.txt", "text/plain", on_click="ignore")
