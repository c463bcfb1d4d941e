"""Guided mode's search for calls: have the model write them under a grammar, check them, and look again."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pannier.calling import wording
from pannier.calling.evidence import Evidence, Source, leaves
from pannier.calling.grounding import CERTAIN, CODE, LIKELY, SURE, Verdict, can_take, judge, needs_address, shown
from pannier.calling.leaks import read_calls
from pannier.calling.listing import MAX_CALLS, call_grammar
from pannier.calling.mode import call_room, notice_once, with_hint, without_repeats
from pannier.calling.proposal import Proposal, read_proposals
from pannier.calling.words import name_stems, pieces, purpose_stems, relevance, speaks_of, stems
from pannier.messages import Call
from pannier.servers.base import Chunk, WireMessage
from pannier.tools.schema import required
from pannier.tools.tool import Tool
from pannier.tools.validate import find_tool

if TYPE_CHECKING:
    from pannier.chat.turn import Turn

MAX_AUDITIONS = 4
# A small model favours some names whatever is asked, so the name counts for little beside the fit of the values.
NAME_WEIGHT = 0.1


class Search:
    """Lasts one turn."""

    def __init__(self, turn: Turn, tail: Callable[[], list[WireMessage]]) -> None:
        self._turn, self._tail = turn, tail
        self.tools = turn.dialogue.tools
        self.evidence = Evidence.of(turn)
        self.blocked: Verdict | None = None  # the call that the question is after, if it lacks an argument

    async def run(self, calls: list[Call]) -> None:
        await self._turn.call(calls)
        self.evidence = Evidence.of(self._turn)

    def has_clue(self) -> bool:
        """Says whether anything but the model's own leaning speaks for a call."""
        turns, question = self._turn.dialogue.past.turns, self.evidence.question
        is_follow_up = bool(turns and turns[-1][1].calls)
        return is_follow_up or bool(question.identifiers) or any(map(self._is_named, self.tools))

    async def first_calls(self, written: Sequence[Call], *, is_required: bool, is_reluctant: bool) -> list[Call]:
        """Returns the turn's first calls. `written` are those that the model wrote unprompted."""
        verdicts = self._judged([*map(Proposal, written)]) or await self._propose(self._feasible())
        if not verdicts:
            return []
        first = verdicts[0]
        if first.is_worth_asking:
            self.blocked = first
        # With no rival to take its share, an unlikely name means that the model wants a tool which is not there.
        if is_reluctant or len(self.tools) == 1:
            first.is_doubted = first.chance < LIKELY
        elif not any(verdict.is_clear for verdict in verdicts):
            rivals = [tool for tool in self._steerable if self._is_named(tool) or tool in self._takers()]
            best = await self._audition([tool for tool in rivals if tool is not first.tool], first)
            if best and best is not first:
                self._drop(first, f"{best.tool.name} fits the question better")
                verdicts = [best]
                self.blocked = first if first.chance >= SURE else self.blocked
        if is_required and not any(verdict.is_sound for verdict in verdicts):
            self._turn.notice("A tool is required, so this call ran though the question gives no ground for it.")
            return [first.call]
        return self._accept(verdicts[:1] if first.is_doubted else verdicts)

    async def follow_leads(self) -> list[Call]:
        """Returns calls for a part of the question that is not yet met, or that mend a read which just failed."""
        failed = {call.name for call in self._turn.reply.rounds[-1].calls if call.status == "error"}
        tools = self._awaited() or [tool for tool in self.tools if tool.name in failed and not tool.writes]
        if tools and (calls := self._accept(await self._propose(tools))):
            return calls
        best = await self._audition(self._takers(), hint=wording.call_for(self._unused()))
        return self._accept([best]) if best else []

    async def further_calls(self, written: Sequence[Call]) -> list[Call]:
        """Returns the calls that the model itself goes on to, having read the results."""
        return self._accept(self._judged([*map(Proposal, written)]) or await self._propose(self.tools))

    @property
    def _steerable(self) -> list[Tool]:
        """The tools that Pannier may steer towards. One known to write has to be the model's own first choice."""
        return list(filter(_is_steerable, self.tools))

    def _is_named(self, tool: Tool) -> bool:
        return speaks_of(tool, self.evidence.question.stems)

    def _feasible(self) -> list[Tool]:
        """Leaves out the tools that need an email address when none was given, unless the question names them."""
        has_address = any("@" in span for span in self.evidence.everything.identifiers)
        feasible = [tool for tool in self.tools if has_address or self._is_named(tool) or not needs_address(tool)]
        return feasible or self.tools

    def _unused(self) -> list[str]:
        used = Source(*(f"{call.arguments} {call.result}" for call in self._turn.reply.calls if call.status == "ok"))
        return sorted(span for span in self.evidence.question.identifiers if not used.holds(span))

    def _takers(self) -> list[Tool]:
        """Returns the tools with a parameter that an unused code or number of the question would fit."""
        unused = self._unused()
        takers = [tool for tool in self._steerable if any(can_take(tool, span) for span in unused)]
        return (all("@" in span for span in unused) and list(filter(needs_address, takers))) or takers

    def _awaited(self) -> list[Tool]:
        """Returns the tools that the question names, or that lacked an argument, and that no call has stood in for."""
        called = [tool for tool in self.tools if any(call.name == tool.name for call in self._turn.reply.calls)]
        left = self.evidence.question.stems.difference(*map(purpose_stems, called))
        blocked = self.blocked.tool if self.blocked else None
        return [tool for tool in self._steerable if tool not in called and (speaks_of(tool, left) or tool is blocked)]

    async def _audition(self, tools: list[Tool], best: Verdict | None = None, hint: str = "") -> Verdict | None:
        """Has the model fill in each tool alone, and returns the sound call whose values came most readily."""
        best = best if best and best.is_sound else None
        scores = relevance(self._turn.question.text, tools)
        for tool in sorted(tools, key=lambda tool: -scores[tool.name])[:MAX_AUDITIONS]:
            for verdict in await self._propose([tool], hint, most=1):
                if verdict.copied and self._follows(verdict, []) and (not best or _merit(verdict) > _merit(best)):
                    best = verdict
            if best and best.fit >= 0.99 and best.tool is tool:
                break
        return best

    async def _propose(self, tools: Sequence[Tool], hint: str = "", most: int = MAX_CALLS) -> list[Verdict]:
        def has_strayed(so_far: Chunk) -> bool:
            """A small model tends to go on through the list of tools, which would only cost time."""
            verdicts = self._judged(read_proposals(so_far)) if "}" in so_far.text[-3:] else []
            is_later = len(verdicts) > 1 or bool(verdicts and self._turn.reply.calls)
            return is_later and not self._follows(verdicts[-1], verdicts[:-1])

        tail = with_hint(self._tail(), hint)
        # A penalty on repeats would work against copying a value.
        sampling = {"temperature": 0, "think": False, "logprobs": 1, "options": {"repeat_penalty": 1}}
        grammar, room = call_grammar(tools, most, self.evidence.question.stems), call_room(self._turn, tail)
        whole = await self._turn.request(tail, "call", None, has_strayed, format=grammar, max_tokens=room, **sampling)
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
                self._drop(verdict, "it adds nothing" if verdict.is_meant else "the question does not call for it")
        return without_repeats(self._turn, [verdict.call for verdict in accepted])

    def _follows(self, verdict: Verdict, before: Sequence[Verdict]) -> bool:
        """Says whether a call is sound and, if it is not the turn's first, adds something."""
        earlier = [*self._turn.reply.calls, *(one.call for one in before if one.is_sound)]
        if not verdict.is_sound or not earlier:
            return verdict.is_sound
        evidence, used = self.evidence, [pieces(leaf) for call in earlier for leaf in leaves(call.arguments)]
        fresh = [leaf for leaf in leaves(verdict.copied) if pieces(leaf) not in used]
        is_asked, is_found = any(map(evidence.question.holds, fresh)), any(map(evidence.results.holds, fresh))
        if same := [call for call in earlier if call.name == verdict.call.name]:
            is_mended = all(call.status == "error" for call in same) and not verdict.tool.writes
            is_parallel = bool(before and verdict.copied) and all(c.arguments != verdict.call.arguments for c in same)
            return is_asked or is_found or is_mended or is_parallel
        is_awaited = verdict.tool in self._awaited()
        if is_asked or is_found:
            has_code = is_asked and verdict.value_points == CODE
            return verdict.fit >= 0.5 and (is_awaited or has_code or verdict.chance >= SURE)
        is_named = bool(name_stems(verdict.tool) & evidence.question.stems - stems(" ".join(c.name for c in earlier)))
        return is_named and verdict.chance >= CERTAIN and (verdict.tool.writes or not required(verdict.tool.parameters))

    def _drop(self, verdict: Verdict, reason: str) -> None:
        call = verdict.call
        if made_up := ", ".join(f"{name} {shown(call.arguments[name])}" for name in verdict.invented):
            reason = f"the model made up {made_up}"
        notice_once(self._turn, f"A call to {call.name} was not run: {reason}.")


def _is_steerable(tool: Tool) -> bool:
    # Most MCP servers do not say whether a tool writes. Such a tool counts only while the user is asked first.
    is_unknown = tool.from_mcp and tool.read_only_hint is None
    return not tool.writes or bool(tool.read_only_hint) or (is_unknown and tool.needs_approval)


def _merit(verdict: Verdict) -> float:
    """Fits crowd near 1, so it is the doubt that is compared."""
    return NAME_WEIGHT * math.log(max(verdict.chance, 1e-4)) - math.log(1.005 - verdict.fit)
