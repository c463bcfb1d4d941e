"""Plans a compaction, gets its summary and stores it."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from pannier.core.errors import PannierError
from pannier.core.messages import Message
from pannier.core.text import shorten
from pannier.memory.details import choose_details, find_details
from pannier.memory.past import Memory, shrunk
from pannier.memory.policy import Budget, Policy, load_policy
from pannier.prompts.prompt import PastTurn, Prompt
from pannier.search.passages import SPEAKERS
from pannier.servers.base import Chunk, WireMessage
from pannier.store.compactions import Compaction
from pannier.tools.written import is_call

# Sends a prompt with changes to the fields of its Request.
Send = Callable[[Prompt, dict[str, Any]], Awaitable[Chunk]]

MIN_SUMMARY_TOKENS = 24
# The titles, the acknowledgement and the template's marks around the summary.
WRAPPING_TOKENS = 55
RECAP_CHARACTERS, SHORTEST_RECAP_LINE = 1500, 60
_THINKING = re.compile(r"<think>.*?(</think>|\Z)", re.S)


@dataclass(frozen=True)
class Plan:
    compacted: list[PastTurn]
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
    return 0 < policy.every <= 2 * sum(reply.id > past.compaction.anchor_id for _, reply in past.turns)


def plan(memory: Memory, policy: Policy, budget: Budget, need: int = 0, *, force: bool = False) -> Plan:
    """Chooses what leaves the prompt, so that `need` more tokens fit. Unless `force`, shrinking results may do."""
    past, space = memory.past, budget.free - need
    size = memory.builder.size

    turns = [shrunk(turn) for turn in past.turns]
    # The next question is most likely about the latest turn, so that stays whole if it can.
    memory_now = memory.prompt().sources["summary"]
    whole = bool(turns) and size(past.turns[-1]) + memory_now <= min(space, budget.trigger)
    shrunk_id = max([past.compaction.shrunk_id, *(reply.id for _, reply in turns[: -1 if whole else None])])
    if whole:
        turns[-1] = past.turns[-1]
    sizes = [size(turn) for turn in turns]
    if not (force or past.partial) and memory_now + sum(sizes) <= min(budget.landing, space):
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
    tail: list[WireMessage] = [{"role": "user", "content": _recap(memory, budget) + policy.summary_prompt}]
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


def _recap(memory: Memory, budget: Budget) -> str:
    """Repeats the chat in short if examples stand before it, which a small model would summarise in its place."""
    if not memory.builder.head.examples:
        return ""
    room, past = min(RECAP_CHARACTERS, budget.free // 2), memory.past
    messages = [message for turn in past.turns for message in turn]
    if len(messages) * SHORTEST_RECAP_LINE > room:
        messages = messages[::2][: room // SHORTEST_RECAP_LINE]  # the oldest questions, as those turns are to go
    lines = [f"{SPEAKERS[one.role]}: {shorten(one.text, room // len(messages))}" for one in messages]
    return "\n".join(["This is our conversation:\n", *filter(None, [past.compaction.summary]), *lines, "\n"])


def _summary_text(answer: Chunk) -> str:
    # A small model at temperature 0 may repeat one line until it is cut off.
    text = "\n".join(dict.fromkeys(_THINKING.sub("", answer.text).strip().splitlines()))
    if answer.calls or is_call(text) or not re.search(r"\w", text):
        raise PannierError("The model wrote no summary; try again, or change the summary prompt.")
    # Half a line may end in half an id.
    return (text.rpartition("\n")[0] or text.rpartition(" ")[0] or text).strip() if answer.cut else text


async def apply(memory: Memory, chosen: Plan, summary: Summary | None, started: float) -> Memory:
    """Stores the plan as a compaction, and returns the memory that follows from it."""
    previous = memory.past.compaction
    through_id = (chosen.kept[0][0].parent_id if chosen.kept else memory.last_id) or 0
    compaction = Compaction(
        previous_id=previous.id,
        anchor_id=memory.last_id or 0,
        through_id=through_id if chosen.compacted or memory.past.partial else previous.through_id,
        shrunk_id=chosen.shrunk_id,
        summary=summary.text if summary else previous.summary,
        tokens_before=memory.prompt().tokens,
    )
    # A long imported chat takes a moment, and other users' replies stream on this loop.
    await asyncio.to_thread(_fill, memory, compaction, previous, summary, chosen.memory)
    compaction.seconds = time.monotonic() - started
    return save(memory, compaction)


def _fill(memory: Memory, compaction: Compaction, previous: Compaction, summary: Summary | None, tokens: int) -> None:
    store = memory.store
    branch = store.messages.branch(compaction.anchor_id, after=previous.through_id)
    nearby = store.compactions.ids_between(memory.chat_id, previous.through_id, compaction.anchor_id)
    compaction.elsewhere = previous.elsewhere | (nearby - {message.id for message in branch})
    compacted = [message for message in branch if message.id <= compaction.through_id]
    compaction.count = previous.count + len(compacted)
    compaction.unsummarised = summary.misses(compacted) if summary else len(compacted)
    if memory.past.partial:
        unloaded = (one.text for one in compacted if one.id < memory.past.turns[0][0].id)
        compaction.tokens_before += memory.builder.counter.text("".join(unloaded))
    # A question that got no answer was never in a prompt.
    answered = [
        one for turn in zip(compacted[::2], compacted[1::2], strict=True) if not turn[1].is_blank for one in turn
    ]
    compaction.details = previous.details + find_details(answered)
    keep_details(memory, compaction, tokens)


def keep_details(memory: Memory, compaction: Compaction, tokens: int) -> None:
    allowance = tokens - WRAPPING_TOKENS - memory.builder.counter.text(compaction.summary)
    compaction.details = choose_details(compaction.details, compaction.summary, memory.builder.counter, allowance)


def save(memory: Memory, compaction: Compaction) -> Memory:
    after = memory.at(compaction.anchor_id, compaction)
    compaction.tokens_after = after.prompt().tokens
    memory.store.compactions.save(memory.chat_id, compaction)
    return after


def describe(memory: Memory) -> str:
    """Returns what the latest compaction did, in a sentence for the user."""
    compaction = memory.past.compaction
    added = compaction.count - memory.store.compactions.get(compaction.previous_id).count
    if not added:
        return "Old tool results and notes were cut down to make room."
    if compaction.unsummarised:
        which = (
            "without a summary"
            if compaction.unsummarised == added
            else f"{compaction.unsummarised:,} of them unsummarised"
        )
        return f"{added:,} earlier messages were compacted, {which}; they can still be recalled."
    return f"{added:,} earlier messages were compacted into a summary."
