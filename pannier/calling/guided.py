"""Tool calling for any model: the tools are taught in the prompt, and calls are written under a grammar."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from pannier.calling import subset, wording
from pannier.calling.closing import close
from pannier.calling.leaks import Screen, is_call, names_tool, read_calls
from pannier.calling.lessons import course, lesson
from pannier.calling.listing import wish_grammar
from pannier.calling.mode import MAX_ROUNDS, Setup, answer_options, instructions, notice_cap
from pannier.calling.plain import Plain
from pannier.calling.proposal import call_odds
from pannier.calling.search import ALTERNATIVES, Search
from pannier.calling.witness import Witness
from pannier.calling.words import is_code
from pannier.core.messages import Call
from pannier.prompts.prompt import Head
from pannier.prompts.tokens import MESSAGE_TOKENS, estimate
from pannier.servers.base import Chunk, Json, WireMessage
from pannier.tools.tool import Tool

if TYPE_CHECKING:
    from pannier.chat.turn import Turn

# These are log-odds that the model's reply opens with a call.
LOWEST_ODDS = -5.0  # under this, they tell no more
# Each recent answer in words lowers the odds by about this, whatever is asked next.
DULLING, DULLING_TURNS = 0.8, 3
AFTER_RESULTS = 0.0
INSISTS = 2.5  # short of this, a wish for another call is nearly always a wish to repeat the last
# Below these odds, a model that is asked again answers in words by itself.
ANSWERS_UNAIDED = -2.0
SHORTLIST = 4
WISH_TOKENS = 12


class Guided(Plain):
    name = "guided"

    def __init__(self, dialogue: Setup) -> None:
        super().__init__(dialogue)
        tools, budget = dialogue.tools, subset.budget(dialogue)
        self._is_crowded = sum(map(_cost, tools)) > budget
        taught = subset.fitting(tools, _cost, budget // 4) if self._is_crowded else tools
        self._head = Head(instructions(dialogue), course(taught))

    def head(self) -> Head:
        return self._head

    async def answer(self, turn: Turn) -> None:
        await _Answer(self, turn, self._is_crowded).give()


def _cost(tool: Tool) -> int:
    # A count that learns from replies could tip the tools over their budget, and change the head, in mid-chat.
    return sum(estimate(message["content"]) + MESSAGE_TOKENS for message in lesson(tool))


class _Answer:
    def __init__(self, mode: Guided, turn: Turn, is_crowded: bool) -> None:
        self._mode, self._turn, self._is_crowded = mode, turn, is_crowded
        self._search = Search(turn, self._tail)
        self._lessons: list[WireMessage] = []  # of the shortlist
        self._odds: float | None = None

    def _tail(self) -> list[WireMessage]:
        return [*self._lessons, *self._mode.so_far(self._turn.question, self._turn.reply)]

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
        await close(turn, [self._mode.so_far(turn.question, turn.reply)[0], *results], self._closing_hint())

    async def _first_calls(self) -> list[Call] | None:
        search, is_required = self._search, self._turn.dialogue.settings.tool_choice == "required"
        written = [] if is_required else await self._attempt(search.least_odds())
        if written is None:
            return None
        if self._is_crowded:
            await self._narrow(written)
            written = []
        return await search.first_calls(written, self._leaning(), is_required=is_required)

    def _leaning(self) -> float:
        """Returns the model's log-odds of a call, corrected for what is known to hide them."""
        if self._odds is None or self._turn.dialogue.settings.template:
            return 0
        recent = self._turn.dialogue.past.turns[-DULLING_TURNS:]
        leaning = max(self._odds, LOWEST_ODDS) + DULLING * sum(not reply.calls for _, reply in recent)
        return leaning / 2 if self._is_crowded else leaning  # in a crowd, it had not yet met the right tools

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
        has_schema, tools = bool(dialogue.settings.output_schema), dialogue.tools

        def is_enough(so_far: Chunk) -> bool:
            # After thinking, the first token is not the answer's, and the model has made up its own mind.
            self._odds = None if so_far.thinking else call_odds(so_far)
            return is_leaning(so_far) or witness.has_given_up or (has_schema and self._odds is not None)

        def is_leaning(so_far: Chunk) -> bool:
            return self._odds is not None and (self._odds >= threshold or names_tool(so_far.text, tools))

        self._odds, witness = None, Witness(turn)
        screen = Screen((lambda _: None) if has_schema else witness.write)
        sampling: Json = {"logprobs": ALTERNATIVES, "options": answer_options(turn)}
        whole = await turn.request(self._tail(), "answer", screen.feed, is_enough, **sampling)
        if is_leaning(whole) or not (whole.text.strip() or whole.cut):
            return []
        if is_call(screen.held, tools, whole.cut):
            return read_calls(screen.held, dialogue.tools, "guided")
        screen.release()
        if not witness.settle(whole.cut):
            turn.notice("The model's first answer held nothing from the results, so it was asked again.")
            self._odds = -math.inf
            return []
        if has_schema:
            await close(turn, self._tail(), "")
        return None

    async def _narrow(self, written: list[Call]) -> None:
        """Teaches a few tools beside the question, chosen by its words and by the tool that the model wishes for."""
        turn, dialogue = self._turn, self._turn.dialogue
        wish = " ".join(call.name for call in written)
        if not wish:
            whole = await turn.request(
                self._tail(), "shortlist", format=wish_grammar(), max_tokens=WISH_TOKENS, temperature=0, think=False
            )
            wish = whole.text.partition(":")[2]
        likely = subset.likeliest(turn, wish)[:SHORTLIST] or dialogue.tools[:SHORTLIST]
        chosen = subset.fitting(likely, _cost, subset.budget(dialogue) // 2)
        self._lessons = [message for tool in reversed(chosen) for message in lesson(tool)]
        # Across the lessons, a small model would lose sight of the results that a follow-up is about.
        last = [self._mode.replay(*one) for one in dialogue.past.turns[-1:] if one[1].calls]
        if last and dialogue.counter.messages(last[0]) < subset.budget(dialogue) // 4:
            self._lessons += last[0]
        self._search.offer(chosen)
        subset.announce(turn, chosen)

    def _closing_hint(self) -> str:
        blocked = self._search.blocked
        if self._turn.reply.rounds:
            return ""
        if blocked:
            return wording.ask_for(blocked.lacking)
        if is_code(self._turn.question.text):
            return wording.NO_LOOKUP
        return "" if self._odds is not None and self._odds < ANSWERS_UNAIDED else wording.NO_TOOL
