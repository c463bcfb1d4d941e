"""Weighs a call against its rivals, and against making none.

Points are on the scale of log-probabilities, so that they add to the model's own.
"""

import math
from collections.abc import Sequence

from pannier.calling.evidence import Evidence, leaves
from pannier.calling.grounding import Verdict, takes_any_address
from pannier.calling.proposal import LEAST, log_odds
from pannier.calling.words import identifiers, is_code, name_stems, parameter_stems, purpose_stems, stems
from pannier.tools.schema import properties, without_null
from pannier.tools.tool import Tool

# For each word of the question that is in the tool's name or among its choices, or else in its description.
NAME_WORD, PURPOSE_WORD, MOST_FOR_WORDS = 1.5, 0.7, 3.0
# For a value that was worked out, one that was copied, and a code from this turn, which is seldom there by chance.
WORKED_OUT, COPIED, CODE = 1.0, 2.0, 3.0
# For a number or a code that stands beside a word for the parameter, as in "invoice 8802", and for an address.
LABELLED = 3.0
# For a number that is given as text or torn out of a code, and for a call that has no use for the question's code.
MISFIT = -2.0
# For a call that lacks a value. If a code goes unused beside it, another tool can likely turn that into the value.
LACKING, LACKING_BESIDE_CODE = -2.0, -4.0
FIT_WEIGHT = 4.0

# The need from which a call is made: with a value from the question, and without; and from which a value is asked for.
NEED_WITH_VALUE, NEED_WITHOUT_VALUE, NEED_TO_ASK = -6.5, -2.0, -0.5
SUREST_NAME = 3.0
# Shared words tell well which tool is meant, but less well whether any is.
WORDS_IN_NEED = 0.5


class Scale:
    """Lasts while the evidence does."""

    def __init__(self, tools: Sequence[Tool], evidence: Evidence) -> None:
        self._evidence = evidence
        self._words = _word_points(tools, evidence.question.stems)
        self._has_code = any(map(is_code, evidence.question.identifiers))

    def merit(self, verdict: Verdict) -> float:
        """Ranks the calls that might answer one question."""
        lack = LACKING_BESIDE_CODE if self._has_code and not verdict.copied else LACKING
        support = self._words[verdict.tool.name] + self._values(verdict)
        return _log(verdict.chance) + support + lack * bool(verdict.lacking)

    def best_case(self, tool: Tool, chance: float) -> float:
        """Returns the most merit that a call to a tool could have, before its values are written."""
        return _log(chance) + self._words[tool.name] + self._best_values(tool)

    def _best_values(self, tool: Tool) -> float:
        spans = self._evidence.question.identifiers
        best = [(CODE if is_code(span) else COPIED) + LABELLED * self.is_labelled(tool, span) for span in spans]
        return max(best, default=COPIED) if properties(tool.parameters) else 0

    def may_be_needed(self, tool: Tool, chance: float, leaning: float, is_favourite: bool) -> bool:
        """Says whether a tool is worth a trial. Any word could be a value, but most are not, and trials take time."""
        question = self._evidence.question
        may_copy = is_favourite or question.identifiers or question.has_name or self._words[tool.name]
        best = self._need(tool, chance, self._best_values(tool), leaning)
        if may_copy and properties(tool.parameters):
            return best >= NEED_WITH_VALUE
        may_recall = bool(self._evidence.earlier_results.stems)
        return (best if may_recall else self._need(tool, chance, 0, leaning)) >= NEED_WITHOUT_VALUE

    def _need(self, tool: Tool, chance: float, values: float, leaning: float) -> float:
        support = WORDS_IN_NEED * self._words[tool.name] + values
        return min(log_odds(chance), SUREST_NAME) + support + leaning

    def is_needed(self, verdict: Verdict, leaning: float) -> bool:
        """Says whether a call is better than an answer in words. `leaning` is the model's log-odds of making one."""
        need = self._need(verdict.tool, verdict.chance, self._values(verdict), leaning)
        has_value = any(map(self._evidence.question.holds, leaves(verdict.copied)))
        if verdict.lacking:
            return need >= (NEED_WITHOUT_VALUE if has_value else NEED_TO_ASK)
        # An eagerness to call is no reason to run a tool that anything would fit.
        return need >= (NEED_WITH_VALUE if has_value else NEED_WITHOUT_VALUE + max(leaning, 0))

    def is_labelled(self, tool: Tool, value: object) -> bool:
        spans = [span for leaf in leaves(value) for span in identifiers(leaf)]
        is_address = any("@" in span for span in spans) and takes_any_address(tool)
        labels = {stem for span in spans for stem in self._evidence.question.beside.get(span, ())}
        return is_address or bool(labels and labels & parameter_stems(tool))

    def _values(self, verdict: Verdict) -> float:
        points = [self._value_points(verdict.tool, value) for value in verdict.copied]
        without = WORKED_OUT * verdict.is_worked_out + MISFIT * self._has_code
        return max(points, default=without) + FIT_WEIGHT * _log(verdict.fit)

    def _value_points(self, tool: Tool, value: object) -> float:
        evidence = self._evidence
        if isinstance(value, int) and evidence.question.only_ends_code(value):
            return MISFIT
        if evidence.question.holds(value) or evidence.results.holds(value):
            points = CODE if any(map(is_code, leaves(value))) else COPIED
            return points + LABELLED * self.is_labelled(tool, value) + MISFIT * _is_number_as_text(value)
        return COPIED * (evidence.earlier_results.holds(value) and not evidence.earlier_arguments.holds(value))


def _log(chance: float) -> float:
    return math.log(max(chance, LEAST))


def _is_number_as_text(value: object) -> bool:
    return isinstance(value, str) and value.isdigit()


def _word_points(tools: Sequence[Tool], asked: set[str]) -> dict[str, float]:
    """A word that several tools have is shared out among them."""
    weights = {
        tool.name: dict.fromkeys(purpose_stems(tool) & asked, PURPOSE_WORD)
        | dict.fromkeys((name_stems(tool) | _choice_stems(tool)) & asked, NAME_WORD)
        for tool in tools
    }
    spread = {stem: sum(stem in found for found in weights.values()) for stem in asked}
    return {
        name: min(MOST_FOR_WORDS, sum(weight / math.sqrt(spread[stem]) for stem, weight in found.items()))
        for name, found in weights.items()
    }


def _choice_stems(tool: Tool) -> set[str]:
    return stems(" ".join(str(without_null(field).get("enum", "")) for field in properties(tool.parameters).values()))
