"""An empty chat, with things to try."""

import re
from contextlib import suppress
from html import escape
from typing import NamedTuple

import streamlit as st

from pannier.chat.dialogue import Dialogue
from pannier.core.errors import PannierError
from pannier.core.text import shorten
from pannier.prompts.presets import Preset, load_preset
from pannier.tools.tool import Tool
from pannier.ui import session
from pannier.ui.chat import markup

SHOWN = 4
WITHOUT_TOOLS = (
    "Write a haiku about unit tests",
    "Explain a hash map in two sentences",
    "Write a Python function that reverses a string",
    "Suggest three names for a weather app",
)
# This tool's own example asks about someone who is not in its table.
_BETTER_EXAMPLES = {"find_customer_by_email": "What is the plan of bob@demo.local?"}
_TOUR_TIP = "A lookup, an approval, a table, a chart, a compaction and a comparison, all run on your model."
_TOUR = markup.text_button("tour", 0, "Take the tour", "pn-start", icon="route", tip=_TOUR_TIP)


class Suggestion(NamedTuple):
    text: str
    tool: str = ""
    blank: str = ""  # what the user still has to type; the suggestion then waits in the chat box


def suggestions(tools: list[Tool]) -> list[Suggestion]:
    """Takes one tool of each plugin or server before a second of any, and those that only read first."""
    ranked, seen = list[tuple[int, int, Tool]](), list[str]()
    for tool in sorted(tools, key=lambda tool: (tool.writes and not tool.read_only_hint, not tool.examples)):
        ranked.append((seen.count(tool.source), len(ranked), tool))
        seen.append(tool.source)
    return [*(_for_tool(tool) for *_, tool in sorted(ranked)[:SHOWN]), *map(Suggestion, WITHOUT_TOOLS)][:SHOWN]


def _for_tool(tool: Tool) -> Suggestion:
    if example := _BETTER_EXAMPLES.get(tool.name) or next(iter(tool.examples), ""):
        return Suggestion(example, tool.name)
    sentence = re.split(r"\.\s|\n", tool.description.strip())[0].rstrip(".") or f"Run {tool.name}"
    blank = ", ".join(name.replace("_", " ") for name in tool.parameters.get("required", []))
    return Suggestion(_as_request(shorten(sentence, 100)), tool.name, blank)


def _as_request(sentence: str) -> str:
    """Turns an English description, "Fetches a page", into "Fetch a page"."""
    verb, space, rest = sentence.partition(" ")
    verb = re.sub(r"(?<=ch|sh|ss)es$|(?<=[xo])es$|(?<![sui])s$", "", re.sub(r"(?<=\w\w)ies$", "y", verb))
    return verb[:1].upper() + verb[1:] + space + rest


def _button(suggestion: Suggestion) -> str:
    text, tool, blank = suggestion
    if blank:
        return markup.text_button("prefill", f"{text}. The {blank}: ", f"{text}…", "pn-suggestion", tool=tool)
    return markup.text_button("suggest", text, text, "pn-suggestion", tool=tool)


def show_welcome(dialogue: Dialogue) -> None:
    published, preset = session.user().published, Preset()
    with suppress(PannierError):  # a preset that is gone or damaged has only its greeting to lose here
        preset = load_preset(session.user(), dialogue.settings.preset)
    chosen = published or preset
    offered = list(map(Suggestion, chosen.suggestions)) or suggestions(dialogue.tools)
    title, text = "What shall we try?", escape(chosen.greeting)
    if published:
        title, text = published.name, text or "How can I help?"
        # An assistant has a subject of its own, and its guests do not know the tools by name.
        offered = [one._replace(tool="") for one in offered if one.tool or chosen.suggestions]
    elif not text:
        place = f"at {escape(dialogue.model.remote_host)}" if dialogue.model.remote_host else "locally"
        text = f"<b>{escape(dialogue.model.label)}</b> runs {place}. "
        text += "You see all that it reads and every tool that it calls."
    tour = "" if published or session.engine().options.no_tools else _TOUR
    heading = f'<h1>{escape(title)}</h1><p dir="auto">{text}</p>'
    st.html(f'<div class="pn-welcome">{heading}<div>{"".join(map(_button, offered))}</div>{tour}</div>')
