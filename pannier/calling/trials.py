"""Has the model write calls that it might not make by itself, and keeps the best if it is good enough."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pannier.calling import probabilities, wording
from pannier.calling.evidence import Evidence, Text, leaves
from pannier.calling.grounding import Candidate, ground, is_id, may_write
from pannier.calling.mode import relevance, with_hint
from pannier.calling.model import ALTERNATIVES, COPYING, Model
from pannier.calling.probabilities import LEAST_LOGPROB
from pannier.calling.scoring import Features, score
from pannier.core.messages import Call
from pannier.prompts.grammar import calls_grammar
from pannier.search.words import terms
from pannier.servers.base import Chunk, WireMessage
from pannier.tools.schema import properties, required
from pannier.tools.tool import Tool
from pannier.tools.validate import find_tool
from pannier.tools.written import read_written

MAX_RIVALS = 2
ONE_MORE = 0.03  # the probability of another call in the same list from which it is written


@dataclass
class Goal:
    """What the turn's first step showed. A model often wants a chain's last call first."""

    names: dict[str, float] = field(default_factory=dict)  # each tool's log-probability as the first call
    blocked: Candidate | None = None  # the call that the question is after, while it lacks a value


class Trials:
    """Serves one step of a turn."""

    def __init__(
        self,
        model: Model,
        tail: list[WireMessage],
        tools: Sequence[Tool],
        evidence: Evidence,
        made: Sequence[Call],
        recent: Sequence[bool],
        goal: Goal,
    ) -> None:
        """`made` are this turn's calls, and `recent` says of each earlier turn whether it had any."""
        self._model, self._tail, self._tools, self._evidence = model, tail, tools, evidence
        self.made, self._recent, self._goal = made, recent, goal
        self._called = {call.name for call in made if call.status == "ok"}
        self._words = relevance(evidence.question.text, tools)
        self._unused = [
            code for code in evidence.question.codes if not (evidence.used.holds(code) or evidence.results.holds(code))
        ]
        self._names: dict[str, float] = {}
        self.tried: list[list[Candidate]] = []  # each trial's calls

    def clues(self, odds: float) -> Features:
        """Returns what speaks for a call before one is written."""
        left = [tool for tool in self._tools if tool.name not in self._called]
        is_first = not self.made
        return {
            "odds": odds,
            "later": not is_first,
            "words": max((self._shared_words(tool) for tool in left), default=0),
            "code": bool(self._unused),
            "capital": is_first
            and any(
                word[0].isupper() and word != "I"
                for word in re.findall(r"(?<=[\w,] )\w+", self._evidence.question.text)
            ),
            "follows": is_first and any(self._recent[-1:]),
            "dull": is_first * sum(not one for one in self._recent[-3:]),
            "goal": max((self._goal_chance(tool) for tool in left), default=0),
            "link": any(map(self._is_linked, left)),
            "failed": bool(self.made) and self.made[-1].status == "error",
        }

    def features(self, candidate: Candidate, odds: float) -> Features:
        tool, evidence = candidate.tool, self._evidence
        fresh = [leaf for leaf in leaves(candidate.copied) if not evidence.used.holds(leaf)]
        asked = [leaf for leaf in fresh if evidence.question.holds(leaf)]
        return self.clues(odds) | {
            "name": self._names.get(tool.name, 0),
            "chance": math.exp(self._names.get(tool.name, 0)),
            "words": self._shared_words(tool),
            "value": candidate.logprob,
            "fresh": bool(asked),
            "copied": bool(fresh),
            "code": any(Text(*asked).holds(code) for code in self._unused),
            "spare": any(not Text(*leaves(candidate.call.arguments)).holds(code) for code in self._unused),
            "found": any(evidence.results.holds(leaf) for leaf in fresh if leaf not in asked),
            "goal": self._goal_chance(tool),
            "link": self._is_linked(tool),
            "again": tool.name in self._called,
            "bare": not candidate.call.arguments,
            "writes": may_write(tool),
            "finder": bool(self.tried and self.tried[0] and self.tried[0][0].lacking) and not candidate.lacking,
        }

    def _shared_words(self, tool: Tool) -> float:
        return math.log1p(self._words[tool.name])

    def _goal_chance(self, tool: Tool) -> float:
        is_open = self.made and tool.name not in self._called
        return math.exp(self._goal.names.get(tool.name, LEAST_LOGPROB) / 2) if is_open else 0

    def _is_linked(self, tool: Tool) -> bool:
        """Says whether the results have a field that one of the tool's required parameters is named after."""
        return any(self._evidence.results.holds(terms(name)[-1:]) for name in required(tool.told_parameters))

    async def best(self, odds: float, *, is_required: bool = False) -> tuple[list[Call], Candidate | None]:
        """Returns the calls to make, or else the one that came nearest."""
        await self.try_calls(odds)
        return self.choose(odds, is_required=is_required)

    async def try_calls(self, odds: float) -> None:
        """Tries the model's own choice, and then the tools that could still beat it."""
        blocked = self._goal.blocked
        self.tried.append(await self._write(blocked.tool if blocked and self.made else None))
        untried = [tool for tool in self._tools if not any(calls[0].tool is tool for calls in self.tried if calls)]
        # A tool that writes has to be the model's own first choice.
        rivals = [
            tool
            for tool in untried
            if not may_write(tool) or (tool.from_mcp and tool.read_only_hint is None and tool.needs_approval)
        ]
        for rival in sorted(rivals, key=lambda tool: -self._hope(tool, odds))[:MAX_RIVALS]:
            ready = [calls[0] for calls in self.tried if calls and not calls[0].lacking]
            if self._hope(rival, odds) <= max([0, *(self._score(one, odds) for one in ready)]):
                break
            self.tried.append(await self._write(rival))
        if not self.made:
            self._goal.names = self._names

    def _score(self, candidate: Candidate, odds: float) -> float:
        return score("call", self.features(candidate, odds))

    def _hope(self, tool: Tool, odds: float) -> float:
        """Returns the score that a call to a tool would have with the best values."""
        has_fields = bool(properties(tool.told_parameters))
        features = self.features(Candidate(Call(name=tool.name), tool), odds)
        best = {"bare": False, "spare": False, "copied": True, "code": bool(self._unused)}
        best |= {"found": features["link"], "fresh": bool(self._unused) or not self.made}
        return score("call", features | best if has_fields else features)

    def choose(self, odds: float, *, is_required: bool) -> tuple[list[Call], Candidate | None]:
        ranked = sorted(filter(None, self.tried), key=lambda calls: -self._score(calls[0], odds))
        good = [calls for calls in ranked if self._score(calls[0], odds) >= 0]
        ready = [calls for calls in good if not calls[0].lacking]
        own = self.tried[0][0] if self.tried and self.tried[0] else None
        self._goal.blocked = own if own and own.lacking and not self.made else None
        if chosen := ready or (sorted(ranked, key=lambda calls: bool(calls[0].lacking)) if is_required else []):
            return [one.call for one in chosen[0] if one is chosen[0][0] or self._adds(one, chosen[0])], None
        return [], own

    def is_wanted(self, candidate: Candidate, odds: float) -> bool:
        """Says whether the question is after such a call, though this one cannot be made."""
        return self._score(candidate, odds) >= 0 or odds >= 0

    def _adds(self, candidate: Candidate, calls: list[Candidate]) -> bool:
        """A small model tends to go on through its tools. A further call must have something of its own."""
        before = calls[: [one is candidate for one in calls].index(True)]
        used = Text(*(leaf for one in before for leaf in leaves(one.call.arguments)))
        if candidate.lacking or any(
            (one.call.name, one.call.arguments) == (candidate.call.name, candidate.call.arguments) for one in before
        ):
            return False
        has_own_value = any(
            self._evidence.question.holds(leaf) and not used.holds(leaf) for leaf in leaves(candidate.copied)
        )
        is_same_tool = any(one.tool is candidate.tool for one in before)
        return has_own_value or (
            candidate.logprob > math.log(0.5)
            and (
                (is_same_tool and not candidate.copied)
                or (not is_same_tool and self._words[candidate.tool.name] > 1 and not may_write(candidate.tool))
            )
        )

    async def _write(self, tool: Tool | None) -> list[Candidate]:
        """Returns the calls that the model writes, starting with `tool` if one is given."""
        start = wording.CALL_OPENING + (f"{tool.name}(" if tool else "")
        answer = await self._send(start, [tool] if tool else self._tools)
        if not tool:
            self._learn_names(answer)
        calls = self.read(answer)
        if calls and calls[0].lacking and (start := self._with_code(calls[0])):
            calls = self.read(answer := await self._send(start, [calls[0].tool])) or calls
        while (
            calls
            and len(calls) == len(read_written(answer.text))
            and not calls[-1].lacking
            and (len(calls) == 1 or self._adds(calls[-1], calls))
            and probabilities.chance_of_more(answer) >= ONE_MORE
        ):
            answer = await self._send(answer.text.rpartition("]")[0] + ",", self._tools)
            more = self.read(answer)[len(calls) :]
            calls += more
            if not more:
                break
        return calls

    def _with_code(self, candidate: Candidate) -> str:
        """A model that lacks an address or a code may have passed over the question's. Returns a call's start with it."""
        name, codes = candidate.lacking[0], [code for code in self._unused if re.search(r"[^\W\d]", code)]
        is_text = properties(candidate.tool.told_parameters).get(name, {}).get("type") == "string"
        is_first = name == required(candidate.tool.told_parameters)[0]
        if (
            len(codes) != 1
            or not (is_text and is_first)
            or ("@" in codes[0]) != ("email" in name.lower())
            or (is_id(name) and "@" in codes[0])
        ):
            return ""
        return f'{wording.CALL_OPENING}{candidate.tool.name}({name}="{self._evidence.question.as_typed(codes[0])}'

    async def _send(self, start: str, tools: Sequence[Tool]) -> Chunk:
        """Returns a list of calls as text. Where a reply cannot be given its start, a grammar makes it a call."""
        tail, model = self._tail, self._model
        sampling = {"temperature": 0, "logprobs": ALTERNATIVES, "options": COPYING, "max_tokens": model.call_room(tail)}
        if not model.can_prefill(tail):
            hinted = with_hint(tail, wording.AS_JSON)
            return await model.send(hinted, "call", None, None, format=calls_grammar(tools), think=False, **sampling)
        answer = await model.send(tail, "call", None, self._is_done(start), prefill=start, **sampling)
        return Chunk(
            start + answer.text, logprobs=[{"token": start, "logprob": 0}, *answer.logprobs] * bool(answer.logprobs)
        )

    def _is_done(self, start: str) -> Callable[[Chunk], bool]:
        def is_done(so_far: Chunk) -> bool:
            text = start + so_far.text
            written = read_written(text) if ")" in text else []
            rest = text[written[-1].end if written else 1 :].lstrip(", ")
            name = re.match(r"[\w.-]*", rest)
            name, after = (name[0], rest[name.end() :]) if name else ("", "")
            is_name = (
                find_tool(self._tools, name) and after.startswith("(")
                if after
                else any(tool.name.lower().startswith(name.lower()) for tool in self._tools)
            )
            if not is_name:
                return True
            calls = self.read(Chunk(text)) if written and not name else []
            return bool(calls) and (bool(calls[-1].lacking) or (len(calls) > 1 and not self._adds(calls[-1], calls)))

        return is_done

    def _learn_names(self, answer: Chunk) -> None:
        found = re.search(r'"name"\s*:\s*"|^\[(?!\s*\{)\s*', answer.text)
        if found and answer.logprobs:
            self._names = {tool.name: probabilities.logprob_of(answer, found.end(), tool.name) for tool in self._tools}

    def read(self, answer: Chunk) -> list[Candidate]:
        candidates, place = [], 0
        for written in read_written(answer.text, self._tools):
            place = max(answer.text.find(written.name, place), place) + len(written.name)
            if tool := find_tool(self._tools, written.name):
                values = written.arguments.items()
                logprobs = {
                    name: probabilities.value_logprob(answer, place, name, value)
                    for name, value in values
                    if value is not ...
                }
                call = Call(name=written.name, arguments=written.arguments, origin="guided")
                candidates.append(ground(call, tool, logprobs, self._evidence))
            place = max(place, written.end)
        return candidates
