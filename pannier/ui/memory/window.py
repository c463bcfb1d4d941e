"""The bar of the context window by source, and the chart of prompt tokens per turn."""

from collections.abc import Sequence
from html import escape

import streamlit as st

from pannier.chat.dialogue import Dialogue
from pannier.memory.meter import turn_count, window_use
from pannier.memory.policy import Budget, load_policy
from pannier.store.compactions import Compaction
from pannier.ui import session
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
    for subject in ("messages", "files"):
        if progress := session.engine().indexer.progress((dialogue.user.id, dialogue.chat_id, subject)):
            st.progress(progress.done / progress.total, f"This chat's {subject}. {progress}")


def show_chart(dialogue: Dialogue, compactions: Sequence[Compaction]) -> None:
    messages = dialogue.user.store.messages.branch(dialogue.last_id, limit=2 * CHARTED_TURNS)
    replies = list(enumerate(messages[1::2], 1))
    first = turn_count(dialogue.memory) - len(replies)
    anchors = {compaction.anchor_id for compaction in compactions}
    turns = [(first + place, one.usage.prompt_tokens, one.id in anchors) for place, one in replies if one.usage]
    if len(turns) < 2 or not (most := max(tokens for _, tokens, _ in turns)):
        return
    bars = "".join(
        f'<span{" data-compacted" * is_anchor} title="Turn {turn}: {tokens:,} tokens">'
        f'<i class="pn-part-recent" style="height:{tokens / most:.1%}"></i></span>'
        for turn, tokens, is_anchor in turns
    )
    about = f"Prompt tokens of turns {turns[0][0]} to {turns[-1][0]}, up to {most:,}"
    key = "<small>A dashed line marks a compaction</small>" * any(is_anchor for *_, is_anchor in turns)
    st.html(
        f'<section class="pn-window"><p><small>{about}</small>{key}</p>'
        f'<div class="pn-turns" role="img" aria-label="{about}">{bars}</div></section>'
    )
