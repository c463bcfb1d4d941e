"""Has the model write calls, also where it would not by itself, and reads them with their probabilities."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pannier.calling import probabilities, wording
from pannier.calling.evidence import Evidence, Text, leaves
from pannier.calling.grounding import (
    SURE,
    Candidate,
    at_hand,
    ground,
    is_steerable,
    may_write,
    names_for_codes,
    wrong_ids,
)
from pannier.calling.languages import joins_things
from pannier.calling.mode import with_hint
from pannier.calling.model import ALTERNATIVES, COPYING, Model
from pannier.core.messages import Call
from pannier.prompts.grammar import MAX_CALLS, calls_grammar
from pannier.servers.base import Chunk, Json, WireMessage
from pannier.tools.schema import properties, required
from pannier.tools.tool import Tool
from pannier.tools.validate import find_tool
from pannier.tools.written import read_written

SECOND_CHOICE = math.log(0.05)
_FIRST_NAME = re.compile(r'(?:"name"\s*:\s*"|^\[(?!\s*\{)\s*)([\w.-]*)')
_NEXT_NAME = re.compile(r"[\[,\s]*([\w.-]*)(.?)", re.S)


@dataclass
class Proposer:
    model: Model
    tail: list[WireMessage]
    tools: Sequence[Tool]
    evidence: Evidence
    names: dict[str, float] = field(default_factory=dict)  # each tool's log-probability as the model's free choice
    wish: str = ""  # the name that it wrote, which may be no tool's

    async def first(self, tool: Tool | None, allowed: Sequence[Tool] = ()) -> Candidate | None:
        """Returns a call to `tool`, or else to the model's own choice if that is among `allowed`."""
        start = _start_of(tool) if tool else wording.CALL_OPENING
        allowed = [tool] if tool else allowed
        answer = await self._send(start, tool, allowed)
        if not tool and (found := _FIRST_NAME.search(answer.text)):
            self.wish = found[1]
            named = self.tools if answer.logprobs else []
            self.names = {one.name: probabilities.logprob_of(answer, found.start(1), one.name) for one in named}
        calls = self.read(answer)
        if calls and calls[0].tool not in allowed:
            return None
        if calls and self.model.can_prefill(self.tail):
            if quoted := _quoted_start(calls[0], answer):
                answer = await self._send(quoted, calls[0].tool, self.tools)
                calls = self.read(answer) or calls
            calls = await self._without_blank(calls[0], answer) or await self._from_hand(calls[0], answer) or calls
        if calls:
            calls[0].others = calls[1:]
        return next(iter(calls), None)

    async def _from_hand(self, candidate: Candidate, answer: Chunk) -> list[Candidate]:
        """A model that lacks a value may have passed over one in the question. The likeliest is written for it."""
        name = next(iter(candidate.lacking), "")
        key = re.search(rf'\b{re.escape(name)}=\[?"?', answer.text)
        hand = at_hand(name, candidate, self.tools, self.evidence) if name and key else []
        if not (key and hand):
            return []
        value = max(hand, key=lambda one: probabilities.logprob_of(answer, key.end(), one))
        calls = self.read(await self._send(answer.text[: key.end()] + value, candidate.tool, self.tools))
        if calls:
            # A model that is sure of the tool copies the lesson's blank out of habit, not out of doubt.
            is_habit = self.names.get(candidate.tool.name, 0) >= SURE
            doubt = SURE if is_habit else probabilities.logprob_of(answer, key.end(), value)
            calls[0].logprob = min(calls[0].logprob, doubt)
        return calls

    async def _without_blank(self, candidate: Candidate, answer: Chunk) -> list[Candidate]:
        """A model may copy the lesson's blank though it has the value. Its second choice counts if that has ground."""
        tool, question = candidate.tool, self.evidence.question
        # An optional value, blank or left out as unsure, gets a second look only if the call then ignores a name.
        is_bare = bool(question.names) and not (candidate.call.arguments or candidate.lacking)
        blank = re.search(rf'(\w+)="?({"." if is_bare else re.escape(wording.BLANK)})', answer.text)
        if not blank or not (is_bare or blank[1] in candidate.lacking):
            return []
        schema = properties(tool.told_parameters).get(blank[1], {})
        is_choice = schema.get("type") == "boolean" or "enum" in schema
        start, logprob = probabilities.instead_of(answer, blank.start(2), blank[2])
        if logprob < SECOND_CHOICE or (may_write(tool) and not is_choice):
            return []
        calls = self.read(await self._send(start, tool, self.tools))
        value = calls[0].call.arguments.get(blank[1]) if calls and not calls[0].lacking else None
        is_named = any(name in str(value) for name in question.names)
        return calls if isinstance(value, bool) or is_named or self.evidence.everything.holds(value) else []

    async def with_others(self, first: Candidate) -> list[Call]:
        """Returns a call with those that go beside it. A small model closes its list after one, so it is reopened."""
        calls, waiting = [first], list(first.others)
        while len(calls) < MAX_CALLS:
            is_own = bool(waiting)
            if not waiting and self._may_want_more(calls):
                start = wording.calls_text([one.call for one in calls])[:-1] + ","
                waiting = self.read(await self._send(start, None, self.tools))[len(calls) :]
            if not waiting or not self._adds(waiting[0], calls, is_own):
                break
            calls.append(waiting.pop(0))
        return [one.call for one in calls]

    def _may_want_more(self, calls: list[Candidate]) -> bool:
        used = Text(*(leaf for one in calls for leaf in leaves(one.call.arguments)))
        has_spare = not all(map(used.holds, self.evidence.unused))
        return (has_spare or joins_things(self.evidence.question.text)) and self.model.can_prefill(self.tail)

    def _adds(self, candidate: Candidate, before: list[Candidate], is_own: bool) -> bool:
        """A further call needs something of its own: a value from the question, or one that the model is sure of."""
        calls = [one.call for one in before if one.tool is candidate.tool]
        if candidate.lacking or any(call.arguments == candidate.call.arguments for call in calls):
            return False
        used = Text(*(leaf for one in before for leaf in leaves(one.call.arguments)))
        has_own_value = any(self.evidence.question.holds(leaf) and not used.holds(leaf) for leaf in candidate.copied)
        is_sure = candidate.logprob >= SURE and (bool(calls) or candidate.name_logprob >= SURE)
        if has_own_value:
            return bool(calls) or is_sure
        # Otherwise: the model's own idea, a value worked out as JPY is for "yen", or the rest of "A and B in X and Y".
        is_meant = (
            is_own or (len(calls) == 1 and not candidate.copied) or (len(calls) > 1 and len(candidate.copied) > 1)
        )
        return is_sure and is_meant and is_steerable(candidate.tool)

    async def _send(self, start: str, tool: Tool | None, allowed: Sequence[Tool]) -> Chunk:
        """Returns a list of calls as text. Where a reply cannot be given its start, a grammar makes it a call."""
        tail, model = self.tail, self.model
        changes: Json = {"temperature": 0, "logprobs": ALTERNATIVES, "options": COPYING}
        changes["max_tokens"] = model.call_room(tail)
        if not model.can_prefill(tail):
            changes |= {"format": calls_grammar([tool] if tool else self.tools), "think": False}
            return await model.send(with_hint(tail, wording.AS_JSON), "call", None, None, **changes)
        done = len(read_written(start))

        def is_done(so_far: Chunk) -> bool:
            """Ends at the list's end, at a name that is not allowed, or at a call that leads nowhere."""
            text = start + so_far.text
            written = read_written(text)
            name, after = _NEXT_NAME.match(text, written[-1].end if written else 0).groups()  # type: ignore[union-attr]
            if after and not (after == "(" and find_tool(self.tools if written else allowed, name)):
                return True
            calls = self.read(Chunk(text)) if len(written) > done and not name else []
            return bool(calls) and bool(calls[-1].lacking or any(_is_same(calls[-1], one) for one in calls[:-1]))

        answer = await model.send(tail, "call", None, is_done, prefill=start, **changes)
        given = [{"token": start, "logprob": 0}] if answer.logprobs else []
        return Chunk(start + answer.text, logprobs=given + answer.logprobs)

    def read(self, answer: Chunk) -> list[Candidate]:
        candidates, place = [], 0
        for written in read_written(answer.text, self.tools):
            start = max(answer.text.find(written.name, place), place)
            place = start + len(written.name)
            if tool := find_tool(self.tools, written.name):
                given = [(name, value) for name, value in written.arguments.items() if value is not ...]
                logprobs = {name: probabilities.value_logprob(answer, place, name, value) for name, value in given}
                call = Call(name=tool.name, arguments=written.arguments, origin="guided")
                candidates.append(ground(call, tool, logprobs, self.evidence))
                candidates[-1].lacking += wrong_ids(candidates[-1], self.tools, self.evidence)
                candidates[-1].lacking += names_for_codes(candidates[-1], self.tools)
                candidates[-1].name_logprob = probabilities.logprob_of(answer, start, written.name)
            place = max(place, written.end)
        return candidates


def _start_of(tool: Tool) -> str:
    """Reading is quicker than writing, and a parameter's name that is given cannot be got wrong."""
    first = required(tool.told_parameters)[:1]
    return f"{wording.CALL_OPENING} {tool.name}" + "".join(f"({name}" for name in first)


def _quoted_start(candidate: Candidate, answer: Chunk) -> str:
    """A model may write a text, such as a formula, without its quotes. Returns a start that opens them."""
    tool = candidate.tool
    name = next(iter(required(tool.told_parameters)), "")
    is_text = properties(tool.told_parameters).get(name, {}).get("type") == "string"
    is_quoted = re.search(rf"""{re.escape(name)}=["'{wording.BLANK}]""", answer.text)
    return f'{_start_of(tool)}="' if is_text and name in candidate.lacking and not is_quoted else ""


def _is_same(one: Candidate, other: Candidate) -> bool:
    return one.tool is other.tool and one.call.arguments == other.call.arguments
