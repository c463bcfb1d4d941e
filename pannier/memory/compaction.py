"""Plans a compaction, gets its summary and stores it."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pannier.chat.prompt import Prompt, build_prompt
from pannier.core.errors import PannierError
from pannier.core.messages import Message
from pannier.memory.checkpoints import Fold, get_fold, save_fold
from pannier.memory.details import choose_details, find_details
from pannier.memory.past import PastTurn, load_past, shrunk
from pannier.memory.policy import Budget, Policy
from pannier.servers.base import Chunk, WireMessage

if TYPE_CHECKING:
    from pannier.chat.dialogue import Dialogue

# Sends a prompt with changes to the fields of its Request.
Send = Callable[[Prompt, dict[str, Any]], Awaitable[Chunk]]

MIN_SUMMARY_TOKENS = 24
# The titles, the acknowledgement and the template's marks around the summary.
WRAPPING_TOKENS = 55
_THINKING = re.compile(r"<think>.*?(</think>|\Z)", re.S)


@dataclass(frozen=True)
class Plan:
    folded: list[PastTurn]
    kept: list[PastTurn]  # as they will stand in the prompt
    shrunk_id: int
    memory: int  # tokens for the summary and the details


@dataclass(frozen=True)
class Summary:
    text: str
    first_id: int  # of the messages that the model read for it
    last_id: int

    def misses(self, messages: list[Message]) -> int:
        return sum(not self.first_id <= message.id <= self.last_id for message in messages)


def is_due(dialogue: Dialogue, policy: Policy, budget: Budget) -> bool:
    return budget.used >= budget.trigger or is_due_by_count(dialogue, policy)


def is_due_by_count(dialogue: Dialogue, policy: Policy) -> bool:
    past = dialogue.past
    return 0 < policy.every <= 2 * sum(reply.id > past.fold.anchor_id for _, reply in past.turns)


def plan(dialogue: Dialogue, policy: Policy, budget: Budget, need: int = 0, *, fold: bool = False) -> Plan:
    """Chooses what leaves the prompt, so that `need` more tokens fit. Unless `fold`, shrinking results may do."""
    past, space = dialogue.past, budget.free - need

    def size(turn: PastTurn) -> int:
        return dialogue.counter.messages(dialogue.mode.replay(*turn))

    turns = [shrunk(turn) for turn in past.turns]
    # The next question is most likely about the latest turn, so that stays whole if it can.
    memory_now = dialogue.prompt().sources["summary"]
    whole = bool(turns) and size(past.turns[-1]) + memory_now <= min(space, budget.trigger)
    shrunk_id = max([past.fold.shrunk_id, *(reply.id for _, reply in turns[: -1 if whole else None])])
    if whole:
        turns[-1] = past.turns[-1]
    sizes = [size(turn) for turn in turns]
    if not (fold or past.partial) and memory_now + sum(sizes) <= min(budget.landing, space):
        return Plan([], turns, shrunk_id, min(budget.memory, space - sum(sizes)))

    keep = min(policy.keep_turns, len(turns))
    while keep > 1 and sum(sizes[-keep:]) > min(budget.landing, space) - budget.memory:
        keep -= 1
    if keep == 1 and sizes[-1] + min(budget.summary, memory_now or budget.summary) > space:
        keep = 0
    cut = len(turns) - keep
    return Plan(past.turns[:cut], turns[cut:], shrunk_id, min(budget.memory, space - sum(sizes[cut:])))


def changes_anything(dialogue: Dialogue, chosen: Plan) -> bool:
    return dialogue.past.partial or chosen.kept != dialogue.past.turns


def may_summarise(dialogue: Dialogue) -> bool:
    host = dialogue.model.remote_host
    return not host or dialogue.user.store.chats.is_granted(dialogue.chat_id, f"host:{host}")


def overflows(dialogue: Dialogue) -> bool:
    """Tells whether the past is more than the server can have cached, so that a summary would start from nothing."""
    return dialogue.past.partial or dialogue.prompt().tokens > dialogue.window * 1.1


async def summarise(dialogue: Dialogue, policy: Policy, budget: Budget, send: Send | None = None) -> Summary:
    """Asks at the end of the chat's own prompt, so that the server reads only the request. Raises if none comes."""
    tail: list[WireMessage] = [{"role": "user", "content": policy.summary_prompt}]
    turns, prompt = list(dialogue.past.turns), dialogue.prompt(tail)
    excess = prompt.tokens + budget.summary - dialogue.window
    while turns and excess > 0:
        excess -= dialogue.counter.messages(dialogue.mode.replay(*turns.pop())) - 1
    if not turns or budget.summary < MIN_SUMMARY_TOKENS:
        raise PannierError("The context window has no room for a summary; raise the context size.")
    prompt = build_prompt(dialogue, tail, replace(dialogue.past, turns=turns))
    changes: dict[str, Any] = {"temperature": 0, "max_tokens": budget.summary, "think": False}
    answer = await (send(prompt, changes) if send else dialogue.complete(dialogue.request(prompt, **changes)))
    return Summary(_summary_text(dialogue, answer), turns[0][0].id, turns[-1][1].id)


