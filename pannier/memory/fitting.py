"""Makes a turn's prompt fit the window."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from pannier.core.errors import PromptTooLong
from pannier.memory.compaction import Plan, Summary, apply, changes_anything, describe, overflows, plan
from pannier.memory.past import Memory, Past
from pannier.memory.policy import Budget, load_policy
from pannier.servers.base import WireMessage

# What a calling mode adds around a result, and the error of an estimate.
SLACK_TOKENS = 48
SLACK_SHARE = 0.05


def room(memory: Memory, tail: Sequence[WireMessage]) -> int:
    """Returns the tokens that a turn can add to `tail`, in notes or results, if older turns are compacted."""
    limit, budget = memory.builder.limit, Budget.of(memory, load_policy(memory.store))
    taken = _bare(memory).prompt(tail).tokens + min(budget.memory, budget.used)
    return max(limit - taken - SLACK_TOKENS - int(limit * SLACK_SHARE), 0)


async def make_room(
    memory: Memory,
    tail: Sequence[WireMessage],
    summarise: Callable[[Memory], Awaitable[Summary | None]],
    notice: Callable[[str], None],
) -> Memory:
    """Gives up as little as it must: old results, then old turns, then every turn, and last the summary."""
    limit = memory.builder.limit
    if memory.prompt(tail).tokens <= limit and not memory.past.partial:
        return memory
    _check_size(memory, tail)
    policy, need = load_policy(memory.store), memory.builder.counter.messages(tail)
    # Each compaction can bring pins into the fixed part, so one may not be enough.
    while memory.past.turns:
        budget, started = Budget.of(memory, policy), time.monotonic()
        chosen = plan(memory, policy, budget, need + SLACK_TOKENS)
        if not changes_anything(memory, chosen):
            chosen = Plan(memory.past.turns, [], chosen.shrunk_id, min(budget.memory, budget.free - need))
        summary = await summarise(memory) if chosen.compacted and not overflows(memory) else None
        memory = await apply(memory, chosen, summary, started)
        notice(describe(memory))
        if memory.prompt(tail).tokens <= limit:
            return memory
    _check_size(memory, tail)
    return _without_some_memory(memory, tail, notice)


def _bare(memory: Memory) -> Memory:
    """Returns what no compaction can take away: the pins."""
    past = memory.past
    compaction = past.compaction.model_copy(update={"summary": "", "details": []})
    skipped = past.skipped | {message.id for turn in past.turns for message in turn}
    return replace(memory, past=Past([], compaction, past.pins, skipped))


def _without_some_memory(memory: Memory, tail: Sequence[WireMessage], notice: Callable[[str], None]) -> Memory:
    """Leaves out the details, or the summary too, for this turn alone."""
    less = replace(
        memory, past=replace(memory.past, compaction=memory.past.compaction.model_copy(update={"details": []}))
    )
    left_out = "the details kept from earlier messages"
    if less.prompt(tail).tokens > memory.builder.limit:
        less, left_out = _bare(memory), "the summary of earlier messages"
    notice(f"This turn fills the context window, so the model answered without {left_out}.")
    return less


def _check_size(memory: Memory, tail: Sequence[WireMessage]) -> None:
    """Raises, before anything is compacted in vain, if the turn would not fit even in an empty chat."""
    builder, least = memory.builder, _bare(memory).prompt(tail)
    if least.tokens <= builder.limit:
        return
    has_results = any(message["role"] != "user" for message in tail[:-1])
    what = "This message with its tool results" if has_results else "This message"
    shorter = "ask for less" if has_results else "shorten it, attach it as a file"
    tokens, subject, remedy = max(
        (builder.counter.messages(tail), f"{what} takes", shorter),
        (least.sources["pins"], "The pins take", "unpin some on the Memory page"),
        (least.sources["tools"], "The tools take", "switch some off"),
        (least.sources["system"], "The system prompt takes", "shorten it"),
    )
    left = max(builder.limit - (least.tokens - tokens), 0)
    larger = "raise the context size" if builder.window < builder.largest_window else "use a model with a larger window"
    raise PromptTooLong(
        f"{subject} about {tokens:,} tokens, but the context window of {builder.window:,} has room for {left:,} "
        f"beside the rest of the prompt and the reply; {remedy}, or {larger}."
    )
