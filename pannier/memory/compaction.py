"""Plans a compaction, gets its summary and stores it."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from pannier.calling.leaks import is_call
from pannier.core.errors import PannierError
from pannier.core.messages import Message
from pannier.memory.checkpoints import Fold, get_fold, save_fold
from pannier.memory.details import choose_details, find_details
from pannier.memory.past import Memory, shrunk
from pannier.memory.policy import Budget, Policy, load_policy
from pannier.prompts.prompt import PastTurn, Prompt
from pannier.servers.base import Chunk, WireMessage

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


def is_due(memory: Memory, policy: Policy, budget: Budget) -> bool:
    return budget.used >= budget.trigger or is_due_by_count(memory, policy)


def is_due_by_count(memory: Memory, policy: Policy) -> bool:
    past = memory.past
    return 0 < policy.every <= 2 * sum(reply.id > past.fold.anchor_id for _, reply in past.turns)


def plan(memory: Memory, policy: Policy, budget: Budget, need: int = 0, *, fold: bool = False) -> Plan:
    """Chooses what leaves the prompt, so that `need` more tokens fit. Unless `fold`, shrinking results may do."""
    past, space = memory.past, budget.free - need
    size = memory.builder.size

    turns = [shrunk(turn) for turn in past.turns]
    # The next question is most likely about the latest turn, so that stays whole if it can.
    memory_now = memory.prompt().sources["summary"]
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


def changes_anything(memory: Memory, chosen: Plan) -> bool:
    return memory.past.partial or chosen.kept != memory.past.turns


def overflows(memory: Memory) -> bool:
    """Tells whether the past is more than the server can have cached, so that a summary would start from nothing."""
    return memory.past.partial or memory.prompt().tokens > memory.builder.window * 1.1


async def summarise(memory: Memory, send: Send) -> Summary:
    """Asks at the end of the chat's own prompt, so that the server reads only the request. Raises if none comes."""
    policy = load_policy(memory.store)
    budget = Budget.of(memory, policy)
    tail: list[WireMessage] = [{"role": "user", "content": policy.summary_prompt}]
    turns, prompt = list(memory.past.turns), memory.prompt(tail)
    excess = prompt.tokens + budget.summary - memory.builder.window
    while turns and excess > 0:
        excess -= memory.builder.size(turns.pop()) - 1
    if not turns or budget.summary < MIN_SUMMARY_TOKENS:
        raise PannierError("The context window has no room for a summary; raise the context size.")
    prompt = replace(memory, past=replace(memory.past, turns=turns)).prompt(tail)
    changes: dict[str, Any] = {"temperature": 0, "max_tokens": budget.summary, "think": False}
    answer = await send(prompt, changes)
    return Summary(_summary_text(answer), turns[0][0].id, turns[-1][1].id)


def _summary_text(answer: Chunk) -> str:
    # A small model at temperature 0 may repeat one line until it is cut off.
    text = "\n".join(dict.fromkeys(_THINKING.sub("", answer.text).strip().splitlines()))
    if answer.calls or is_call(text, [], answer.cut) or not re.search(r"\w", text):
        raise PannierError("The model wrote no summary; try again, or change the summary prompt.")
    # Half a line may end in half an id.
    return (text.rpartition("\n")[0] or text.rpartition(" ")[0] or text).strip() if answer.cut else text


async def apply(memory: Memory, chosen: Plan, summary: Summary | None, started: float) -> Memory:
    """Stores the plan as a fold, and returns the memory that follows from it."""
    previous = memory.past.fold
    through_id = (chosen.kept[0][0].parent_id if chosen.kept else memory.last_id) or 0
    fold = Fold(
        previous_id=previous.id,
        anchor_id=memory.last_id or 0,
        through_id=through_id if chosen.folded or memory.past.partial else previous.through_id,
        shrunk_id=chosen.shrunk_id,
        summary=summary.text if summary else previous.summary,
        tokens_before=memory.prompt().tokens,
    )
    # A long imported chat takes a moment, and other users' replies stream on this loop.
    await asyncio.to_thread(_fill, memory, fold, previous, summary, chosen.memory)
    fold.seconds = time.monotonic() - started
    return store_fold(memory, fold)


def _fill(memory: Memory, fold: Fold, previous: Fold, summary: Summary | None, tokens: int) -> None:
    store = memory.store
    branch = store.messages.branch(fold.anchor_id, after=previous.through_id)
    sql = "SELECT id FROM messages WHERE id > ? AND id < ? AND +chat_id = ?"
    nearby = {row[0] for row in store.db.rows(sql, previous.through_id, fold.anchor_id, memory.chat_id)}
    fold.elsewhere = previous.elsewhere | (nearby - {message.id for message in branch})
    folded = [message for message in branch if message.id <= fold.through_id]
    fold.count = previous.count + len(folded)
    fold.unsummarised = summary.misses(folded) if summary else len(folded)
    if memory.past.partial:
        unloaded = (one.text for one in folded if one.id < memory.past.turns[0][0].id)
        fold.tokens_before += memory.builder.counter.text("".join(unloaded))
    # A question that got no answer was never in a prompt.
    answered = [one for turn in zip(folded[::2], folded[1::2], strict=True) if not turn[1].is_blank for one in turn]
    fold.details = previous.details + find_details(answered)
    keep_details(memory, fold, tokens)


def keep_details(memory: Memory, fold: Fold, tokens: int) -> None:
    allowance = tokens - WRAPPING_TOKENS - memory.builder.counter.text(fold.summary)
    fold.details = choose_details(fold.details, fold.summary, memory.builder.counter, allowance)


def store_fold(memory: Memory, fold: Fold) -> Memory:
    after = memory.at(fold.anchor_id, fold)
    fold.tokens_after = after.prompt().tokens
    save_fold(memory.store, memory.chat_id, fold)
    return after


def describe(memory: Memory) -> str:
    """Returns what the latest fold did, in a sentence for the user."""
    fold = memory.past.fold
    added = fold.count - get_fold(memory.store, fold.previous_id).count
    if not added:
        return "Old tool results and notes were cut down to make room."
    if fold.unsummarised:
        which = "without a summary" if fold.unsummarised == added else f"{fold.unsummarised:,} of them unsummarised"
        return f"{added:,} earlier messages were folded, {which}; they can still be recalled."
    return f"{added:,} earlier messages were folded into a summary."
