"""Guided mode's decision at one step of a turn: whether to try a call, and which of those tried to make."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from pannier.calling import wording
from pannier.calling.evidence import Text, is_id, leaves
from pannier.calling.grounding import Candidate, coded_names, is_steerable, may_write
from pannier.calling.mode import relevance, with_hint
from pannier.calling.probabilities import LEAST_LOGPROB
from pannier.calling.proposals import Proposer
from pannier.calling.scoring import Features, score
from pannier.core.messages import Call
from pannier.search.words import is_code, terms
from pannier.tools.schema import NUMERIC, Schema, properties, required
from pannier.tools.tool import Tool
from pannier.tools.validate import find_tool

MAX_RIVALS = 3
MAX_NAMES = 10  # that a model is reminded of
WANTING = -1.0  # the log-odds from which a model is taken to want a call
RECENT_TURNS = 3
FINDER = -2.0  # the least log-probability for a tool that could find what the model's own choice lacks


@dataclass
class Goal:
    """What the turn's first step showed. A model often wants a chain's last call first."""

    names: dict[str, float] = field(default_factory=dict)  # each tool's log-probability as the first call
    odds: float = 0
    blocked: Tool | None = None  # the model's own choice, if that lacked a value or failed


class Trials:
    def __init__(self, proposer: Proposer, made: Sequence[Call], recent: Sequence[bool], goal: Goal) -> None:
        """`made` are this turn's calls, and `recent` says of each earlier turn whether it had any."""
        self.proposer, self.made, self._recent, self._goal = proposer, made, recent, goal
        self.apology = 0.0  # the probability that the reply opens as "I don't have access" does
        self.tried: list[Candidate] = []
        self.own: Candidate | None = None  # the model's free choice
        evidence = self._evidence = proposer.evidence
        self._called = {call.name for call in made if call.status == "ok"}
        self._left = [tool for tool in proposer.tools if tool.name not in self._called]
        self._words = relevance(evidence.question.text, proposer.tools)
        self._result_terms = set(terms(evidence.results.text))
        seen = evidence.earlier, evidence.used, evidence.results
        # The question's codes and new names that no call has used.
        self._salient = evidence.unused + [
            one for one in evidence.question.names if not any(t.holds(one) for t in seen)
        ]
        # A read that failed on a name has brought nothing, and another tool may be able to look that name up.
        has_failed = len(made) == 1 and made[0].status == "error" and not self._has_written()
        self.is_first = not made or (has_failed and self.has_name)

    @property
    def has_name(self) -> bool:
        return not all(map(is_code, self._salient))

    def _has_written(self) -> bool:
        return any(may_write(tool) and tool.name == call.name for tool in self.proposer.tools for call in self.made)

    def clues(self, odds: float) -> Features:
        """Returns what speaks for a call before one is written. `odds` are the model's own log-odds of making one."""
        is_first = self.is_first
        return {
            "odds": odds * is_first,  # after results, the model has been asked for words
            "apology": self.apology * is_first,
            "dull": sum(not had_calls for had_calls in self._recent[-RECENT_TURNS:]) * is_first,
            "code": bool(self._evidence.unused),
            "later": not is_first,
            "goal": max(map(self._goal_chance, self._left), default=0),
            "link": any(map(self._is_linked, self._left)),
        }

    def _goal_chance(self, tool: Tool) -> float:
        """After a second tool has run, the first step's goal has had its turn."""
        is_open = self.made and len(self._called) < 2
        return math.exp(self._goal.names.get(tool.name, LEAST_LOGPROB) / 2) if is_open else 0

    def _is_linked(self, tool: Tool) -> bool:
        """Says whether the results have a field that one of the tool's required parameters is named after."""
        names = [name for name, schema in _required_fields(tool) if "enum" not in schema]
        wanted = {term for name in names for term in terms(name)} | ({"id"} & set(terms(tool.description)))
        return bool(names and wanted & self._result_terms)

    def features(self, candidate: Candidate, odds: float) -> Features:
        """Returns what speaks for a written call."""
        name, evidence = candidate.tool.name, self._evidence
        values = [leaf for leaf in leaves(candidate.call.arguments) if not evidence.used.holds(leaf)]
        asked = [value for value in values if evidence.question.holds(value)]
        passes_over = (self._salient and candidate.copied) or (evidence.unused and not candidate.call.arguments)
        return {
            "odds": odds * self.is_first,
            "later": not self.is_first,
            "apology": self.apology * self.is_first,
            "name": max(self.proposer.names.get(name, 0), FINDER if self._is_finder(candidate) else LEAST_LOGPROB),
            "words": math.log1p(self._words[name]),
            "value": candidate.logprob,
            "salient": any(map(Text(*self._salient).holds, asked)),
            "spare": bool(passes_over) and not asked,
            "found": any(evidence.results.holds(value) for value in values if value not in asked),
            "again": name in self._called,
            "known": not self.made and evidence.called_before(candidate.call),
        }

    def _is_finder(self, candidate: Candidate) -> bool:
        """Says whether a tool could turn a name in the question into the value that the goal lacks."""
        has_failed = bool(self.made) and self.is_first
        is_blocked = has_failed or bool(self.own and self.own.lacking and self.own.tool is not candidate.tool)
        texts = [name for name, schema in _required_fields(candidate.tool) if _can_take(name, schema, "name")]
        return is_blocked and len(set(texts) - coded_names(self.proposer.tools)) == 1 and self.has_name

    def is_wanting(self, odds: float) -> bool:
        return odds >= WANTING or self.apology > 1 / 2

    def score(self, candidate: Candidate, odds: float) -> float:
        return score("call", self.features(candidate, odds))

    async def try_calls(self, odds: float) -> None:
        """Tries the model's own choice, and then the tools that could still beat it."""
        if not (self.made and self.is_first):
            await self._try_free_choice(odds)
        else:
            self.proposer.names, self._goal.blocked = self._goal.names, find_tool(self._left, self.made[0].name)
            self._left = [tool for tool in self._left if tool is not self._goal.blocked]
        rivals = [tool for tool in self._left if is_steerable(tool) or tool is self._goal.blocked]
        if self.own and self.own.lacking:
            # A tool that needs no value always runs, so it takes a shared word to be worth trying in another's place.
            words = relevance(" ".join([self._evidence.question.text, *self.own.lacking]), self.proposer.tools)
            rivals = [tool for tool in rivals if _required_fields(tool) or words[tool.name]]
        hopes = {tool.name: self._hope(tool, odds) for tool in rivals if not (self.own and tool is self.own.tool)}
        # Each trial is a wait, which a question that the model would answer in words should be spared.
        most = MAX_RIVALS if self.is_wanting(odds) or self.made else 1
        for name in sorted(hopes, key=lambda name: -hopes[name])[:most]:
            if hopes[name] <= max([0, *(self.score(one, odds) for one in self.tried if not one.lacking)]):
                break
            self.tried += filter(None, [await self.proposer.first(find_tool(rivals, name))])
        if not self.made:
            self._goal.names, self._goal.odds = self.proposer.names, odds
            self._goal.blocked = self.own.tool if self.own and self.own.lacking else None

    async def _try_free_choice(self, odds: float) -> None:
        """A model that wants a call and makes up the tool's name is shown the likeliest names, and chooses again."""
        proposer = self.proposer
        # After results, a model leans to make the same call again.
        self.own = await proposer.first(None, [] if self._salient or self._has_written() else list(self._called))
        if not (self.own or self.made or find_tool(proposer.tools, proposer.wish)):
            self._words = relevance(f"{self._evidence.question.text} {proposer.wish}", proposer.tools)
            if self.is_wanting(odds):
                likeliest = sorted(proposer.tools, key=lambda tool: -self._words[tool.name])[:MAX_NAMES]
                proposer.tail = with_hint(proposer.tail, wording.choose_from(likeliest))
                self.own = await proposer.first(None)
        self.tried = [self.own] if self.own else []

    def _hope(self, tool: Tool, odds: float) -> float:
        """Returns the score that a call to a tool would have with the best values that are at hand."""
        fields = _required_fields(tool) or list(properties(tool.told_parameters).items())
        fits = any(_can_take(name, schema, value) for name, schema in fields for value in self._salient)
        best = {"salient": fits, "found": self._is_linked(tool), "known": False}
        best |= {"spare": False} if fields else {}
        return score("call", self.features(Candidate(Call(name=tool.name), tool), odds) | best)

    def choose(self, odds: float, *, is_required: bool) -> Candidate | None:
        ranked = sorted(self.tried, key=lambda one: (bool(one.lacking), -self.score(one, odds)))
        return next((one for one in ranked if is_required or (not one.lacking and self.score(one, odds) >= 0)), None)


def _required_fields(tool: Tool) -> list[tuple[str, Schema]]:
    fields = properties(tool.told_parameters)
    return [(name, fields.get(name, {})) for name in required(tool.told_parameters)]


def _can_take(name: str, schema: Schema, value: str) -> bool:
    if schema.get("type") in NUMERIC:
        return value[0].isdigit()
    if "enum" in schema:
        return Text(str(schema["enum"])).holds(value)
    return is_code(value) or not is_id(name)
