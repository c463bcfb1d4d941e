"""When memory acts: before a turn, before each request, and while the user reads."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pannier.chat.prompt import Prompt, build_prompt
from pannier.core.errors import PannierError, PromptTooLong
from pannier.memory import compaction
from pannier.memory.compaction import Plan, Summary
from pannier.memory.past import Past
from pannier.memory.policy import Budget, Policy, load_policy, prompt_limit
from pannier.memory.recall import recall
from pannier.servers.base import WireMessage

if TYPE_CHECKING:
    from pannier.chat.dialogue import Dialogue
    from pannier.chat.turn import Turn

logger = logging.getLogger(__name__)

# A server cannot be stopped while it reads, so a message that follows at once should find it free.
PAUSE_SECONDS = 1.0
# What a calling mode adds around a result, and the error of an estimate.
SLACK_TOKENS = 48
SLACK_SHARE = 0.05


async def prepare(turn: Turn) -> None:
    """Adds to the reply's notes the folded turns that bear on the question."""
    # Folding comes first, so that what it takes out can be recalled for this very question.
    await _make_room(turn, _so_far(turn))
    turn.reply.notes += recall(turn.dialogue, turn.question.text, room(turn))


async def fit(turn: Turn, tail: Sequence[WireMessage]) -> Prompt:
    """Returns a prompt that leaves room for the reply."""
    return (await _make_room(turn, tail)).crediting(turn.reply.notes, turn.dialogue.counter)


async def refit(turn: Turn, tail: Sequence[WireMessage], refusal: PromptTooLong) -> Prompt:
    """Returns a smaller prompt after one was refused, or raises if there is none."""
    dialogue = turn.dialogue
    refused = dialogue.prompt(tail)
    dialogue.counter.raise_by(max(dialogue.window / refused.tokens, 1) * 1.1)
    turn.notice("The server counted more tokens than estimated, so the prompt was made smaller and sent again.")
    prompt = await fit(turn, tail)
    if prompt.messages == refused.messages:
        raise refusal
    return prompt


def room(turn: Turn) -> int:
    """Returns the tokens that this turn can still add, in notes or results, if older turns are folded."""
    dialogue, past = turn.dialogue, turn.dialogue.past
    limit = prompt_limit(dialogue)
    budget = Budget.of(dialogue, load_policy(dialogue.user.store))
    least = build_prompt(dialogue, _so_far(turn), _bare(past)).tokens
    memory = min(budget.memory, budget.used)
    return max(limit - least - memory - SLACK_TOKENS - int(limit * SLACK_SHARE), 0)


async def while_idle(dialogue: Dialogue) -> None:
    """Compacts if that is due, and brings `dialogue.past` up to date. A new message cancels this."""
    policy = load_policy(dialogue.user.store)
    budget = Budget.of(dialogue, policy)
    if dialogue.model.remote_host or not compaction.is_due(dialogue, policy, budget):
        return
    chosen = compaction.plan(dialogue, policy, budget, fold=compaction.is_due_by_count(dialogue, policy))
    if dialogue.past.partial or not compaction.changes_anything(dialogue, chosen):
        return
    await asyncio.sleep(PAUSE_SECONDS)
    started = time.monotonic()
    try:
        summary = await compaction.summarise(dialogue, policy, budget) if chosen.folded else None
    except PannierError as error:
        # Nothing has changed. The next idle moment tries again, and a turn that cannot wait folds without one.
        logger.debug("No summary: %s", error)
        return
    await compaction.apply(dialogue, chosen, summary, started)


def _so_far(turn: Turn) -> list[WireMessage]:
    return turn.dialogue.mode.replay(turn.question, turn.reply)


def _bare(past: Past) -> Past:
    """Returns what no compaction can take away: the pins."""
    fold = past.fold.model_copy(update={"summary": "", "details": []})
    return Past([], fold, past.pins, past.skipped | {message.id for turn in past.turns for message in turn})


async def _make_room(turn: Turn, tail: Sequence[WireMessage]) -> Prompt:
    """Gives up as little as it must: old results, then old turns, then every turn, and last the summary."""
    dialogue, limit = turn.dialogue, prompt_limit(turn.dialogue)
    prompt = dialogue.prompt(tail)
    if prompt.tokens <= limit and not dialogue.past.partial:
        return prompt
    _check_size(turn, tail)
    policy, need = load_policy(dialogue.user.store), dialogue.counter.messages(tail)
    # Each fold can bring pins into the fixed part, so one may not be enough.
    while dialogue.past.turns:
        budget, started = Budget.of(dialogue, policy), time.monotonic()
        chosen = compaction.plan(dialogue, policy, budget, need + SLACK_TOKENS)
        if not compaction.changes_anything(dialogue, chosen):
            chosen = Plan(dialogue.past.turns, [], chosen.shrunk_id, min(budget.memory, budget.free - need))
        summary = await _summary_if_quick(turn, policy, budget) if chosen.folded else None
        turn.notice(compaction.describe(dialogue, await compaction.apply(dialogue, chosen, summary, started)))
        if (prompt := dialogue.prompt(tail)).tokens <= limit:
            return prompt
    _check_size(turn, tail)
    return _without_some_memory(turn, tail)


async def _summary_if_quick(turn: Turn, policy: Policy, budget: Budget) -> Summary | None:
    dialogue = turn.dialogue
    if compaction.overflows(dialogue) or not compaction.may_summarise(dialogue):
        return None
    turn.working("Summarising earlier messages to make room")
    try:
        return await compaction.summarise(
            dialogue, policy, budget, lambda prompt, changes: turn.send(prompt, "summary", **changes)
        )
    except PannierError as error:
        turn.notice(f"The summary failed. {error}")
        return None
    finally:
        turn.working("")


def _without_some_memory(turn: Turn, tail: Sequence[WireMessage]) -> Prompt:
    """Leaves out the details, or the summary too, for this turn alone."""
    dialogue, past = turn.dialogue, turn.dialogue.past
    dialogue.past = replace(past, fold=past.fold.model_copy(update={"details": []}))
    left_out = "the details kept from earlier messages"
    if dialogue.prompt(tail).tokens > prompt_limit(dialogue):
        dialogue.past, left_out = _bare(past), "the summary of earlier messages"
    turn.notice(f"This turn fills the context window, so the model answered without {left_out}.")
    return dialogue.prompt(tail)


def _check_size(turn: Turn, tail: Sequence[WireMessage]) -> None:
    """Raises, before anything is folded in vain, if the turn would not fit even in an empty chat."""
    dialogue = turn.dialogue
    least = build_prompt(dialogue, tail, _bare(dialogue.past))
    if least.tokens <= prompt_limit(dialogue):
        return
    own = dialogue.counter.messages(tail)
    what = "This message with its tool results" if turn.reply.rounds else "This message"
    tokens, subject, remedy = max(
        (own, f"{what} takes", "ask for less" if turn.reply.rounds else "shorten it, attach it as a file"),
        (least.sources["pins"], "The pins take", "unpin some on the Memory page"),
        (least.sources["tools"], "The tools take", "switch some off"),
        (least.sources["system"], "The system prompt takes", "shorten it"),
    )
    left = max(prompt_limit(dialogue) - (least.tokens - tokens), 0)
    larger = "raise the context size" if dialogue.window < dialogue.model.window else "use a model with a larger window"
    raise PromptTooLong(
        f"{subject} about {tokens:,} tokens, but the context window of {dialogue.window:,} has room for {left:,} "
        f"beside the rest of the prompt and the reply; {remedy}, or {larger}."
    )
