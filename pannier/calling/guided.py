"""Tool calling for any model: the tools are described in the prompt, and calls are written under a grammar."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from pannier.calling import subset, wording
from pannier.calling.closing import close
from pannier.calling.leaks import Screen, is_call, names_tool, read_calls
from pannier.calling.listing import catalogue, listing, name_grammar
from pannier.calling.mode import MAX_ROUNDS, Head, instructions, notice_cap
from pannier.calling.plain import Plain
from pannier.calling.proposal import call_odds
from pannier.calling.search import Search
from pannier.calling.words import is_code
from pannier.memory.tokens import estimate
from pannier.messages import Call
from pannier.servers.base import Chunk, WireMessage

if TYPE_CHECKING:
    from pannier.chat.dialogue import Dialogue
    from pannier.chat.turn import Turn

# Log-odds of a call from which one is tried. A trial costs a second, and a missed call an invented answer.
WITH_CLUE = -5.0
WITHOUT_CLUE = -2.0
RELUCTANT = -3.0  # under this, only the model's own first choice of tool counts
AFTER_RESULTS = 0.0
INSISTS = 2.5  # short of this, a wish for another call is nearly always a wish to repeat the last
# Below these odds, a model that is asked again answers in words by itself.
ANSWERS_UNAIDED = -1.0
ALTERNATIVES = 10
SHORTLIST = 5


class Guided(Plain):
    name = "guided"

    def __init__(self, dialogue: Dialogue) -> None:
        super().__init__(dialogue)
        # A count that learns from replies could tip the list over its budget, and change the head, in mid-chat.
        budget = subset.budget(dialogue)
        tools = [wording.EXAMPLE_TOOL, *dialogue.tools]
        described = listing(tools)
        self._is_crowded = estimate(described) > budget
        if self._is_crowded:
            described = catalogue(subset.fitting(tools, lambda tool: estimate(f"{tool.name},"), budget * 3 // 4))
        self._head = Head(instructions(dialogue, wording.briefing(described)), wording.EXAMPLES)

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
        results = wording.digest(turn.question.sent or turn.question.text, turn.reply.calls) if turn.reply.calls else []
        await close(turn, [self._tail()[0], *results], self._closing_hint())

    async def _first_calls(self) -> list[Call] | None:
        search, settings = self._search, self._turn.dialogue.settings
        is_required, threshold = settings.tool_choice == "required", WITHOUT_CLUE
        if search.has_clue():
            # A template that dictates the reply's form hides the model's leaning.
            threshold = -math.inf if settings.template else WITH_CLUE
        written = [] if is_required else await self._attempt(threshold)
        if written is None:
            return None
        if self._is_crowded:
            await self._narrow(written)
            written = []
        is_reluctant = self._odds is not None and self._odds < RELUCTANT and not settings.template
        return await search.first_calls(written, is_required=is_required, is_reluctant=is_reluctant)

    async def _further_calls(self) -> list[Call] | None:
        turn, search = self._turn, self._search
        if denied := [call.name for call in turn.reply.calls if call.status == "denied"]:
            if len(denied) < len(turn.reply.calls) or turn.dialogue.settings.output_schema:
                return []
            # Left to word this, a small model may say that the deed is done.
            turn.write(wording.denied(denied))
            return None
        if calls := await search.follow_leads():
            return calls
        written = await self._attempt(AFTER_RESULTS)
        if written is None:
            return None
        return await search.further_calls(written) if self._odds is None or self._odds >= INSISTS or written else []

    async def _attempt(self, threshold: float) -> list[Call] | None:
        """Lets the model answer and returns None, unless it leans to a call. Returns then any that it wrote."""
        turn, dialogue = self._turn, self._turn.dialogue
        has_schema, tools = bool(dialogue.settings.output_schema), [wording.EXAMPLE_TOOL, *dialogue.tools]

        def leans_to_call(so_far: Chunk) -> bool:
            # After thinking, the first token is not the answer's, and the model has made up its own mind.
            self._odds = None if so_far.thinking else call_odds(so_far)
            return self._odds is not None and (self._odds >= threshold or has_schema or names_tool(so_far.text, tools))

        self._odds, screen = None, Screen((lambda _: None) if has_schema else turn.write)
        whole = await turn.request(self._tail(), "answer", screen.feed, leans_to_call, logprobs=ALTERNATIVES)
        is_leaning = self._odds is not None and (self._odds >= threshold or names_tool(whole.text, tools))
        if is_leaning or not (whole.text.strip() or whole.cut):
            return []
        if is_call(screen.held, tools, whole.cut):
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
        chosen = subset.fitting(likely, lambda tool: estimate(listing([tool])), subset.budget(dialogue) // 2)
        self._search.tools, self._shortlist = chosen, wording.shortlist(listing(chosen))
        subset.announce(turn, chosen)

    def _closing_hint(self) -> str:
        blocked = self._search.blocked
        if self._turn.reply.rounds:
            return ""
        if blocked and blocked.invented and (self._odds is None or self._odds >= RELUCTANT):
            return wording.ask_for(blocked.invented)
        if is_code(self._turn.question.text):
            return wording.NO_LOOKUP
        return "" if self._odds is not None and self._odds < ANSWERS_UNAIDED else wording.NO_TOOL
