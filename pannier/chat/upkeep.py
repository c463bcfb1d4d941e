"""Compaction outside a turn: while the user reads, or at their word."""

import asyncio
import logging
import time
from dataclasses import replace

from pannier.chat.dialogue import Dialogue
from pannier.core.errors import PannierError
from pannier.memory import compaction
from pannier.memory.checkpoints import Fold, get_fold, undo_fold
from pannier.memory.compaction import Plan, Summary
from pannier.memory.past import Memory
from pannier.memory.policy import Budget, Policy, load_policy

logger = logging.getLogger(__name__)

# A server cannot be stopped while it reads, so a message that follows at once should find it free.
PAUSE_SECONDS = 1.0


async def while_idle(dialogue: Dialogue) -> Dialogue:
    """Compacts if that is due, and returns the dialogue as it then is. A new message cancels this."""
    memory, policy = dialogue.memory, load_policy(dialogue.user.store)
    budget = Budget.of(memory, policy)
    if dialogue.model.remote_host or not compaction.is_due(memory, policy, budget):
        return dialogue
    chosen = compaction.plan(memory, policy, budget, fold=compaction.is_due_by_count(memory, policy))
    if memory.past.partial or not compaction.changes_anything(memory, chosen):
        return dialogue
    await asyncio.sleep(PAUSE_SECONDS)
    started = time.monotonic()
    try:
        summary = await _summarise(dialogue, memory) if chosen.folded else None
    except PannierError as error:
        # Nothing has changed. The next idle moment tries again, and a turn that cannot wait folds without one.
        logger.debug("No summary: %s", error)
        return dialogue
    return replace(dialogue, memory=await compaction.apply(memory, chosen, summary, started))


def preview(memory: Memory, policy: Policy) -> Plan:
    """Returns what `compact_now` would do."""
    return compaction.plan(memory, policy, Budget.of(memory, policy), fold=True)


async def compact_now(dialogue: Dialogue) -> Fold:
    async with dialogue.server.queue.serving(dialogue.user.id):
        # A second click, or the idle work, may have folded the chat while this waited.
        memory, started = dialogue.memory.at(dialogue.last_id), time.monotonic()
        chosen = preview(memory, load_policy(memory.store))
        if not compaction.changes_anything(memory, chosen):
            raise PannierError("There is nothing to fold yet; keep fewer turns, or chat on.")
        summary = await _summarise(dialogue, memory) if chosen.folded else None
        return (await compaction.apply(memory, chosen, summary, started)).past.fold


async def regenerate(dialogue: Dialogue) -> None:
    """Writes the summary in force again, from what it was first written from."""
    fold, store = _in_force(dialogue), dialogue.user.store
    previous = get_fold(store, fold.previous_id)
    # A compaction that only shrank results took its summary over from an earlier one.
    while previous.id and previous.through_id == fold.through_id:
        previous = get_fold(store, previous.previous_id)
    then = dialogue.memory.at(fold.anchor_id, previous.model_copy(update={"shrunk_id": fold.shrunk_id}))
    async with dialogue.server.queue.serving(dialogue.user.id):
        started = time.monotonic()
        summary = await _summarise(dialogue, then)
    fold.edited, fold.seconds = False, time.monotonic() - started
    if fold.unsummarised:
        fold.unsummarised = summary.misses(store.messages.branch(fold.through_id, after=previous.through_id))
    _set_summary(dialogue.memory, fold, summary.text)


def edit_summary(dialogue: Dialogue, text: str) -> None:
    fold, text = _in_force(dialogue), text.strip()
    tokens, most = dialogue.counter.text(text), Budget.of(dialogue.memory, load_policy(dialogue.user.store)).memory
    if not text:
        raise PannierError("The summary is empty; write one, or undo the compaction.")
    if tokens > most:
        raise PannierError(f"This summary takes about {tokens:,} tokens and there is room for {most:,}; shorten it.")
    fold.edited = True
    _set_summary(dialogue.memory, fold, text)


def undo(dialogue: Dialogue) -> None:
    undo_fold(dialogue.user.store, _in_force(dialogue).id)


def _in_force(dialogue: Dialogue) -> Fold:
    if not dialogue.past.fold.id:
        raise PannierError("This chat has no compaction in force; reload the page.")
    return dialogue.past.fold.model_copy()


async def _summarise(dialogue: Dialogue, memory: Memory) -> Summary:
    """The request is stored with the last reply, where Inspect shows it."""
    if not dialogue.may_send:
        host = dialogue.model.remote_host
        raise PannierError(f"Nothing was sent to {host}; allow it for this chat, or choose a model on this machine.")
    return await compaction.summarise(
        memory, lambda prompt, changes: dialogue.send(prompt, "summary", dialogue.last_id, **changes)
    )


def _set_summary(memory: Memory, fold: Fold, text: str) -> None:
    fold.summary = text
    compaction.keep_details(memory, fold, Budget.of(memory, load_policy(memory.store)).memory)
    compaction.store_fold(memory, fold)
