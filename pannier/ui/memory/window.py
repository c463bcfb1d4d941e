"""The bar of the context window by source, and the chart of prompt tokens per turn."""

from collections.abc import Sequence
from html import escape

import streamlit as st

from pannier.chat.dialogue import Dialogue
from pannier.memory.meter import turn_count, window_use
from pannier.memory.policy import Budget, load_policy
from pannier.store.compactions import Compaction
from pannier.ui.bar import split_bar

CHARTED_TURNS = 100


def show_window(dialogue: Dialogue) -> None:
    use, window = window_use(dialogue.memory), dialogue.window
    used = sum(use.values())
    reply_room = dialogue.memory.builder.reply_room
    use |= {
        "free": max(window - used - reply_room, 0),
        "reply room": reply_room,
    }
    budget = Budget.of(dialogue.memory, load_policy(dialogue.user.store))
    trigger = budget.fixed + budget.trigger
    st.html(
        f'<section class="pn-window"><p><span><b>{used:,}</b> of {window:,} tokens on {escape(dialogue.model.label)}'
        f"</span><small>Compacts at {trigger:,}</small></p>"
        f"{split_bar(use, '{:,}'.format, trigger / window)}</section>"
    )


def show_chart(dialogue: Dialogue, compactions: Sequence[Compaction]) -> None:
    messages = dialogue.user.store.messages.branch(dialogue.last_id, limit=2 * CHARTED_TURNS)
    replies = list(enumerate(messages[1::2], 1))
    first = turn_count(dialogue.memory) - len(replies)
    anchors = {compaction.anchor_id for compaction in compactions}
    rows = [
        {"Turn": first + place, "Tokens": reply.usage.prompt_tokens, "after": first + place + 0.5}
        | {"compacted": reply.id in anchors}
        for place, reply in replies
        if reply.usage and reply.usage.prompt_tokens
    ]
    if len(rows) < 2:
        return
    turn = {"field": "Turn", "type": "quantitative", "axis": {"tickMinStep": 1, "format": "d"}}
    turn["scale"] = {"zero": False, "nice": False}
    tokens = {"field": "Tokens", "type": "quantitative", "title": "Prompt tokens"}
    line = {
        "mark": {"type": "line", "point": True, "tooltip": True},
        "encoding": {"x": turn, "y": tokens, "color": {"datum": "Prompt tokens", "title": None}},
    }
    marks = {
        "transform": [{"filter": "datum.compacted"}],
        "mark": {"type": "rule", "strokeDash": [4, 4], "strokeWidth": 1.5},
        "encoding": {"x": turn | {"field": "after", "title": "Turn"}, "color": {"datum": "Compaction"}},
    }
    st.vega_lite_chart(rows, {"layer": [line, marks], "config": {"legend": {"orient": "top"}}}, height=270)
