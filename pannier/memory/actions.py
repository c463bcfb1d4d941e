"""What a user can do to a chat's memory by hand. Each takes the open branch."""

import time

from pannier.chat.dialogue import Dialogue
from pannier.core.errors import PannierError
from pannier.memory import compaction
from pannier.memory.checkpoints import Fold, get_fold, undo_fold
from pannier.memory.compaction import Plan, Summary
from pannier.memory.past import load_past
from pannier.memory.policy import Budget, Policy, load_policy


def preview(dialogue: Dialogue, policy: Policy) -> Plan:
    """Returns what `compact_now` would do."""
    return compaction.plan(dialogue, policy, Budget.of(dialogue, policy), fold=True)


async def compact_now(dialogue: Dialogue) -> Fold:
    policy = load_policy(dialogue.user.store)
    async with dialogue.server.queue.serving(dialogue.user.id):
        # A second click, or the idle work, may have folded the chat while this waited.
        dialogue.past, started = load_past(dialogue), time.monotonic()
        chosen = preview(dialogue, policy)
        if not compaction.changes_anything(dialogue, chosen):
            raise PannierError("There is nothing to fold yet; keep fewer turns, or chat on.")
        summary = await _summarise(dialogue, policy) if chosen.folded else None
        return await compaction.apply(dialogue, chosen, summary, started)


async def regenerate(dialogue: Dialogue) -> None:
    """Writes the summary in force again, from what it was first written from."""
    fold, store = _in_force(dialogue), dialogue.user.store
    then, previous = dialogue.at(fold.anchor_id), get_fold(store, fold.previous_id)
    # A compaction that only shrank results took its summary over from an earlier one.
    while previous.id and previous.through_id == fold.through_id:
        previous = get_fold(store, previous.previous_id)
    then.past = load_past(then, previous.model_copy(update={"shrunk_id": fold.shrunk_id}))
    async with dialogue.server.queue.serving(dialogue.user.id):
        started = time.monotonic()
        summary = await _summarise(then, load_policy(store))
    fold.edited, fold.seconds = False, time.monotonic() - started
    if fold.unsummarised:
        fold.unsummarised = summary.misses(store.messages.branch(fold.through_id, after=previous.through_id))
    _set_summary(dialogue, fold, summary.text)


def edit_summary(dialogue: Dialogue, text: str) -> None:
    fold, text = _in_force(dialogue), text.strip()
    tokens, most = dialogue.counter.text(text), Budget.of(dialogue, load_policy(dialogue.user.store)).memory
    if not text:
        raise PannierError("The summary is empty; write one, or undo the compaction.")
    if tokens > most:
        raise PannierError(f"This summary takes about {tokens:,} tokens and there is room for {most:,}; shorten it.")
    fold.edited = True
    _set_summary(dialogue, fold, text)


def undo(dialogue: Dialogue) -> None:
    undo_fold(dialogue.user.store, _in_force(dialogue).id)
    dialogue.past = load_past(dialogue)


def _in_force(dialogue: Dialogue) -> Fold:
    if not dialogue.past.fold.id:
        raise PannierError("This chat has no compaction in force; reload the page.")
    return dialogue.past.fold.model_copy()


async def _summarise(dialogue: Dialogue, policy: Policy) -> Summary:
    if not compaction.may_summarise(dialogue):
        host = dialogue.model.remote_host
        raise PannierError(f"Nothing was sent to {host}; allow it for this chat, or choose a model on this machine.")
    return await compaction.summarise(dialogue, policy, Budget.of(dialogue, policy))


def _set_summary(dialogue: Dialogue, fold: Fold, text: str) -> None:
    fold.summary = text
    compaction.keep_details(dialogue, fold, Budget.of(dialogue, load_policy(dialogue.user.store)).memory)
    compaction.store_fold(dialogue.at(fold.anchor_id), fold)
    dialogue.past = load_past(dialogue)
