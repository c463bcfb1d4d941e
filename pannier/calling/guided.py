"""Tool calling for any model: the tools are described in the prompt, and calls are written under a grammar."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from pannier.calling import subset, wording
from pannier.calling.closing import close
from pannier.calling.leaks import Screen, is_call, read_calls
from pannier.calling.listing import catalogue, listing, name_grammar
from pannier.calling.mode import MAX_ROUNDS, Head, instructions, notice_cap
from pannier.calling.plain import Plain
from pannier.calling.proposal import call_odds
from pannier.calling.search import Search
from pannier.messages import Call
from pannier.servers.base import Chunk, WireMessage

if TYPE_CHECKING:
    from pannier.chat.dialogue import Dialogue
    from pannier.chat.turn import Turn

# Log-odds of a call from which one is tried: by the model's own wish, and where the question gives a clue.
OWN_WISH = 0.0
WITH_CLUE = -1.0
ALTERNATIVES = 10
SHORTLIST = 5


class Guided(Plain):
    name = "guided"

    def __init__(self, dialogue: Dialogue) -> None:
        super().__init__(dialogue)
        count, budget = dialogue.counter.text, subset.budget(dialogue)
        described = listing(dialogue.tools)
        self._is_crowded = count(described) > budget
        if self._is_crowded:
            described = catalogue(subset.fitting(dialogue.tools, lambda tool: count(f"{tool.name},"), budget // 2))
        self._head = Head(instructions(dialogue, wording.briefing(described)))

    def head(self) -> Head:
        return self._head

    async def answer(self, turn: Turn) -> None:
        await _Answer(self, turn, self._is_crowded).give()


class _Answer:
    def __init__(self, mode: Guided, turn: Turn, is_crowded: bool) -> None:
        self._mode, self._turn, self._is_crowded = mode, turn, is_crowded
        self._search = Search(turn, self._tail)
        self._shortlist = ""
        self._odds: float | None = None

    def _tail(self) -> list[WireMessage]:
        tail = self._mode.so_far(self._turn.question, self._turn.reply)
        if self._shortlist:
            tail[0]["content"] = f"{self._shortlist}\n\n{tail[0]['content']}"
        return tail

    async def give(self) -> None:
        turn = self._turn
        for _ in range(MAX_ROUNDS):
            calls = await (self._further_calls() if turn.reply.rounds else self._first_calls())
            if calls is None:
                return
            if not calls:
                break
            await self._search.run(calls)
        else:
            notice_cap(turn)
        await close(turn, self._tail(), self._closing_hint())

    async def _first_calls(self) -> list[Call] | None:
        search, is_required = self._search, self._turn.dialogue.settings.tool_choice == "required"
        written = [] if is_required else await self._attempt(WITH_CLUE if search.has_clue() else OWN_WISH)
        if written is None:
            return None
        if self._is_crowded:
            await self._narrow(written)
            written = []
        return await search.first_calls(written, is_required=is_required)

    async def _further_calls(self) -> list[Call] | None:
        search = self._search
        if any(call.status == "denied" for call in self._turn.reply.calls):
            return []
        if (search.next_tools() or search.unused_identifiers()) and (calls := await search.further_calls()):
            return calls
        written = await self._attempt(OWN_WISH)
        return None if written is None else await search.further_calls(written, is_own_wish=True)

    async def _attempt(self, threshold: float) -> list[Call] | None:
        """Lets the model answer and returns None, unless it leans to a call. Returns then any that it wrote."""
        turn, dialogue = self._turn, self._turn.dialogue
        has_schema = bool(dialogue.settings.output_schema)

        def leans_to_call(so_far: Chunk) -> bool:
            # After thinking, the first token is not the answer's, and the model has made up its own mind.
            self._odds = None if so_far.thinking else call_odds(so_far)
            return self._odds is not None and (self._odds >= threshold or has_schema)

        self._odds, screen = None, Screen((lambda _: None) if has_schema else turn.write)
        whole = await turn.request(self._tail(), "answer", screen.feed, leans_to_call, logprobs=ALTERNATIVES)
        if (-math.inf if self._odds is None else self._odds) >= threshold or not (whole.text.strip() or whole.cut):
            return []
        if is_call(screen.held, dialogue.tools, whole.cut):
            return read_calls(screen.held, dialogue.tools, "guided")
        screen.release()
        if has_schema:
            await close(turn, self._tail(), "")
        return None

    async def _narrow(self, written: list[Call]) -> None:
        """Describes a few tools beside the question: the model's pick by name, and those that share its words."""
        turn, dialogue = self._turn, self._turn.dialogue
        named = " ".join(f'"{call.name}"' for call in written)
        if not named:
            grammar = name_grammar(dialogue.tools)
            whole = await turn.request(
                self._tail(), "shortlist", format=grammar, max_tokens=96, temperature=0, think=False
            )
            named = whole.text
        picked = [tool for tool in dialogue.tools if f'"{tool.name}"' in named]
        likely = subset.distinct([*picked, *subset.likeliest(turn)])[:SHORTLIST] or dialogue.tools[:SHORTLIST]
        chosen = subset.fitting(
            likely, lambda tool: dialogue.counter.text(listing([tool])), subset.budget(dialogue) // 2
        )
        self._search.tools, self._shortlist = chosen, wording.shortlist(listing(chosen))
        subset.announce(turn, chosen)

    def _closing_hint(self) -> str:
        if self._turn.reply.rounds:
            return wording.FROM_RESULTS
        blocked = self._search.blocked
        return wording.ask_for(blocked.tool, blocked.invented) if blocked else wording.NO_TOOL
