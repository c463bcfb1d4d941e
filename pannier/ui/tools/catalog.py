"""The list of tools, with the owner's switches, and one tool in detail."""

import json
from typing import Any, get_args

import streamlit as st

from pannier.errors import PannierError
from pannier.memory.tokens import estimate
from pannier.settings import ToolChoice
from pannier.text import counted, shorten
from pannier.tools.rules import Choice
from pannier.tools.tool import Tool
from pannier.tools.toolbox import Entry
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import empty_state
from pannier.ui.tools.run_form import show_run_form

_SWITCHES: dict[Choice, tuple[str, str]] = {
    "on": ("On", "Offer this tool to the model."),
    "asks": ("Ask first", "Wait for your approval before each call."),
    "shared": ("Shared", "Offer it to the teammates that you share Pannier with."),
}


def show_catalog() -> None:
    toolbox, user = session.engine().toolbox, session.user()
    entries = toolbox.entries() if user.is_owner else [Entry(tool, True, True) for tool in toolbox.known(user)]
    if not entries:
        hint = "Write one on the Plugins tab, or add an MCP server." if user.is_owner else "The host has shared none."
        empty_state("handyman", "No tools yet", hint)
        return
    _show_toolbar([entry.tool for entry in entries if entry.on])
    _show_table(entries)
    tools = {entry.tool.name: entry.tool for entry in entries}
    name = st.selectbox("Look at a tool", tools, key="tool_open", width=360)
    _show_tool(tools[name])


def _cost(tool: Tool) -> int:
    return estimate(json.dumps(tool.definition()["function"], ensure_ascii=False, separators=(",", ":")))


def _show_toolbar(on: list[Tool]) -> None:
    def choose() -> None:
        session.set_settings(session.settings().changed(tool_choice=st.session_state.tool_choice))

    settings = session.settings()
    st.session_state.tool_choice = settings.tool_choice
    offered = [tool for tool in on if settings.tools is None or tool.name in settings.tools]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.segmented_control(
            "Tool choice",
            get_args(ToolChoice),
            required=True,
            format_func=str.capitalize,
            key="tool_choice",
            on_change=choose,
            help="For the open chat. Auto: the model decides. Required: it must call a tool. None: it gets no tools.",
        )
        narrowed = f" This chat's settings narrow them to {len(offered)}." if len(offered) < len(on) else ""
        st.caption(f"{counted(len(on), 'tool')} on.{narrowed} Fewer tools make a small model faster and surer.")
        if st.button("As the model reads them", icon=":material/visibility:"):
            _head_dialog()


@st.dialog("The tools, as the model reads them", width="large")
def _head_dialog() -> None:
    try:
        dialogue = session.dialogue()
    except PannierError as error:
        st.html(markup.line("error", str(error), "pn-error pn-box"))
        return
    head, tokens = dialogue.mode.head(), dialogue.prompt().sources["tools"]
    parts = {
        "In the system prompt": head.instructions,
        "Examples": "\n".join(f"{message['role']}: {message['content']}" for message in head.examples),
        "In the request's tools": "\n".join(json.dumps(tool, ensure_ascii=False) for tool in head.tools),
    }
    said = f"{dialogue.model.id}, {dialogue.mode.name} mode: about {counted(tokens, 'token')} in every prompt."
    blocks = "".join(markup.block(text, label) for label, text in parts.items() if text)
    st.html(f'<div class="pn-tool pn-tall">{markup.line("info", said)}{blocks}</div>')


def _show_table(entries: list[Entry]) -> None:
    is_owner = session.user().is_owner
    rows = [_row(entry, is_owner) for entry in entries]
    columns: dict[str, Any] = {
        "tool": st.column_config.TextColumn("Tool"),
        "description": st.column_config.TextColumn("What it does"),
        "source": st.column_config.TextColumn("Source"),
        "tokens": st.column_config.NumberColumn("Tokens", width=62, help="About what its schema adds to each prompt."),
    }
    if not is_owner:
        st.dataframe(rows, column_config=columns)
        return
    switches = {name: st.column_config.CheckboxColumn(label, help=tip) for name, (label, tip) in _SWITCHES.items()}
    # An edit is known only by its row number, so it is read against the list that was drawn.
    keys = [entry.tool.key for entry in entries]
    key = f"tool_table_{hash(tuple(keys))}"
    st.data_editor(
        rows,
        column_config=columns | switches,
        disabled=list(columns),
        key=key,
        on_change=_save_edits,
        args=(key, keys, rows),
    )


def _row(entry: Entry, is_owner: bool) -> dict[str, Any]:
    tool = entry.tool
    row = {"tool": tool.name, "description": shorten(tool.description, 56), "tokens": _cost(tool)}
    if not is_owner:
        return row
    source = f"MCP: {tool.source}" if tool.from_mcp else tool.source
    return {"on": entry.on} | row | {"source": source, "asks": tool.needs_approval, "shared": entry.shared}


def _save_edits(key: str, keys: list[str], drawn: list[dict[str, Any]]) -> None:
    for position, edits in st.session_state[key]["edited_rows"].items():
        for choice, value in edits.items():
            if choice in _SWITCHES and bool(value) != drawn[position][choice]:
                session.engine().toolbox.rules.set(keys[position], choice, bool(value))


def _show_tool(tool: Tool) -> None:
    is_owner = session.user().is_owner
    schema = markup.block(json.dumps(tool.definition()["function"], indent=2, ensure_ascii=False), "Schema")
    facts = f'<div class="pn-tool">{_badges(tool, is_owner)}{schema}</div>'
    if not is_owner:
        st.html(facts)
        return
    left, right = st.columns(2, border=True)
    with left:
        show_run_form(tool)
    right.html(facts)


def _badges(tool: Tool, is_owner: bool) -> str:
    badges = []
    if is_owner:
        badges.append(markup.badge("hub" if tool.from_mcp else "description", tool.source, str(tool.path or "")))
    if tool.from_mcp:
        claim = "The server says it only reads" if tool.read_only_hint else "May change things"
        badges.append(markup.badge("help", claim, "Pannier cannot check what an MCP tool does.", "pn-warn"))
    elif tool.writes:
        badges.append(markup.badge("edit", "Writes", look="pn-warn"))
    badges.append(markup.badge("timer", f"{tool.timeout:g} s limit"))
    return "".join(badges)
