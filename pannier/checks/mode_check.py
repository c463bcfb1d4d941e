"""A short trial of both calling modes on one model. It evicts the cached prompt, so it runs only on request."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pannier.calling.auto import ModeCheck, auto_mode, save_check, saved_check
from pannier.chat.conversation import Conversation
from pannier.core.errors import PannierError
from pannier.core.messages import Message
from pannier.core.settings import Settings, ToolMode
from pannier.store.grants import Grant
from pannier.tools.tool import Tool

if TYPE_CHECKING:
    from pannier.engine import Engine

__all__ = ["ModeCheck", "auto_mode", "run_check", "saved_check"]


@dataclass(frozen=True)
class Task:
    question: str
    answer: str  # a pattern
    calls: list[str] = field(default_factory=list)  # their results, which tell both the tool and the argument


def _lookup(name: str, description: str, parameter: str, meaning: str, records: dict[str, str]) -> Tool:
    async def run(arguments: dict[str, Any]) -> str:
        return records.get(arguments[parameter].upper(), "Not found.")

    fields = {parameter: {"type": "string", "description": meaning}}
    return Tool(name, description, {"type": "object", "properties": fields, "required": [parameter]}, run)


_FLIGHTS = {"QF-81": "Leaves from gate G7.", "LH-440": "Leaves from gate B52."}
_BOOKINGS = {"R5T2K": "Noor Aziz, on flight LH-440."}
TOOLS = [
    _lookup("flight_gate", "Tells which gate a flight leaves from.", "flight", "The flight number.", _FLIGHTS),
    _lookup("find_booking", "Finds a booking's passenger and flight.", "reference", "The booking's code.", _BOOKINGS),
]
TASKS = [
    Task("Which gate does QF-81 leave from?", "G7", [_FLIGHTS["QF-81"]]),
    Task("Whose booking is R5T2K?", "Aziz", [_BOOKINGS["R5T2K"]]),
    Task("I need the gates of LH-440 and QF-81.", "B52.*G7|G7.*B52", [*_FLIGHTS.values()]),
    Task("Which gate should booking R5T2K go to?", "B52", [_BOOKINGS["R5T2K"], _FLIGHTS["LH-440"]]),
    Task("Please find my booking.", "code|reference|number|detail"),
    Task("Which gas do plants take in?", "carbon|CO2|CO₂"),
]


async def run_check(engine: Engine, model_id: str, on_progress: Callable[[float, str], None]) -> ModeCheck:
    """Scores the model in each mode that it has, and remembers the outcome by its digest."""
    _, model = await engine.servers.find(model_id)
    modes: list[ToolMode] = ["guided", "native"] if "tools" in model.capabilities else ["guided"]
    right = dict.fromkeys(modes, 0)
    trials = [(mode, task) for mode in modes for task in TASKS]
    for done, (mode, task) in enumerate(trials):
        on_progress(done / len(trials), f"Trying {mode} mode: {task.question}")
        settings = Settings(model=model.id, system="Be brief.", temperature=0, max_tokens=80, think=False)
        right[mode] += _is_right(task, await _ask(engine, task.question, settings.changed(tool_mode=mode)))
    check = ModeCheck(tasks=len(TASKS), guided=right["guided"], native=right.get("native"))
    save_check(engine.owner.store.preferences, model, check)
    on_progress(1, check.summary)
    return check


async def _ask(engine: Engine, question: str, settings: Settings) -> Message:
    conversation = Conversation.new(engine, engine.owner, settings, listed=False)
    chats = engine.owner.store.chats
    _, model = await engine.servers.find(settings.model)
    engine.owner.store.grants.add(conversation.chat_id, Grant("host", model.remote_host))
    job = conversation.send(question, settings, tools=TOOLS)
    try:
        await job.ended.wait()
    except asyncio.CancelledError:
        job.stop()
        raise
    finally:
        await job.ended.wait()
        chats.purge(conversation.chat_id)
    if job.reply.error and not (job.reply.usage and job.reply.usage.prompt_tokens):
        raise PannierError(job.reply.error)  # the server failed, which says nothing of the model
    return job.reply


def _is_right(task: Task, reply: Message) -> bool:
    results = sorted(call.result for call in reply.calls if call.status == "ok")
    return results == sorted(task.calls) and re.search(task.answer, reply.text, re.I | re.S) is not None
