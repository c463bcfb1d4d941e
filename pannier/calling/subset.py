"""Chooses which tools to describe when all of them would crowd the window."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pannier.calling.mode import Setup
from pannier.calling.words import identifiers, relevance
from pannier.tools.tool import Tool

if TYPE_CHECKING:
    from pannier.chat.dialogue import Dialogue
    from pannier.chat.turn import Turn

TOOLS_SHARE = 0.4  # of the window
RECENT_TURNS = 2


def budget(dialogue: Dialogue | Setup) -> int:
    return int(dialogue.window * TOOLS_SHARE)


def likeliest(turn: Turn, wish: str = "") -> list[Tool]:
    """Returns the tools that share words with the question, best first, with those just used among the first."""
    tools = turn.dialogue.tools
    text = f"{turn.question.text} {wish}"
    has_address = any("@" in span for span in identifiers(text))
    scores = relevance(f"{text} email" if has_address else text, tools)
    matching = sorted((tool for tool in tools if scores[tool.name]), key=lambda tool: -scores[tool.name])
    used = {call.name for _, reply in turn.dialogue.past.turns[-RECENT_TURNS:] for call in reply.calls}
    return distinct([*matching[:2], *(tool for tool in tools if tool.name in used), *matching[2:]])


def distinct(tools: Sequence[Tool]) -> list[Tool]:
    return list({tool.name: tool for tool in tools}.values())


def fitting(tools: Sequence[Tool], cost: Callable[[Tool], int], tokens: int) -> list[Tool]:
    """Returns as many of the tools as fit, by their order, and always the first."""
    chosen: list[Tool] = []
    for tool in tools:
        if (price := cost(tool)) <= tokens or not chosen:
            chosen.append(tool)
            tokens -= price
    return chosen


def announce(turn: Turn, chosen: Sequence[Tool]) -> None:
    names = turn.reply.mode_data.offered = [tool.name for tool in chosen]
    turn.notice(
        f"The {len(turn.dialogue.tools)} tools do not all fit the context window, "
        f"so the model was offered these: {', '.join(names)}."
    )
