"""Finds the best first call in as few requests as it can.

A grammar alone chooses badly: a model that wants get_customer is forced from "get" into get_current_time.
"""

import math
from collections.abc import Awaitable, Callable, Sequence

from pannier.calling.grounding import Verdict, is_steerable
from pannier.calling.merit import Scale
from pannier.calling.proposal import UNKNOWN_CHANCE, first_name, name_chances
from pannier.servers.base import Chunk
from pannier.tools.tool import Tool
from pannier.tools.validate import find_tool

MAX_RIVALS = 3
HOPELESS = -4.5  # a merit under which no call is worth writing out
MARGIN = 0.5  # by which a rival must be able to lead, to be worth a request

# Has the model write calls to some tools, until told to stop.
Propose = Callable[[Sequence[Tool], Callable[[Chunk], bool]], Awaitable[list[Verdict]]]


class Contest:
    def __init__(self, tools: Sequence[Tool], scale: Scale, leaning: float, propose: Propose) -> None:
        """`leaning` is the model's log-odds of a call, or infinite if one is required."""
        self._tools, self._scale, self._leaning, self._propose = tools, scale, leaning, propose
        self._floor = HOPELESS if math.isfinite(leaning) else -math.inf
        self._chances: dict[str, float] = {}  # of each name; an upper bound until its tool is tried
        self._tried: set[str] = set()

    async def open(self) -> list[Verdict]:
        """Returns the calls that the model writes with every tool to choose from."""
        return await self._try(self._tools, self._floor)

    async def outdo(self, verdicts: list[Verdict]) -> list[Verdict]:
        """Tries the tools that could still beat these calls, likeliest first, and returns the winner's."""
        for _ in range(MAX_RIVALS):
            bar = max(self._floor, self._scale.merit(verdicts[0])) if verdicts else self._floor
            rival = max(self._rivals(), key=self._best_case, default=None)
            if not rival or self._best_case(rival) < bar + MARGIN:
                break
            theirs = await self._try([rival], bar)
            verdicts = theirs if theirs and self._scale.merit(theirs[0]) > bar else verdicts
        return verdicts

    def known_chances(self) -> dict[str, float]:
        """Leaves out the bounds that stand for several tools, whose names begin alike."""
        values = list(self._chances.values())
        return {name: one for name, one in self._chances.items() if name in self._tried or values.count(one) == 1}

    def _rivals(self) -> list[Tool]:
        untried = [tool for tool in self._tools if tool.name not in self._tried and self._may_be_needed(tool)]
        return [tool for tool in untried if is_steerable(tool) or self._is_favourite(tool)]

    def _is_favourite(self, tool: Tool) -> bool:
        return self._chances.get(tool.name) == max(self._chances.values(), default=1)

    def _may_be_needed(self, tool: Tool) -> bool:
        return self._scale.may_be_needed(tool, self._chance(tool), self._leaning, self._is_favourite(tool))

    def _best_case(self, tool: Tool) -> float:
        return self._scale.best_case(tool, self._chance(tool))

    def _chance(self, tool: Tool) -> float:
        return self._chances.get(tool.name, UNKNOWN_CHANCE)

    async def _try(self, tools: Sequence[Tool], bar: float) -> list[Verdict]:
        """Returns the calls that the model writes for these tools, or none if their name alone falls short of a bar."""

        def falls_short(so_far: Chunk) -> bool:
            tool = find_tool(tools, first_name(so_far))
            if not tool or tool.name in self._tried or not self._learn(so_far):
                return False
            self._tried.add(tool.name)
            return self._best_case(tool) < bar or not self._may_be_needed(tool)

        verdicts = await self._propose(tools, falls_short)
        # A tool is tried once, also if the server gave no probabilities or the model no call.
        self._tried |= {tools[0].name} if len(tools) == 1 else {one.tool.name for one in verdicts[:1]}
        if verdicts:
            verdicts[0].chance = self._chances.setdefault(verdicts[0].tool.name, verdicts[0].chance)
        return verdicts

    def _learn(self, so_far: Chunk) -> bool:
        """Each request gives a bound for every tool, and the lowest is the closest. Says whether this one did."""
        chances = name_chances(so_far, [tool.name for tool in self._tools])
        for name in chances.keys() - self._tried:
            self._chances[name] = min(chances[name], self._chances.get(name, 1))
        return bool(chances)
