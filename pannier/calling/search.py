"""Guided mode's search for calls: have the model write them under a grammar, check them, and look again."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pannier.calling.grounding import Evidence, Source, Verdict, judge, shown
from pannier.calling.leaks import read_calls
from pannier.calling.listing import MAX_CALLS, call_grammar
from pannier.calling.mode import call_room, notice_once, without_repeats
from pannier.calling.proposal import Proposal, read_proposals
from pannier.calling.words import name_stems, purpose_stems, stems
from pannier.messages import Call, asked_text
from pannier.servers.base import Chunk, WireMessage
from pannier.tools.schema import required
from pannier.tools.tool import Tool
from pannier.tools.validate import find_tool

if TYPE_CHECKING:
    from pannier.chat.turn import Turn

SECOND_GUESSES = 2


class Search:
    """Lasts one turn."""

    def __init__(self, turn: Turn, tail: Callable[[], list[WireMessage]]) -> None:
        self._turn, self._tail = turn, tail
        self.tools = turn.dialogue.tools
        self.blocked: Verdict | None = None  # the call that the question is after, if it lacks an argument
        self.evidence = self._gather()

    def _gather(self) -> Evidence:
        turn, past = self._turn, self._turn.dialogue.past
        results = [call.result for call in turn.reply.calls if call.status == "ok"]
        read = [turn.dialogue.settings.system, past.pinned_text, past.summary_text]
        for question, reply in [*past.turns, (turn.question, turn.reply)]:
            read += [asked_text(question, reply), reply.text, *(call.result for call in reply.calls)]
        return Evidence(Source(turn.question.text), Source(*results), Source(*read))

    async def run(self, calls: list[Call]) -> None:
        await self._turn.call(calls)
        self.evidence = self._gather()
        if self.blocked and any(call.name == self.blocked.tool.name for call in calls):
            self.blocked = None

    @property
    def _reads(self) -> list[Tool]:
        """The only tools that Pannier steers towards. A write has to be the model's own first choice."""
        return [tool for tool in self.tools if not tool.writes or tool.read_only_hint]

    def has_clue(self) -> bool:
        question = self.evidence.question
        return bool(question.identifiers) or any(name_stems(tool) & question.stems for tool in self._reads)

    def unused_identifiers(self) -> set[str]:
        used = Source(*(shown for call in self._turn.reply.calls for shown in (str(call.arguments), call.result)))
        return {span for span in self.evidence.question.identifiers if not used.holds(span)}

    def next_tools(self) -> list[Tool]:
        """Returns the tools that the question names and that no call so far has stood in for."""
        called = [tool for tool in self.tools if any(call.name == tool.name for call in self._turn.reply.calls)]
        left = self.evidence.question.stems.difference(*map(purpose_stems, called))
        waiting = self.blocked.tool if self.blocked else None
        return [tool for tool in self._reads if tool not in called and (name_stems(tool) & left or tool is waiting)]

    async def first_calls(self, written: Sequence[Call] = (), *, is_required: bool = False) -> list[Call]:
        """Returns the turn's first calls. `written` are those that the model wrote unprompted."""
        verdicts = self._judged([Proposal(call) for call in written]) or await self._propose(self.tools)
        first, left = verdicts[:1], self._reads
        for guesses_left in range(SECOND_GUESSES, -1, -1):
            if calls := self._accept(verdicts):
                return calls
            left = [tool for tool in left if all(tool is not verdict.tool for verdict in verdicts[:1])]
            # With a code or a number in hand, some other tool may take it, and give what the first one lacks.
            named = [tool for tool in left if name_stems(tool) & self.evidence.question.stems]
            others = [tool for tool in left if required(tool.parameters)] if self.unused_identifiers() else []
            if not (guesses_left and verdicts and (named or others)):
                break
            verdicts = await self._propose(named or others)
        return [verdict.call for verdict in first] if is_required else []

    async def further_calls(self, written: Sequence[Call] = (), *, is_own_wish: bool = False) -> list[Call]:
        """Returns calls that take up something new: a value from a result, or a part of the question not yet met."""
        steered = self._reads if self.unused_identifiers() else self.next_tools()
        verdicts = self._judged([Proposal(call) for call in written])
        if not verdicts and (tools := self.tools if is_own_wish and not self.next_tools() else steered):
            verdicts = await self._propose(tools)
        return self._accept(verdicts)

    async def _propose(self, tools: Sequence[Tool]) -> list[Verdict]:
        def has_strayed(so_far: Chunk) -> bool:
            """A small model tends to go on through the list of tools, which would only cost time."""
            if "}" not in so_far.text[-8:]:
                return False
            verdicts = self._judged(read_proposals(so_far))
            return bool(verdicts) and not self._follows(verdicts[-1], verdicts[:-1]) and len(verdicts) > 1

        tail = self._tail()
        sampling = {"temperature": 0, "think": False, "logprobs": 1, "options": {"repeat_penalty": 1}}
        grammar, room = call_grammar(tools, MAX_CALLS), call_room(self._turn, tail)
        whole = await self._turn.request(tail, "call", until=has_strayed, format=grammar, max_tokens=room, **sampling)
        # Some servers drop the grammar when thinking is off, and the call then comes in any dress.
        return self._judged(read_proposals(whole) or [*map(Proposal, read_calls(whole.text, tools, "guided"))])

    def _judged(self, proposals: Sequence[Proposal]) -> list[Verdict]:
        tools = [find_tool(self.tools, proposal.call.name) for proposal in proposals]
        return [judge(one, tool, self.evidence) for one, tool in zip(proposals, tools, strict=True) if tool]

    def _accept(self, verdicts: Sequence[Verdict]) -> list[Call]:
        accepted: list[Verdict] = []
        for verdict in verdicts:
            if self._follows(verdict, accepted):
                accepted.append(verdict)
            else:
                self._drop(verdict, is_first=verdict is verdicts[0])
        return without_repeats(self._turn, [verdict.call for verdict in accepted])

    def _follows(self, verdict: Verdict, before: Sequence[Verdict]) -> bool:
        """Says whether a call is sound and, if it is not the turn's first, adds something."""
        earlier = [*self._turn.reply.calls, *(one.call for one in before if one.is_sound)]
        if not verdict.is_sound or not earlier:
            return verdict.is_sound
        used = Source(*(str(list(call.arguments.values())) for call in earlier))
        evidence, name = self.evidence, verdict.call.name
        fresh = [value for value in verdict.copied if not used.holds(value)]
        if any(evidence.question.holds(value) or evidence.results.holds(value) for value in fresh):
            return True
        same = [call for call in earlier if call.name == name]
        if same:
            is_mended = all(call.status == "error" for call in same) and not verdict.tool.writes
            is_parallel = bool(before and verdict.copied) and all(c.arguments != verdict.call.arguments for c in same)
            return is_mended or is_parallel
        told = set().union(*(stems(call.name) for call in earlier))
        is_named = bool(name_stems(verdict.tool) & evidence.question.stems - told)
        return is_named and (verdict.tool.writes or not required(verdict.tool.parameters))

    def _drop(self, verdict: Verdict, is_first: bool) -> None:
        call = verdict.call
        if verdict.invented:
            values = ", ".join(f"{name} {shown(call.arguments[name])}" for name in verdict.invented)
            reason = f"the model made up {values}"
            if is_first and verdict.is_meant and not self.blocked and not self._turn.reply.rounds:
                self.blocked = verdict
        else:
            reason = "the question does not call for it" if not verdict.is_meant else "it adds nothing new"
        notice_once(self._turn, f"A call to {call.name} was not run: {reason}.")
