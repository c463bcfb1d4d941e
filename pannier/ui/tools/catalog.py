"""The list of tools, with the owner's switches, and one tool in detail."""

import json
from html import escape
from itertools import groupby
from typing import Any, get_args

import streamlit as st

from pannier.calling.wording import listed
from pannier.core.errors import PannierError
from pannier.core.settings import ToolChoice
from pannier.core.text import counted, shorten
from pannier.prompts.tokens import estimate
from pannier.toolbox import Entry
from pannier.tools.rules import Choice
from pannier.tools.tool import Tool
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import empty_state
from pannier.ui.text import plain
from pannier.ui.tools import table
from pannier.ui.tools.run_form import show_run_form

_SWITCHES: dict[Choice, tuple[str, str]] = {
    "on": ("On", "Offer this tool to the model."),
    "asks": ("Ask first", "Wait for your approval before each call."),
    "shared": ("Shared", "Offer it to the teammates that you share Pannier with."),
}


def _entries() -> list[Entry]:
    toolbox, user = session.engine().toolbox, session.user()
    return toolbox.entries() if user.is_owner else [Entry(tool, True, True) for tool in toolbox.known(user)]


def show_catalog() -> None:
    entries, user = _entries(), session.user()
    if not entries:
        hint = "Write one on the Plugins tab, or add an MCP server." if user.is_owner else "The host has shared none."
        empty_state("handyman", "No tools yet", hint)
        return
    _show_toolbar([entry.tool for entry in entries if entry.on])
    _show_table(entries, user.is_owner)
    if name := st.session_state.pop("tool_opened", None):
        st.dialog(plain(name), width="large")(_show_tool)(name)


def _cost(tool: Tool) -> str:
    native = json.dumps(tool.definition()["function"], ensure_ascii=False, separators=(",", ":"))
    return f"{estimate(listed(tool)):,} / {estimate(native):,}"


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
        offer = "see its schema and run it" if session.user().is_owner else "see its schema"
        st.caption(f"{counted(len(on), 'tool')} on.{narrowed} Click one to {offer}.")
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
        "In the turns that open the prompt": "\n".join(
            f"{message['role']}: {message['content']}" for message in head.examples
        ),
        "In the request's tools": "\n".join(json.dumps(tool, ensure_ascii=False) for tool in head.tools),
    }
    said = f"{dialogue.model.id}, {dialogue.mode.name} mode: about {counted(tokens, 'token')} in every prompt."
    blocks = "".join(markup.block(text, label) for label, text in parts.items() if text)
    st.html(f'<div class="pn-tool pn-tall">{markup.line("info", said)}{blocks}</div>')


def _show_table(entries: list[Entry], is_owner: bool) -> None:
    cost = "About what it adds to every prompt, in guided mode / in native mode"
    head = [table.heading("Tool"), table.heading("Tokens", "pn-number", cost)]
    if is_owner:
        head += [table.heading(label, "pn-middle", tip) for label, tip in _SWITCHES.values()]
    rows = []
    for _, grouped in groupby(entries, lambda entry: (entry.tool.source, entry.tool.path)):
        group = list(grouped)
        rows += [_source_row(group)] * is_owner + [_row(entry, is_owner) for entry in group]
    table.show_table("tool_table", head, rows, _picked)


def _source_row(group: list[Entry]) -> str:
    tool, any_on = group[0].tool, any(entry.on for entry in group)
    change = {"keys": [entry.tool.key for entry in group], "choice": "on", "value": not any_on}
    every = table.button("Switch all off" if any_on else "Switch all on", change, "pn-link") if len(group) > 1 else ""
    return f'<tr class="pn-group"><td colspan="5">{_source_badge(tool)}{every}</td></tr>'


def _row(entry: Entry, is_owner: bool) -> str:
    tool = entry.tool
    name = table.button(tool.name, {"open": tool.name}, "pn-opener")
    cells = [f"<td>{name} <small>{escape(shorten(tool.description, 140))}</small></td>"]
    cells.append(table.cell(_cost(tool), "pn-number"))
    if is_owner:
        states = entry.on, tool.needs_approval, entry.shared
        for (choice, (label, _)), on in zip(_SWITCHES.items(), states, strict=True):
            change = {"keys": [tool.key], "choice": choice, "value": not on}
            cells.append(table.switch(f"{label}: {tool.name}", on, change))
    return f'<tr class="{"" if entry.on else "pn-off"}">{"".join(cells)}</tr>'


def _picked(pick: dict[str, Any]) -> None:
    if "open" in pick:
        st.session_state.tool_opened = pick["open"]
    elif session.user().is_owner:
        for key in pick["keys"]:
            session.engine().toolbox.rules.set(key, pick["choice"], pick["value"])


def _show_tool(name: str) -> None:
    """Looks the tool up at each run, so that its author can edit the file and press Run again."""
    toolbox, is_owner = session.engine().toolbox, session.user().is_owner
    session.engine().run(toolbox.plugins.refresh())
    tool = next((entry.tool for entry in _entries() if entry.tool.name == name), None)
    if tool is None:
        reasons = toolbox.problems() if is_owner else []
        st.html(markup.line("error", " ".join(["This tool is no longer there.", *reasons]), "pn-error pn-box"))
        return
    schema = markup.block(json.dumps(tool.definition()["function"], indent=2, ensure_ascii=False), "Schema")
    facts = f'<div class="pn-tool pn-tall">{_badges(tool, is_owner)}{schema}</div>'
    if not is_owner:
        st.html(facts)
        return
    left, right = st.columns(2, gap="medium")
    right.html(facts)
    with left:
        show_run_form(tool)


def _source_badge(tool: Tool) -> str:
    if tool.from_mcp:
        return markup.badge("hub", tool.source, "An MCP server")
    return markup.badge("description", tool.source, str(tool.path))


def _badges(tool: Tool, is_owner: bool) -> str:
    badges = [_source_badge(tool)] if is_owner else []
    if tool.from_mcp:
        claim = "The server says it only reads" if tool.read_only_hint else "May change things"
        badges.append(markup.badge("help", claim, "Pannier cannot check what an MCP tool does.", "pn-warn"))
    elif tool.writes:
        badges.append(markup.badge("edit", "Writes", look="pn-warn"))
    badges.append(markup.badge("timer", f"{tool.timeout:g} s limit"))
    return "".join(badges)
