"""One step of a guided turn: which tools are open to it, and what speaks for a call. No request is made here."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pannier.calling.evidence import Evidence, Text, leaves
from pannier.calling.grounding import SURE, Candidate, can_take, is_steerable, keyed, may_write, searched
from pannier.calling.languages import joins_things
from pannier.calling.mode import relevance, searched_text
from pannier.calling.probabilities import LEAST_LOGPROB
from pannier.calling.scoring import Features
from pannier.calling.wording import is_finding
from pannier.core.messages import Call
from pannier.search.words import is_code, terms, words
from pannier.tools.schema import properties, required
from pannier.tools.tool import Tool

RECENT_TURNS = 3
APOLOGY = 6  # what a sure "I don't have access" adds to the log-odds of a call
WANTING, WANTING_WITH_VALUE = -1, -3  # the leaning from which a call is tried, without and with a code or a new name
_WEEKDAY = re.compile(r"(mon|tues|wednes|thurs|fri|satur|sun)days?", re.I)  # has a capital, but is no name


@dataclass
class Goal:
    """What the turn's first step showed. A model often wants a chain's last call first."""

    odds: float = 0
    wish: str = ""  # the name that the model wrote, which may be no tool's
    names: dict[str, float] = field(default_factory=dict)  # each tool's log-probability
    own: Candidate | None = None  # the call that the model chose


class Step:
    def __init__(
        self,
        tools: Sequence[Tool],
        evidence: Evidence,
        made: Sequence[Call],
        recent: Sequence[Sequence[Call]],
        goal: Goal,
    ) -> None:
        """`made` are this turn's calls, and `recent` those of each earlier turn."""
        self.tools, self.evidence, self.made, self._goal = tools, evidence, made, goal
        self.apology = 0.0  # the probability that the reply opens as "I don't have access" does
        self._recent = recent[-RECENT_TURNS:]
        self._called = [tool for tool in tools if any(tool.name == one.name for one in made)]
        self._has_written = any(map(may_write, self._called))
        self._has_found = {call.name for call in made if is_finding(call)}
        self.is_first = not made or self._failed_on_name()
        self.names = goal.names
        self.words = self._shared_words()

    def take_choice(self, odds: float, wish: str, names: dict[str, float], own: Candidate | None) -> None:
        """Takes in the model's free choice. At a turn's start, that is its goal."""
        self.names = names
        if not self.made:
            self._goal.odds, self._goal.wish, self._goal.names, self._goal.own = odds, wish, names, own
            self.words = self._shared_words()

    def _failed_on_name(self) -> bool:
        """Such a read has brought nothing, and another tool may be able to look the name up."""
        if len(self.made) > 1 or self._has_found or self._has_written or any(map(searched, self._called)):
            return False
        return any(map(Text(*leaves(self.made[0].arguments)).holds, self.evidence.question.names))

    def _shared_words(self) -> dict[str, float]:
        """Scores each tool by the words of the question, and of the name wished for, that no call has dealt with."""
        asked = f"{self.evidence.question.text} {self._goal.wish.replace('_', ' ')}"
        if not self.is_first:
            done = set(terms(" ".join([self.evidence.results.text, *map(searched_text, self._called)])))
            asked = " ".join(word for word in words(asked) if not done.issuperset(terms(word)))
        return relevance(asked, self.tools)

    @property
    def blocked(self) -> Tool | None:
        """The tool that the model wanted first, while it waits for a value that another tool may find."""
        own = self._goal.own
        is_waiting = own and (own.lacking or any(one.name == own.tool.name for one in self.made))
        return own.tool if own and is_waiting and own.tool.name not in self._has_found else None

    def is_due(self, odds: float) -> bool:
        """Says whether a call is worth trying. `odds` are the model's own log-odds of opening with one."""
        if not self.is_first:
            return bool(self.evidence.unused or self.open_tools())
        has_value = bool(self.evidence.salient)
        is_wanted = self.leaning(odds) >= (WANTING_WITH_VALUE if has_value else WANTING)
        return bool(self.tools) and (is_wanted or (has_value and self.apology > 1 / 2))

    def leaning(self, odds: float) -> float:
        """Corrects a model's odds: it may apologise in place of a call, and each turn without one dulls it."""
        return odds + APOLOGY * self.apology + sum(not calls for calls in self._recent)

    def open_tools(self) -> list[Tool]:
        """Returns the tools that a call may go to."""
        if not self.made:
            return list(self.tools)
        left = [tool for tool in self.tools if tool not in self._called or tool is self.blocked]
        if self.is_first:
            return [tool for tool in left if searched(tool)]
        # A name is often looked up only for its id, whatever the question's words.
        is_lookup = len(self.made) == 1 and any(map(searched, self._called)) and bool(self._has_found)
        has_parts = joins_things(self.evidence.question.text)

        def is_open(tool: Tool) -> bool:
            is_suggested = is_steerable(tool) and (is_lookup or self.words[tool.name] > 0)
            is_asked = has_parts and self.words[tool.name] > 0
            return is_asked or (self._is_linked(tool) and (is_suggested or tool is self.blocked))

        again = [tool for tool in self._called if has_parts and self._has_written and not may_write(tool)]
        return [*filter(is_open, left), *again]

    def _is_linked(self, tool: Tool) -> bool:
        """Says whether the results have a field that one of the tool's required parameters is named after."""
        fields = properties(tool.told_parameters)
        names = [name for name in required(tool.told_parameters) if "enum" not in fields.get(name, {})]
        wanted = {term for name in names for term in terms(name)} | ({"id"} & set(terms(tool.description)))
        return bool(names and self._has_found and wanted & set(terms(self.evidence.results.text)))

    def features(self, candidate: Candidate, odds: float) -> Features:
        """Returns what speaks for a written call."""
        tool, arguments, evidence = candidate.tool, candidate.call.arguments, self.evidence
        values = [leaf for leaf in leaves(arguments) if not evidence.used.holds(leaf)]
        asked = [value for value in values if evidence.question.holds(value)]
        passes_over = (evidence.salient and candidate.copied) or (evidence.unused and not arguments)
        looks_up = any(self._is_name(str(arguments[name])) for name in searched(tool) if name in arguments)
        is_found = any(evidence.results.holds(value) for value in values if value not in asked)
        name = self.names.get(tool.name, 0)
        return {
            "leaning": self.leaning(odds) * self.is_first,  # after results, the model is not asked
            "follows": self.is_first and any(self._recent[-1:]),
            "later": not self.is_first,
            "name": max(name, LEAST_LOGPROB / 2),
            "sure": name >= SURE,
            "value": candidate.logprob,
            "words": math.log1p(self.words[tool.name]),
            "salient": any(map(Text(*evidence.salient).holds, asked)),
            "lookup": looks_up
            or any(arguments.get(name) == key for name in keyed(tool) for key in filter(_is_key, asked)),
            "stray": bool((passes_over and not asked) or (values and not candidate.copied)),
            "known": not self.made and evidence.called_before(candidate.call),
            "chain": is_found or (bool(self.blocked) and (looks_up if self.is_first else tool is self.blocked)),
        }

    def _is_name(self, value: str) -> bool:
        """A model gives capitals to a name that was typed without them, and a blocked call may hold an earlier name."""
        evidence, own = self.evidence, self._goal.own
        is_typed = evidence.question.holds(value) and not evidence.earlier.holds(value)
        is_wanted = own and self.blocked and value in leaves(own.call.arguments)
        has_name = any(Text(value).holds(name) for name in evidence.salient if not is_code(name))
        has_capitals = value.istitle() and bool(is_typed or is_wanted)
        return (has_name or has_capitals) and not (is_code(value) or _WEEKDAY.fullmatch(value))

    def best_features(self, tool: Tool, odds: float) -> Features:
        """Returns the features that a call to a tool would have with the best values that are at hand."""
        names = required(tool.told_parameters) or list(properties(tool.told_parameters))
        salient, bare = self.evidence.salient, self.features(Candidate(Call(name=tool.name), tool), odds)
        looks_up = bool(searched(tool)) and (bool(self.blocked) or not all(map(is_code, salient)))

        def fits(names: list[str], values: Iterable[str]) -> bool:
            return any(can_take(name, tool, self.tools, value) for value in values for name in names)

        return bare | {
            "salient": fits(names, salient),
            "lookup": looks_up or fits(keyed(tool), filter(_is_key, salient)),
            "stray": bare["stray"] and not names,
            "known": bare["known"] and not names,
            "chain": bare["chain"] or self._is_linked(tool) or (looks_up and self.is_first and bool(self.blocked)),
        }


def _is_key(value: str) -> bool:
    """A bare number may be anything, but an address or a code with letters names one thing."""
    return re.search(r"[^\W\d].*\d|@", value) is not None
