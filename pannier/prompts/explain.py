"""Where a turn's time went, and why."""

import json
import os
import statistics
from dataclasses import dataclass
from itertools import dropwhile, pairwise

from pannier.core.messages import Message
from pannier.core.requests import Sent
from pannier.core.text import counted, duration
from pannier.store.requests import Requests

NOTICEABLE_SECONDS = 1
EARLIER_REQUESTS = 6  # enough to learn how fast this chat's model reads


@dataclass(frozen=True)
class Step:
    """One request, set against the one before it."""

    sent: Sent
    tokens: int
    shared_tokens: int  # an estimate
    shared_messages: int
    change: str = ""  # why it does not simply extend the one before
    is_first: bool = False

    @property
    def new_tokens(self) -> int:
        return max(1, self.tokens - self.shared_tokens)

    @property
    def read_seconds(self) -> float:
        return self.sent.ending.read_seconds if self.sent.ending else 0


@dataclass(frozen=True)
class Account:
    steps: list[Step]
    in_turn: int  # how many of them; the rest came after it
    times: dict[str, float]
    reasons: list[str]


def account_for(requests: Requests, reply: Message) -> Account:
    before = requests.before(reply.chat_id, reply.id, EARLIER_REQUESTS)
    line: list[Sent | None] = [None, *before, *requests.of(reply.id)]
    every = [step_of(sent, previous) for previous, sent in pairwise(line) if sent]
    steps = every[len(before) :]
    # A summary that was written while the chat was idle is stored with the reply before it.
    in_turn = list(dropwhile(lambda step: step.sent.purpose == "summary", reversed(steps)))[::-1]
    times = _times(reply, in_turn)
    rates = [
        one.read_seconds / one.new_tokens for one in every if one.read_seconds and not (one.change or one.is_first)
    ]
    rate = statistics.median(rates) if rates else 0
    causes = [*((step.read_seconds, _why_read(step, rate)) for step in in_turn), *_other_causes(reply, in_turn, times)]
    slow = [(seconds, cause) for seconds, cause in sorted(causes, reverse=True) if seconds >= NOTICEABLE_SECONDS]
    return Account(steps, len(in_turn), times, [f"{cause} ({duration(seconds)})." for seconds, cause in slow])


def _tokens(sent: Sent) -> int:
    return (sent.ending and sent.ending.prompt_tokens) or sum(sent.sources.values())


def _flat(sent: Sent) -> str:
    """Returns the prompt's parts in the order in which most models read them."""
    messages = sent.body["messages"]
    return json.dumps([messages[:1], sent.body.get("tools"), messages[1:]], ensure_ascii=False)


def step_of(sent: Sent, previous: Sent | None) -> Step:
    tokens = _tokens(sent)
    if previous is None:
        return Step(sent, tokens, 0, 0, is_first=True)
    if sent.model != previous.model:
        return Step(sent, tokens, 0, 0, "The model changed")
    if sent.context != previous.context:
        return Step(sent, tokens, 0, 0, "The context size changed")
    now, then = sent.body["messages"], previous.body["messages"]
    same = next(
        (i for i, pair in enumerate(zip(now, then, strict=False)) if pair[0] != pair[1]), min(len(now), len(then))
    )
    same_tools = sent.body.get("tools") == previous.body.get("tools")
    if same_tools and same == len(then):
        return Step(sent, tokens, min(tokens, _tokens(previous)), same)
    flat = _flat(sent)
    shared = tokens * len(os.path.commonprefix([flat, _flat(previous)])) // len(flat)  # noqa: RUF071  (not paths)
    return Step(sent, tokens, shared, same if same_tools else 0, _change(sent, previous, same, same_tools))


def _change(sent: Sent, previous: Sent, same: int, same_tools: bool) -> str:
    def changed(source: str) -> bool:
        return sent.sources.get(source, 0) != previous.sources.get(source, 0)

    first_roles = [one.body["messages"][0]["role"] for one in (sent, previous)]
    if not same_tools:
        return "The tools changed"
    if sent.sources.get("summary") and not previous.sources.get("summary"):
        return "Older turns were compacted into a summary"
    if same == 0 and "system" in first_roles:
        # Guided calling lists the tools in the system message.
        return "The tools changed" if changed("tools") and not changed("system") else "The system prompt changed"
    if changed("summary") or changed("pins"):
        return "The summary or the pinned messages changed"
    return f"The prompt differs from the last one from message {same + 1} on"


def _times(reply: Message, steps: list[Step]) -> dict[str, float]:
    endings = [step.sent.ending for step in steps if step.sent.ending]
    times = {
        "load": sum(ending.load_seconds for ending in endings),
        "read": sum(ending.read_seconds for ending in endings),
        "write": sum(ending.write_seconds for ending in endings),
    }
    finished = sum(step.sent.seconds for step in steps if step.sent.ending)
    times |= {
        "untimed": max(0, finished - sum(times.values())),
        "ended early": sum(step.sent.seconds for step in steps if not step.sent.ending),
        "tools": sum(call.seconds for call in reply.calls),
    }
    return times | {"waiting": max(0, (reply.usage.seconds if reply.usage else 0) - sum(times.values()))}


def _why_read(step: Step, seconds_per_token: float) -> str:
    """Reading ahead leaves no record, nor do other programs, so the server's times must bear an explanation out."""
    ending, new = step.sent.ending, counted(step.new_tokens, "token")
    if step.is_first:
        return f"This was the chat's first request, so up to {new} had to be read"
    if step.change and step.read_seconds < step.new_tokens * seconds_per_token / 2:
        return f"{step.change}, but most of the new prompt had been read ahead; the rest was read now"
    if step.change:
        return f"{step.change}, so about {new} were read again"
    # A model reads a token faster than it writes one. Any slower, and it read more than the new part.
    writing = ending.write_seconds / ending.reply_tokens if ending and ending.reply_tokens else 0
    if writing and step.read_seconds > 2 * step.new_tokens * writing:
        return (
            f"Only about {new} were new, yet reading was slow: most likely another chat or a reload had emptied "
            f"the server's cache, and all {step.tokens:,} were read again"
        )
    return f"The model read about {counted(step.new_tokens, 'new token')}"


def _other_causes(reply: Message, steps: list[Step], times: dict[str, float]) -> list[tuple[float, str]]:
    written = counted(sum(step.sent.ending.reply_tokens for step in steps if step.sent.ending), "token")
    thinking = ", thinking included" if any(step.sent.thinking for step in steps) else ""
    early = counted(sum(not step.sent.ending for step in steps), "request")
    return [
        (times["load"], "The model had to be loaded into memory"),
        (times["write"], f"The model wrote {written}{thinking}"),
        *((call.seconds, f"The tool {call.name} ran") for call in reply.calls),
        (times["ended early"], f"The model read and began to answer {early} that did not run to the end"),
        (times["untimed"], "The server spent time that it does not account for, as when it is busy with other work"),
        (times["waiting"], "The turn waited between requests, for the queue, an approval or an attachment"),
    ]
