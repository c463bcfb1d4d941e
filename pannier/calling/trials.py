"""Has the model write the calls that could win a step, and chooses among them."""

import re

from pannier.calling.grounding import SURE, Candidate, is_steerable, may_write, takes_query
from pannier.calling.mode import relevance
from pannier.calling.proposals import Proposer
from pannier.calling.scoring import score
from pannier.calling.step import Step
from pannier.core.messages import Call
from pannier.search.words import terms
from pannier.tools.schema import required
from pannier.tools.tool import Tool

MAX_RIVALS = 3
CLEARLY = 1  # the log-odds from which a model clearly wants a call
_READING_VERB = re.compile("get|find|list|check|search|show|view|read|look|lookup|fetch|count|query|describe|is|what")


class Trials:
    def __init__(self, proposer: Proposer, step: Step, odds: float) -> None:
        """`odds` are the model's own log-odds of opening with a call."""
        self.proposer, self.step, self.odds = proposer, step, odds
        self.tried: list[Candidate] = []
        self.own: Candidate | None = None  # the model's free choice

    async def best_calls(self, *, is_required: bool = False) -> list[Call]:
        await self.try_calls()
        best = self.choose(is_required=is_required)
        return await self.proposer.with_others(best) if best else []

    async def search(self) -> list[Call]:
        """A model that clearly wants a tool that there is not gets a search, or it would invent the answer."""
        tools = list(filter(takes_query, self.step.tools))
        if self.step.made or self.own or self.odds < CLEARLY or not tools:
            return []
        tool = max(tools, key=lambda tool: self.step.words[tool.name])
        found = next((one for one in self.tried if one.tool is tool), None) or await self.proposer.first(tool)
        return [found.call] if found and not found.lacking else []

    async def try_calls(self) -> None:
        """Tries the model's own choice, and then the tools that could still beat it."""
        await self._try_own()
        for tool in sorted(self._rivals(), key=self.hope, reverse=True)[: MAX_RIVALS + (not self.own)]:
            if self.hope(tool) <= max([0, *(self._score(one) for one in self.tried if one.is_sound)]):
                break
            self.tried += filter(None, [await self.proposer.first(tool)])

    async def _try_own(self) -> None:
        proposer, step = self.proposer, self.step
        if step.made and step.is_first:  # the choice is known, and has failed
            proposer.names = step.names
            return
        self.own = await proposer.first(None, step.tools if step.evidence.unused else step.open_tools())
        self.tried = [self.own] if self.own else []
        step.take_choice(self.odds, proposer.wish, proposer.names, self.own)

    def _rivals(self) -> list[Tool]:
        """A write is among them only if the model has named it, or has made up a name much like it."""
        step, own = self.step, self.own
        wished = relevance(self.proposer.wish.replace("_", " ") if self._wishes_to_write else "", step.tools)
        others = [tool for tool in step.open_tools() if not (own and tool is own.tool)]
        rivals = [tool for tool in others if is_steerable(tool) or wished[tool.name] or tool is step.blocked]
        if own and own.lacking and own.name_logprob >= SURE and not step.evidence.salient:
            # The value is to be asked for. A tool that needs none would win only because it cannot lack one.
            return [tool for tool in rivals if required(tool.told_parameters)]
        return rivals

    @property
    def _wishes_to_write(self) -> bool:
        """A made-up name such as get_plan or customer_plan shares a word with change_plan, but means no change."""
        verb, _, rest = self.proposer.wish.lower().partition("_")
        reads = " ".join(tool.name for tool in self.step.tools if not may_write(tool))
        is_reading = _READING_VERB.fullmatch(verb) or not set(terms(verb)).isdisjoint(terms(reads))
        return bool(rest) and not (is_reading or self.own or self.step.made)

    def hope(self, tool: Tool) -> float:
        return score(self.step.best_features(tool, self.odds))

    def _score(self, candidate: Candidate) -> float:
        return score(self.step.features(candidate, self.odds))

    def choose(self, *, is_required: bool) -> Candidate | None:
        ranked = sorted(self.tried, key=lambda one: (bool(one.lacking), not one.is_sound, -self._score(one)))
        return next((one for one in ranked if is_required or (not one.lacking and self._score(one) >= 0)), None)
