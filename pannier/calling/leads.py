"""What a question still wants once some calls have been made."""

from collections.abc import Sequence

from pannier.calling import wording
from pannier.calling.evidence import Evidence, Source, leaves
from pannier.calling.grounding import CERTAIN, LIKELY, SURE, Verdict, can_take, is_steerable, takes_number
from pannier.calling.merit import Scale
from pannier.calling.words import is_code, name_stems, pieces, purpose_stems, speaks_of
from pannier.core.messages import Call
from pannier.tools.schema import required
from pannier.tools.tool import Tool

LEAST_FIT = 0.5
# The chance from which a tool that was passed over is taken for the goal, without and with a word of the question.
GOAL, GOAL_WITH_WORD = 0.5, 0.05


class Leads:
    def __init__(
        self, tools: Sequence[Tool], made: Sequence[Call], evidence: Evidence, scale: Scale, chances: dict[str, float]
    ) -> None:
        """`chances` are those of the tools as the turn's first call. A model often wants a chain's last step first."""
        self._tools, self._made, self._evidence, self._scale, self._chances = tools, made, evidence, scale, chances
        used = Source(*(f"{call.arguments} {call.result}" for call in made if call.status == "ok"))
        self._unused = sorted(span for span in evidence.question.identifiers if not used.holds(span))

    def tools(self) -> list[Tool]:
        """Returns the tools that are worth trying next."""
        failed = {call.name for call in self._made[-1:] if call.status == "error"}
        return [
            tool
            for tool in filter(is_steerable, self._tools)
            if self._is_awaited(tool, self._made) or self._spans_for(tool) or (tool.name in failed and not tool.writes)
        ]

    def hint(self, tool: Tool) -> str:
        """Points to the values that are waiting, or the model would give the question's first one again."""
        found = [span for span in sorted(self._evidence.results.identifiers) if is_code(span) and can_take(tool, span)]
        found = [span for span in found if not self._evidence.question.holds(span)]
        spans = self._spans_for(tool) or (found if len(found) == 1 else [])
        return wording.call_for(spans) if spans else ""

    def _spans_for(self, tool: Tool) -> list[str]:
        """A bare number may be anything, so it takes another sign that it is for this tool."""
        is_called = _is_among(tool, self._made)
        is_likely = self._is_awaited(tool, self._made) or len(required(tool.parameters)) > 1
        is_wanted = is_called or (is_likely and takes_number(tool))
        fitting = [span for span in self._unused if can_take(tool, span)]
        return [span for span in fitting if is_wanted or is_code(span) or self._scale.is_labelled(tool, span)]

    def _is_awaited(self, tool: Tool, earlier: Sequence[Call]) -> bool:
        if _is_among(tool, earlier):
            return False
        left = self._left(earlier)
        least = GOAL_WITH_WORD if purpose_stems(tool) & left else GOAL
        is_goal = bool(required(tool.parameters)) and self._chances.get(tool.name, 0) >= least
        return is_goal or speaks_of(tool, left)

    def _left(self, earlier: Sequence[Call]) -> set[str]:
        """Returns the question's words that no call has stood in for."""
        called = [tool for tool in self._tools if _is_among(tool, earlier)]
        return self._evidence.question.stems.difference(*map(purpose_stems, called))

    def adds(self, verdict: Verdict, before: Sequence[Verdict]) -> bool:
        """Says whether a call has its values and, if it is not the turn's first, does something more that was asked."""
        earlier = [*self._made, *(one.call for one in before if not one.lacking)]
        if verdict.lacking or not earlier:
            return not verdict.lacking
        evidence, used = self._evidence, [pieces(leaf) for call in earlier for leaf in leaves(call.arguments)]
        fresh = [leaf for leaf in leaves(verdict.copied) if pieces(leaf) not in used]
        asked, is_found = list(filter(evidence.question.holds, fresh)), any(map(evidence.results.holds, fresh))
        if same := [call for call in earlier if call.name == verdict.call.name]:
            is_mended = all(call.status == "error" for call in same) and not verdict.tool.writes
            is_new = all(call.arguments != verdict.call.arguments for call in same)
            is_parallel = bool(before and verdict.copied) and is_new and verdict.chance >= SURE
            least_fit = LEAST_FIT if before or any(map(is_code, fresh)) else SURE
            return is_mended or (verdict.fit >= least_fit and (bool(asked) or is_found or is_parallel))
        if asked or is_found:
            is_labelled = self._scale.is_labelled(verdict.tool, asked)
            is_its_own = is_labelled or any(map(is_code, asked)) or (len(asked) > 1 and verdict.fit >= LIKELY)
            is_wanted = is_its_own or self._is_awaited(verdict.tool, earlier) or verdict.chance >= SURE
            return is_wanted and verdict.fit >= LEAST_FIT
        if verdict.tool.writes and required(verdict.tool.parameters):
            return verdict.chance >= CERTAIN and bool(name_stems(verdict.tool) & evidence.question.stems)
        return not verdict.copied and bool(name_stems(verdict.tool) & self._left(earlier))


def _is_among(tool: Tool, calls: Sequence[Call]) -> bool:
    return any(call.name == tool.name for call in calls)
