"""Guided mode's decision at one step of a turn: whether to try a call, and which of those tried to make."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pannier.calling.evidence import Text, leaves
from pannier.calling.grounding import SURE, Candidate, can_take, is_steerable, keyed, may_write, searched, takes_query
from pannier.calling.languages import joins_things
from pannier.calling.mode import relevance, searched_text
from pannier.calling.probabilities import LEAST_LOGPROB
from pannier.calling.proposals import Proposer
from pannier.calling.scoring import Features, score
from pannier.calling.wording import is_finding
from pannier.core.messages import Call
from pannier.search.words import is_code, terms, words
from pannier.tools.schema import properties, required
from pannier.tools.tool import Tool
from pannier.tools.validate import find_tool

MAX_RIVALS = 3
RECENT_TURNS = 3
APOLOGY = 6  # what a sure "I don't have access" adds to the log-odds of a call
WANTING, WANTING_WITH_VALUE = -1, -3  # the leaning from which a call is tried, without and with a code or a new name
CLEARLY = 1  # the log-odds from which a model clearly wants a call
_WEEKDAY = re.compile(r"(mon|tues|wednes|thurs|fri|satur|sun)days?", re.I)  # has a capital, but is no name


@dataclass
class Goal:
    """What the turn's first step showed. A model often wants a chain's last call first."""

    odds: float = 0
    wish: str = ""  # the name that the model wrote, which may be no tool's
    names: dict[str, float] = field(default_factory=dict)  # each tool's log-probability
    own: Candidate | None = None  # the call that the model chose


class Trials:
    def __init__(self, proposer: Proposer, made: Sequence[Call], recent: Sequence[Sequence[Call]], goal: Goal) -> None:
        """`made` are this turn's calls, and `recent` those of each earlier turn."""
        self.proposer, self.made, self._goal, self._evidence = proposer, made, goal, proposer.evidence
        self.apology = 0.0  # the probability that the reply opens as "I don't have access" does
        self.tried: list[Candidate] = []
        self.own: Candidate | None = None  # the model's free choice
        self._recent = recent[-RECENT_TURNS:]
        self._called = [tool for tool in proposer.tools if any(tool.name == one.name for one in made)]
        self._has_written = any(map(may_write, self._called))
        self._has_found = {call.name for call in made if is_finding(call)}
        self.is_first = not made or self._failed_on_name()
        self._words = self._shared_words()

    def _failed_on_name(self) -> bool:
        """Such a read has brought nothing, and another tool may be able to look the name up."""
        if len(self.made) > 1 or self._has_found or self._has_written or any(map(searched, self._called)):
            return False
        return any(map(Text(*leaves(self.made[0].arguments)).holds, self._evidence.question.names))

    def _shared_words(self) -> dict[str, float]:
        """Scores each tool by the words of the question, and of the name wished for, that no call has dealt with."""
        asked = f"{self._evidence.question.text} {self._goal.wish.replace('_', ' ')}"
        if not self.is_first:
            done = set(terms(" ".join([self._evidence.results.text, *map(searched_text, self._called)])))
            asked = " ".join(word for word in words(asked) if not done.issuperset(terms(word)))
        return relevance(asked, self.proposer.tools)

    @property
    def _blocked(self) -> Tool | None:
        """The tool that the model wanted first, while it waits for a value that another tool may find."""
        own = self._goal.own
        is_waiting = own and (own.lacking or any(one.name == own.tool.name for one in self.made))
        return own.tool if own and is_waiting and own.tool.name not in self._has_found else None

    def is_due(self, odds: float) -> bool:
        """Says whether a call is worth trying. `odds` are the model's own log-odds of opening with one."""
        if not self.is_first:
            return bool(self._evidence.unused or self._open_tools())
        least = WANTING_WITH_VALUE if self._evidence.salient else WANTING
        return bool(self.proposer.tools) and self.leaning(odds) >= least

    def leaning(self, odds: float) -> float:
        """Corrects a model's odds: it may apologise in place of a call, and each turn without one dulls it."""
        return odds + APOLOGY * self.apology + sum(not calls for calls in self._recent)

    def _open_tools(self) -> list[Tool]:
        """Returns the tools that a call may go to."""
        if not self.made:
            return list(self.proposer.tools)
        left = [tool for tool in self.proposer.tools if tool not in self._called or tool is self._blocked]
        if self.is_first:
            return [tool for tool in left if searched(tool)]
        # A name is often looked up only for its id, whatever the question's words.
        is_lookup = len(self.made) == 1 and any(map(searched, self._called)) and bool(self._has_found)
        has_parts = joins_things(self._evidence.question.text)

        def is_open(tool: Tool) -> bool:
            is_suggested = is_steerable(tool) and (is_lookup or self._words[tool.name] > 0)
            is_asked = has_parts and self._words[tool.name] > 0
            return is_asked or (self._is_linked(tool) and (is_suggested or tool is self._blocked))

        again = [tool for tool in self._called if has_parts and self._has_written and not may_write(tool)]
        return [*filter(is_open, left), *again]

    def _is_linked(self, tool: Tool) -> bool:
        """Says whether the results have a field that one of the tool's required parameters is named after."""
        fields = properties(tool.told_parameters)
        names = [name for name in required(tool.told_parameters) if "enum" not in fields.get(name, {})]
        wanted = {term for name in names for term in terms(name)} | ({"id"} & set(terms(tool.description)))
        return bool(names and self._has_found and wanted & set(terms(self._evidence.results.text)))

    def features(self, candidate: Candidate, odds: float) -> Features:
        """Returns what speaks for a written call."""
        tool, arguments, evidence = candidate.tool, candidate.call.arguments, self._evidence
        values = [leaf for leaf in leaves(arguments) if not evidence.used.holds(leaf)]
        asked = [value for value in values if evidence.question.holds(value)]
        passes_over = (evidence.salient and candidate.copied) or (evidence.unused and not arguments)
        looks_up = any(self._is_name(str(arguments[name])) for name in searched(tool) if name in arguments)
        is_found = any(evidence.results.holds(value) for value in values if value not in asked)
        name = self.proposer.names.get(tool.name, 0)
        return {
            "leaning": self.leaning(odds) * self.is_first,  # after results, the model is not asked
            "follows": self.is_first and any(self._recent[-1:]),
            "later": not self.is_first,
            "name": max(name, LEAST_LOGPROB / 2),
            "sure": name >= SURE,
            "value": candidate.logprob,
            "words": math.log1p(self._words[tool.name]),
            "salient": any(map(Text(*evidence.salient).holds, asked)),
            "lookup": looks_up or any(arguments.get(name) in filter(_is_key, asked) for name in keyed(tool)),
            "stray": bool((passes_over and not asked) or (values and not candidate.copied)),
            "known": not self.made and evidence.called_before(candidate.call),
            "chain": is_found or (bool(self._blocked) and (looks_up if self.is_first else tool is self._blocked)),
        }

    def _is_name(self, value: str) -> bool:
        """A model gives capitals to a name that was typed without them, and a blocked call may hold an earlier name."""
        evidence, own = self._evidence, self._goal.own
        is_typed = evidence.question.holds(value) and not evidence.earlier.holds(value)
        is_wanted = own and self._blocked and value in leaves(own.call.arguments)
        has_name = any(Text(value).holds(name) for name in evidence.salient if not is_code(name))
        return not (is_code(value) or _WEEKDAY.fullmatch(value)) and (
            has_name or (value.istitle() and bool(is_typed or is_wanted))
        )

    def score(self, candidate: Candidate, odds: float) -> float:
        return score(self.features(candidate, odds))

    async def best_calls(self, odds: float, *, is_required: bool = False) -> list[Call]:
        await self.try_calls(odds)
        best = self.choose(odds, is_required=is_required)
        return await self.proposer.with_others(best) if best else []

    async def search(self, odds: float) -> list[Call]:
        """A model that clearly wants a tool that there is not gets a search, or it would invent the answer."""
        tools = [tool for tool in self.proposer.tools if takes_query(tool)]
        if self.made or self.own or odds < CLEARLY or not tools:
            return []
        tool = max(tools, key=lambda tool: self._words[tool.name])
        found = next((one for one in self.tried if one.tool is tool), None) or await self.proposer.first(tool)
        return [found.call] if found and not found.lacking else []

    async def try_calls(self, odds: float) -> None:
        """Tries the model's own choice, and then the tools that could still beat it."""
        await self._try_own(odds)
        wished = relevance(self.proposer.wish.replace("_", " ") * (not self.own and not self.made), self.proposer.tools)
        # A write is never suggested to the model: it has to have named it, or to have made up a name much like it.
        rivals = [
            tool for tool in self._open_tools() if is_steerable(tool) or wished[tool.name] or tool is self._blocked
        ]
        if self.own and self.own.lacking and self.own.name_logprob >= SURE and not self._evidence.salient:
            # The value is to be asked for. A tool that needs none would win only because it cannot lack one.
            rivals = [tool for tool in rivals if required(tool.told_parameters)]
        hopes = {tool.name: self.hope(tool, odds) for tool in rivals if not (self.own and tool is self.own.tool)}
        for name in sorted(hopes, key=lambda name: -hopes[name])[: MAX_RIVALS + (not self.own)]:
            if hopes[name] <= max([0, *(self.score(one, odds) for one in self.tried if not one.lacking)]):
                break
            self.tried += filter(None, [await self.proposer.first(find_tool(rivals, name))])

    async def _try_own(self, odds: float) -> None:
        proposer, goal = self.proposer, self._goal
        if self.made and self.is_first:
            proposer.names = goal.names
            return
        self.own = await proposer.first(None, proposer.tools if self._evidence.unused else self._open_tools())
        self.tried = [self.own] if self.own else []
        if not self.made:
            goal.odds, goal.wish, goal.names, goal.own = odds, proposer.wish, proposer.names, self.own
            self._words = self._shared_words()

    def hope(self, tool: Tool, odds: float) -> float:
        """Returns the score that a call to a tool would have with the best values that are at hand."""
        names = required(tool.told_parameters) or list(properties(tool.told_parameters))
        tools = self.proposer.tools
        salient, bare = self._evidence.salient, self.features(Candidate(Call(name=tool.name), tool), odds)
        looks_up = bool(searched(tool)) and (bool(self._blocked) or not all(map(is_code, salient)))
        best: Features = {
            "salient": any(can_take(name, tool, tools, value) for name in names for value in salient),
            "lookup": looks_up
            or any(_is_key(value) and can_take(name, tool, tools, value) for name in keyed(tool) for value in salient),
            "stray": bare["stray"] and not names,
            "known": bare["known"] and not names,
            "chain": bare["chain"] or self._is_linked(tool) or (looks_up and self.is_first and bool(self._blocked)),
        }
        return score(bare | best)

    def choose(self, odds: float, *, is_required: bool) -> Candidate | None:
        ranked = sorted(self.tried, key=lambda one: (bool(one.lacking), -self.score(one, odds)))
        return next((one for one in ranked if is_required or (not one.lacking and self.score(one, odds) >= 0)), None)


def _is_key(value: str) -> bool:
    """A bare number may be anything, but an address or a code with letters names one thing."""
    return re.search(r"[^\W\d].*\d|@", value) is not None
