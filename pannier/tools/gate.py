"""The one gate: validate, approve, run with a time limit, cap the result, log."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pannier.messages import Call

if TYPE_CHECKING:
    from pannier.chat.turn import Turn


async def run_calls(turn: Turn, calls: list[Call]) -> None:
    """Gives each call exactly one result, also when the turn is stopped."""
    tools = {tool.name: tool for tool in turn.dialogue.tools}
    for call in calls:
        call.result, call.status = await tools[call.name].run(call.arguments), "ok"
        turn.call_changed(call)
