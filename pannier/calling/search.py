"""Guided mode's search for calls: have the model write them under a grammar, weigh them, and look again."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pannier.calling.contest import Contest
from pannier.calling.evidence import Evidence
from pannier.calling.grounding import SURE, Verdict, judge, shown
from pannier.calling.leads import Leads
from pannier.calling.leaks import read_calls
from pannier.calling.listing import call_grammar
from pannier.calling.merit import Scale
from pannier.calling.mode import COPYING, call_room, notice_once, with_hint, without_repeats
from pannier.calling.proposal import UNKNOWN_CHANCE, Proposal, first_name, name_chances, read_proposals
from pannier.calling.words import purpose_stems, speaks_of
from pannier.core.messages import Call
from pannier.servers.base import Chunk, WireMessage
from pannier.tools.tool import Tool
from pannier.tools.validate import find_tool

if TYPE_CHECKING:
    from pannier.chat.turn import Turn

ALTERNATIVES = 20  # the most that servers report
# A trial costs half a second or more, and a missed call an invented answer.
WITH_WORD, WITHOUT_CLUE = -6.0, -4.0
MAX_LEADS = 3
FAR_FETCHED = 0.001  # the chance of a name under which a lead is given up


class Search:
    """Lasts one turn."""

    def __init__(self, turn: Turn, tail: Callable[[], list[WireMessage]]) -> None:
        self._turn, self._tail = turn, tail
        self._chances: dict[str, float] = {}  # of the tools' names as the turn's first call
        self.blocked: Verdict | None = None  # the call that the question is after, if it lacks an argument
        self.offer(turn.dialogue.tools)

    def offer(self, tools: list[Tool]) -> None:
        self._tools, self._evidence = tools, Evidence.of(self._turn)
        self._scale = Scale(tools, self._evidence)
        self._leads = Leads(tools, self._turn.reply.calls, self._evidence, self._scale, self._chances)

    async def run(self, calls: list[Call]) -> None:
        await self._turn.call(calls)
        self.offer(self._tools)

    def least_odds(self) -> float:
        """Returns the log-odds of a call from which one is tried: the more else speaks for it, the lower."""
        turns, question = self._turn.dialogue.past.turns, self._evidence.question
        is_follow_up = bool(turns and turns[-1][1].calls)
        named = [tool for tool in self._tools if speaks_of(tool, question.stems)]
        is_about_tool = any(2 * len(purpose_stems(tool) & question.stems) >= len(question.stems) for tool in named)
        is_hidden = bool(named and self._turn.dialogue.settings.template)  # it may dictate the reply's first word
        if is_follow_up or is_about_tool or is_hidden or question.identifiers:
            return -math.inf
        return WITH_WORD if named else WITHOUT_CLUE

    async def first_calls(self, written: Sequence[Call], leaning: float, *, is_required: bool) -> list[Call]:
        """Returns the turn's first calls. `written` are those that the model wrote unprompted."""
        contest = Contest(self._tools, self._scale, math.inf if is_required else leaning, self._propose)
        own = self._judged([*map(Proposal, written)]) or await contest.open()
        verdicts = await contest.outdo(own)
        self._chances = contest.known_chances()
        if not verdicts:
            return []
        best = verdicts[0]
        is_needed = self._scale.is_needed(best, leaning)
        if is_required and (best.lacking or not is_needed):
            self._turn.notice("A tool is required, so this call ran though the question gives no ground for it.")
            return [best.call]
        if own and own[0] is not best and own[0].chance >= 0.5:
            self._drop(own[0], f"{best.tool.name} fits the question better")
        if not is_needed:
            if leaning >= 0 or best.chance >= 0.5:
                self._drop(best, "the question does not call for it")
            return []
        self.blocked = best if best.lacking else None
        return self._accept(verdicts)

    async def follow_leads(self) -> list[Call]:
        """Returns calls for a part of the question that is not yet met, or that mend a read which just failed."""
        found: list[Verdict] = []
        likeliest = sorted(self._leads.tools(), key=lambda tool: -self._scale.best_case(tool, self._chance(tool)))
        for tool in likeliest[:MAX_LEADS]:
            verdicts = await self._propose([tool], _is_far_fetched, self._leads.hint(tool))
            if not verdicts:
                continue
            # By now the model leans to repeat itself, so its first opinion of the tool is the one that counts.
            verdict = replace(verdicts[0], chance=self._chance(tool))
            if self._leads.adds(verdict, []):
                found.append(verdict)
                if verdict.fit >= SURE:
                    break
        return self._accept([max(found, key=self._scale.merit)]) if found else []

    def _chance(self, tool: Tool) -> float:
        return self._chances.get(tool.name, UNKNOWN_CHANCE)

    async def further_calls(self, written: Sequence[Call]) -> list[Call]:
        """Returns the calls that the model itself goes on to, having read the results."""
        return self._accept(self._judged([*map(Proposal, written)]) or await self._propose(self._tools))

    async def _propose(
        self, tools: Sequence[Tool], until: Callable[[Chunk], bool] = lambda _: False, hint: str = ""
    ) -> list[Verdict]:
        def is_enough(so_far: Chunk) -> bool:
            """A small model tends to go on through the list of tools, which would only cost time."""
            if until(so_far):
                return True
            verdicts = self._judged(read_proposals(so_far)) if "}" in so_far.text[-3:] else []
            return bool(verdicts) and not self._leads.adds(verdicts[-1], verdicts[:-1])

        tail = with_hint(self._tail(), hint)
        sampling = {"temperature": 0, "think": False, "logprobs": ALTERNATIVES, "options": COPYING}
        grammar, room = call_grammar(tools, self._evidence.question), call_room(self._turn, tail)
        whole = await self._turn.request(tail, "call", None, is_enough, format=grammar, max_tokens=room, **sampling)
        # Some servers drop the grammar when thinking is off, and the call then comes in any dress.
        return self._judged(read_proposals(whole) or [*map(Proposal, read_calls(whole.text, tools, "guided"))])

    def _judged(self, proposals: Sequence[Proposal]) -> list[Verdict]:
        tools = [find_tool(self._tools, proposal.call.name) for proposal in proposals]
        return [judge(one, tool, self._evidence) for one, tool in zip(proposals, tools, strict=True) if tool]

    def _accept(self, verdicts: Sequence[Verdict]) -> list[Call]:
        accepted: list[Verdict] = []
        for verdict in verdicts:
            if self._leads.adds(verdict, accepted):
                accepted.append(verdict)
            else:
                self._drop(verdict, "it adds nothing")
        return without_repeats(self._turn, [verdict.call for verdict in accepted])

    def _drop(self, verdict: Verdict, reason: str) -> None:
        call = verdict.call
        if made_up := ", ".join(f"{name} {shown(call.arguments[name])}" for name in verdict.invented):
            reason = f"the model made up {made_up}"
        elif verdict.lacking:
            reason = f"no {' or '.join(verdict.lacking)} was given"
        notice_once(self._turn, f"A call to {call.name} was not run: {reason}.")


def _is_far_fetched(so_far: Chunk) -> bool:
    name = first_name(so_far)
    return name_chances(so_far, [name]).get(name, 1) < FAR_FETCHED