def _summary_text(dialogue: Dialogue, answer: Chunk) -> str:
    from pannier.calling.leaks import is_call  # the calling modes import this package

    # A small model at temperature 0 may repeat one line until it is cut off.
    text = "\n".join(dict.fromkeys(_THINKING.sub("", answer.text).strip().splitlines()))
    if answer.calls or is_call(text, dialogue.tools, answer.cut) or not re.search(r"\w", text):
        raise PannierError("The model wrote no summary; try again, or change the summary prompt.")
    # Half a line may end in half an id.
    return (text.rpartition("\n")[0] or text.rpartition(" ")[0] or text).strip() if answer.cut else text


async def apply(dialogue: Dialogue, chosen: Plan, summary: Summary | None, started: float) -> Fold:
    """Stores the plan as a fold and brings `dialogue.past` up to date."""
    previous = dialogue.past.fold
    through_id = (chosen.kept[0][0].parent_id if chosen.kept else dialogue.last_id) or 0
    fold = Fold(
        previous_id=previous.id,
        anchor_id=dialogue.last_id or 0,
        through_id=through_id if chosen.folded or dialogue.past.partial else previous.through_id,
        shrunk_id=chosen.shrunk_id,
        summary=summary.text if summary else previous.summary,
        tokens_before=dialogue.prompt().tokens,
    )
    # A long imported chat takes a moment, and other users' replies stream on this loop.
    await asyncio.to_thread(_fill, dialogue, fold, previous, summary, chosen.memory)
    fold.seconds = time.monotonic() - started
    store_fold(dialogue, fold)
    return fold


def _fill(dialogue: Dialogue, fold: Fold, previous: Fold, summary: Summary | None, memory: int) -> None:
    store = dialogue.user.store
    branch = store.messages.branch(fold.anchor_id, after=previous.through_id)
    sql = "SELECT id FROM messages WHERE id > ? AND id < ? AND +chat_id = ?"
    nearby = {row[0] for row in store.db.rows(sql, previous.through_id, fold.anchor_id, dialogue.chat_id)}
    fold.elsewhere = previous.elsewhere | (nearby - {message.id for message in branch})
    folded = [message for message in branch if message.id <= fold.through_id]
    fold.count = previous.count + len(folded)
    fold.unsummarised = summary.misses(folded) if summary else len(folded)
    if dialogue.past.partial:
        unloaded = (one.text for one in folded if one.id < dialogue.past.turns[0][0].id)
        fold.tokens_before += dialogue.counter.text("".join(unloaded))
    # A question that got no answer was never in a prompt.
    answered = [one for turn in zip(folded[::2], folded[1::2], strict=True) if not turn[1].is_blank for one in turn]
    fold.details = previous.details + find_details(answered)
    keep_details(dialogue, fold, memory)


def keep_details(dialogue: Dialogue, fold: Fold, memory: int) -> None:
    allowance = memory - WRAPPING_TOKENS - dialogue.counter.text(fold.summary)
    fold.details = choose_details(fold.details, fold.summary, dialogue.counter, allowance)


def store_fold(dialogue: Dialogue, fold: Fold) -> None:
    dialogue.past = load_past(dialogue, fold)
    fold.tokens_after = dialogue.prompt().tokens
    save_fold(dialogue.user.store, dialogue.chat_id, fold)


def describe(dialogue: Dialogue, fold: Fold) -> str:
    """Returns what a fold did, in a sentence for the user."""
    added = fold.count - get_fold(dialogue.user.store, fold.previous_id).count
    if not added:
        return "Old tool results and notes were cut down to make room."
    if fold.unsummarised:
        which = "without a summary" if fold.unsummarised == added else f"{fold.unsummarised:,} of them unsummarised"
        return f"{added:,} earlier messages were folded, {which}; they can still be recalled."
    return f"{added:,} earlier messages were folded into a summary."
