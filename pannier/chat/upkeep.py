"""Compaction outside a turn: while the user reads, or at their word."""

import asyncio
import logging
import time
from dataclasses import replace

from pannier.chat.dialogue import Dialogue
from pannier.core.errors import PannierError
from pannier.memory.compaction import (
    Plan,
    Summary,
    apply,
    changes_anything,
    is_due,
    is_due_by_count,
    keep_details,
    plan,
    save,
    summarise,
)
from pannier.memory.past import Memory
from pannier.memory.policy import Budget, Policy, load_policy
from pannier.store.compactions import Compaction

logger = logging.getLogger(__name__)

# A server cannot be stopped while it reads, so a message that follows at once should find it free.
PAUSE_SECONDS = 1.0


async def while_idle(dialogue: Dialogue) -> Dialogue:
    """Compacts if that is due, and returns the dialogue as it then is. A new message cancels this."""
    memory, policy = dialogue.memory, load_policy(dialogue.user.store)
    budget = Budget.of(memory, policy)
    if dialogue.model.remote_host or not is_due(memory, policy, budget):
        return dialogue
    chosen = plan(memory, policy, budget, force=is_due_by_count(memory, policy))
    if memory.past.partial or not changes_anything(memory, chosen):
        return dialogue
    await asyncio.sleep(PAUSE_SECONDS)
    started = time.monotonic()
    try:
        summary = await _summarise(dialogue, memory) if chosen.compacted else None
    except PannierError as error:
        # Nothing has changed. The next idle moment tries again, and a turn that cannot wait compacts without one.
        logger.debug("No summary: %s", error)
        return dialogue
    return replace(dialogue, memory=await apply(memory, chosen, summary, started))


def preview(memory: Memory, policy: Policy) -> Plan:
    """Returns what `compact_now` would do."""
    return plan(memory, policy, Budget.of(memory, policy), force=True)


async def compact_now(dialogue: Dialogue, keep_turns: int | None = None) -> Compaction:
    """`keep_turns` stands in for the policy's, this once."""
    async with dialogue.server.queue.serving(dialogue.user.id):
        # A second click, or the idle work, may have compacted the chat while this waited.
        memory, started = dialogue.memory.at(dialogue.last_id), time.monotonic()
        policy = load_policy(memory.store)
        chosen = preview(memory, policy.model_copy(update={"keep_turns": keep_turns or policy.keep_turns}))
        if not changes_anything(memory, chosen):
            raise PannierError("There is nothing to compact yet; keep fewer turns, or chat on.")
        summary = await _summarise(dialogue, memory) if chosen.compacted else None
        return (await apply(memory, chosen, summary, started)).past.compaction


async def regenerate(dialogue: Dialogue) -> None:
    """Writes the summary in force again, from what it was first written from."""
    compaction, store = _in_force(dialogue), dialogue.user.store
    previous = store.compactions.get(compaction.previous_id)
    # A compaction that only shrank results took its summary over from an earlier one.
    while previous.id and previous.through_id == compaction.through_id:
        previous = store.compactions.get(previous.previous_id)
    then = dialogue.memory.at(compaction.anchor_id, previous.model_copy(update={"shrunk_id": compaction.shrunk_id}))
    async with dialogue.server.queue.serving(dialogue.user.id):
        started = time.monotonic()
        summary = await _summarise(dialogue, then)
    compaction.edited, compaction.seconds = False, time.monotonic() - started
    if compaction.unsummarised:
        compaction.unsummarised = summary.misses(
            store.messages.branch(compaction.through_id, after=previous.through_id)
        )
    _set_summary(dialogue.memory, compaction, summary.text)


def edit_summary(dialogue: Dialogue, text: str) -> None:
    compaction, text = _in_force(dialogue), text.strip()
    tokens, most = dialogue.counter.text(text), Budget.of(dialogue.memory, load_policy(dialogue.user.store)).memory
    if not text:
        raise PannierError("The summary is empty; write one, or undo the compaction.")
    if tokens > most:
        raise PannierError(f"This summary takes about {tokens:,} tokens and there is room for {most:,}; shorten it.")
    compaction.edited = True
    _set_summary(dialogue.memory, compaction, text)


def remove_detail(dialogue: Dialogue, line: str) -> None:
    """Takes a kept sentence out of the prompt. Later compactions start from this one, so it stays out."""
    compaction = _in_force(dialogue)
    compaction.details = [detail for detail in compaction.details if detail.line != line]
    save(dialogue.memory, compaction)


def _in_force(dialogue: Dialogue) -> Compaction:
    if not dialogue.past.compaction.id:
        raise PannierError("This chat has no compaction in force; reload the page.")
    return dialogue.past.compaction.model_copy()


async def _summarise(dialogue: Dialogue, memory: Memory) -> Summary:
    """The request is stored with the last reply, where Inspect shows it."""
    if not dialogue.may_send:
        host = dialogue.model.remote_host
        raise PannierError(f"Nothing was sent to {host}; allow it for this chat, or choose a model on this machine.")
    return await summarise(
        memory, lambda prompt, changes: dialogue.send(prompt, "summary", dialogue.last_id, **changes)
    )


def _set_summary(memory: Memory, compaction: Compaction, text: str) -> None:
    compaction.summary = text
    keep_details(memory, compaction, Budget.of(memory, load_policy(memory.store)).memory)
    save(memory, compaction)
