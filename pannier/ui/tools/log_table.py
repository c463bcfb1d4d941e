"""One page of the tool log, and one call in detail."""

import json
from datetime import datetime

import streamlit as st

from pannier.core.text import counted, duration, shorten
from pannier.store.tool_log import PAGE_ROWS, LoggedCalls, Row
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import empty_state
from pannier.ui.tools import table
from pannier.ui.tools.log_filters import STATUSES
from pannier.ui.tools.results import result_block

_ICONS = {"ok": "check_circle", "error": "error", "denied": "block", "stopped": "stop_circle", "off": "block"}
_APPROVALS = {"once": "approved once", "chat": "allowed for the chat"}
_UNFINISHED = {
    "waiting": "It has not run. It waits for your approval, or Pannier was closed while it did.",
    "running": "It is still running, or Pannier was closed while it ran.",
}
_HEAD = [
    *map(table.heading, ("Time", "Tool", "Arguments", "Result", "Status")),
    *(table.heading(name, "pn-number") for name in ("Duration", "Size")),
    table.heading("Chat"),
]


def show_calls(history: LoggedCalls) -> None:
    cursors: list[int] = st.session_state.setdefault("log_cursors", [])
    found = history.page(cursors[-1] if cursors else None)
    if cursors and not found:  # that page's chats were deleted, or its hour has passed
        cursors.clear()
        found = history.page()
    rows = found[:PAGE_ROWS]
    if not rows:
        empty_state("filter_alt_off", "No call passes these filters", "Clear one of them to see more.")
        return
    table.show_table("log_table", _HEAD, map(_row, rows), lambda pick: st.session_state.update(log_opened=pick))
    first = len(cursors) * PAGE_ROWS + 1
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"Calls {first:,} to {first + len(rows) - 1:,}, newest first. Click one for its whole result.")
        if cursors or len(found) > PAGE_ROWS:
            st.button("Newer", disabled=not cursors, on_click=_turn_to, args=[cursors[:-1]])
            st.button("Older", disabled=len(found) <= PAGE_ROWS, on_click=_turn_to, args=[[*cursors, rows[-1]["id"]]])
    if call := history.call(st.session_state.pop("log_opened", 0)):
        _call_dialog(call)


def _turn_to(cursors: list[int]) -> None:
    st.session_state.log_cursors = cursors


def _row(call: Row) -> str:
    outside = "(by hand)" if call["origin"] == "manual" else "(pannier mcp)"
    cells = [
        table.cell(f"{datetime.fromtimestamp(call['time']):%b %d, %H:%M:%S}", "pn-quiet"),
        f"<td>{table.button(shorten(call['tool'], 40), call['id'], 'pn-opener')}</td>",
        table.cell(call["arguments"], "pn-rest"),
        table.cell(call["result"], "pn-rest"),
        f"<td>{_status(call)}</td>",
        table.cell("" if call["seconds"] is None else duration(call["seconds"]), "pn-number"),
        table.cell(counted(call["size"], "char") if call["size"] else "", "pn-number"),
        table.cell(shorten(call["chat"], 20) if call["chat_id"] else outside, "pn-quiet"),
    ]
    return f"<tr>{''.join(cells)}</tr>"


def _status(call: Row) -> str:
    status = call["status"]
    marks = [STATUSES.get(status, status), _APPROVALS.get(call["approval"], ""), "repaired" * bool(call["repairs"])]
    look = f"pn-call-{status if status in ('ok', 'error') else 'other'}"
    return markup.badge(_ICONS.get(status, "help"), " · ".join(filter(None, marks)), _UNFINISHED.get(status, ""), look)


@st.dialog("Tool call", width="medium")
def _call_dialog(call: Row) -> None:
    badges = [
        markup.badge("handyman", call["tool"]),
        _status(call),
        markup.badge("schedule", f"{datetime.fromtimestamp(call['time']):%Y-%m-%d %H:%M:%S}"),
        markup.badge("timer", "no run time" if call["seconds"] is None else duration(call["seconds"])),
        markup.badge("route", call["origin"], "How the call was made"),
        markup.badge("deployed_code", call["model"]) if call["model"] else "",
    ]
    parts = [markup.block(json.dumps(json.loads(call["arguments"]), indent=2, ensure_ascii=False), "Arguments")]
    parts += [markup.line("build", repair) for repair in call["repairs"].splitlines()]
    unfinished = _UNFINISHED.get(call["status"])
    parts.append(markup.line("help", unfinished) if unfinished else result_block(call["result"]))
    if call["traceback"]:
        parts.append(markup.block(call["traceback"], "Traceback"))
    st.html(f'<div class="pn-tool">{"".join(badges + parts)}</div>')
    with st.container(horizontal=True):
        if call["chat_id"] and st.button("Go to this turn", type="primary", icon=":material/chat_bubble:"):
            session.open_chat(call["chat_id"], call["message_id"])
        if call["result"]:
            label = f"Download the result ({counted(call['size'], 'character')})"
            st.download_button(label, lambda: call["result"], f"call-{call['id']}.txt", "text/plain", on_click="ignore")
