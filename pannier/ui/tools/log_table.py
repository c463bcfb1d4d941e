"""One page of the tool log, and one call in detail."""

import json
from datetime import datetime

import streamlit as st

from pannier.core.text import counted, duration, shorten
from pannier.tools.history import PAGE_ROWS, History, Row
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import empty_state
from pannier.ui.tools import table
from pannier.ui.tools.log_filters import STATUSES
from pannier.ui.tools.results import result_block

_ICONS = {"ok": "check_circle", "error": "error", "denied": "block", "running": "help"}
_HEAD = [
    *map(table.heading, ("Time", "Tool", "Arguments", "Status")),
    *(table.heading(name, "pn-number") for name in ("Repairs", "Duration")),
    table.heading("Size", "pn-number", "Characters in the result"),
    *map(table.heading, ("Chat", "Model")),
]


def show_calls(history: History) -> None:
    cursors: list[int] = st.session_state.setdefault("log_cursors", [])
    found = history.page(cursors[-1] if cursors else None)
    rows = found[:PAGE_ROWS]
    if not rows:
        cursors.clear()
        empty_state("filter_alt_off", "No call passes these filters", "Clear one of them to see more.")
        return
    table.show_table("log_table", _HEAD, map(_row, rows), lambda pick: st.session_state.update(log_opened=pick))
    first = len(cursors) * PAGE_ROWS + 1
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"Calls {first:,} to {first + len(rows) - 1:,}, newest first. Click one for its whole result.")
        if cursors or len(found) > PAGE_ROWS:
            st.button("Newer", disabled=not cursors, on_click=lambda: st.session_state.update(log_cursors=cursors[:-1]))
            st.button("Older", disabled=len(found) <= PAGE_ROWS, on_click=cursors.append, args=(rows[-1]["id"],))
    if call := history.call(st.session_state.pop("log_opened", 0)):
        _call_dialog(call)


def _row(call: Row) -> str:
    outside = "(by hand)" if call["origin"] == "manual" else "(pannier mcp)"
    cells = [
        table.cell(f"{datetime.fromtimestamp(call['time']):%b %d, %H:%M:%S}", "pn-quiet"),
        f"<td>{table.button(shorten(call['tool'], 40), call['id'], 'pn-opener')}</td>",
        table.cell(call["arguments"], "pn-rest"),
        f"<td>{_status(call)}</td>",
        table.cell(str(len(call["repairs"].splitlines()) or ""), "pn-number"),
        table.cell("" if call["seconds"] is None else duration(call["seconds"]), "pn-number"),
        table.cell(f"{call['size']:,}", "pn-number"),
        table.cell(shorten(call["chat"], 20) if call["chat_id"] else outside, "pn-quiet"),
        table.cell(shorten(call["model"].removesuffix(":latest"), 20), "pn-quiet"),
    ]
    return f"<tr>{''.join(cells)}</tr>"


def _status(call: Row) -> str:
    return markup.badge(_ICONS[call["status"]], STATUSES[call["status"]], look=f"pn-call-{call['status']}")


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
