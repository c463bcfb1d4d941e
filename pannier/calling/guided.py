"""Guided mode's step: the model answers unless a call is likely, and a call runs only if it scores well."""

from dataclasses import dataclass, field

from pannier.calling import probabilities, wording
from pannier.calling.caller import Caller
from pannier.calling.evidence import Evidence, Text, leaves
from pannier.calling.grounding import SURE, Candidate, may_write
from pannier.calling.languages import language_of
from pannier.calling.mode import Guided, is_open, with_hint
from pannier.calling.model import ALTERNATIVES, COPYING
from pannier.calling.proposals import Proposer
from pannier.calling.step import Goal, Step
from pannier.calling.trials import Trials
from pannier.core.messages import Call, Message, Round, asked_text
from pannier.search.words import terms
from pannier.servers.base import Chunk, Json, WireMessage
from pannier.tools.tool import Recipe

RECIPE_PATIENCE = 20  # characters; a reply that has not begun the arguments by then is prose


@dataclass
class GuidedCaller(Caller):
    mode: Guided
    _goal: Goal = field(default_factory=Goal)

    async def _next_calls(self) -> Round | None:
        mode = self.mode
        last = self.reply.rounds[-1].calls if self.reply.rounds else []
        self.reply.mode_data.hint = self._hint_after(last)
        if self._report_undone(last):
            return None
        is_for_other = mode.recipe_tool and not (last or mode.is_for_recipe(self.question.text))
        if is_for_other and (calls := await self._trials(self._step(), 0).best_calls()):
            return Round(calls=calls)
        if mode.recipe_tool and (not last or last[0].name == mode.recipe_tool[0].name):
            calls = await self._by_recipe(mode.recipe_tool[1])
            if calls or last:
                return Round(calls=calls)
        if not mode.taught and self._is_required:
            return self._required([])
        step, odds = self._step(), 0.0
        if last and step.is_first:
            odds = self._goal.odds
        elif not (self._is_required or (last and self.model.can_prefill(self.tail) and step.is_due(odds))):
            attempt = await self._attempt(step)
            if not isinstance(attempt, float):
                return attempt
            odds = attempt
        return await self._best_calls(self._trials(step, odds)) if mode.taught else Round()

    async def _best_calls(self, trials: Trials) -> Round:
        calls = await trials.best_calls(is_required=self._is_required)
        if self._is_required:
            return self._required(calls)
        if not (calls or self._is_about_last_results):
            calls = await trials.search()
        if not calls:
            self._drop(trials.own, trials.odds)
        return Round(calls=calls)

    def _hint_after(self, calls: list[Call]) -> str:
        """Where a server cannot go on with the model's own message, the answer is asked for."""
        is_stuck = is_open(self.tail) and not self.model.can_prefill(self.tail)
        return wording.request_answer(calls, self.question.sent or self.question.text) if is_stuck else ""

    def _report_undone(self, calls: list[Call]) -> bool:
        """Left to word a write that was denied or that returned false, a small model may say that the deed is done."""
        writes = {tool.name for tool in self.mode.tools if may_write(tool)}
        undone = [call for call in calls if call.status == "denied" or (call.name in writes and call.result == "false")]
        if not undone or self.mode.settings.output_schema:
            return False
        self.output.write(
            wording.undone(undone, [call for call in self.reply.calls if call.name in writes and call not in undone])
        )
        return True

    async def _by_recipe(self, recipe: Recipe) -> list[Call]:
        """A failed call gets one more try."""
        made = self.reply.calls
        if made and (len(made) > 1 or made[0].status != "error"):
            return []
        tail = with_hint(self.tail, wording.CORRECT_IT) if made else [self.mode.by_recipe(self.question, self.reply)]
        changes: Json = {"temperature": 0, "max_tokens": self.model.call_room(tail), **self._unthinking(tail)}

        def is_prose(so_far: Chunk) -> bool:
            return len(so_far.text) > RECIPE_PATIENCE and recipe.parse(so_far.text) is None

        options = COPYING | {"stop": list(recipe.stop)}
        whole = await self.model.send(tail, "call", None, is_prose, options=options, **changes)
        return [] if whole.cut else self._as_recipe(whole.text)

    def _as_recipe(self, text: str) -> list[Call]:
        found = ((tool.name, tool.recipe.parse(text)) for tool in self.mode.tools if tool.recipe)
        return [Call(name=name, arguments=arguments, origin="guided") for name, arguments in found if arguments]

    def _proposer(self, step: Step) -> Proposer:
        return Proposer(self.model, self.tail, step.tools, step.evidence)

    def _trials(self, step: Step, odds: float) -> Trials:
        return Trials(self._proposer(step), step, odds)

    def _step(self) -> Step:
        made, writes = self.reply.calls, {tool.name for tool in self.mode.tools if may_write(tool)}
        since = max((number + 1 for number, call in enumerate(made) if call.name in writes), default=0)
        results = [call.result for call in made if call.status == "ok"]
        earlier = [*self.context, *(text for turn in self.turns for text in _texts(*turn))]
        used = [leaf for call in made[since:] if call.status != "error" for leaf in leaves(call.arguments)]
        evidence = Evidence(
            question=Text(self.question.text),
            results=Text(*results),
            used=Text(*used),
            earlier=Text(*earlier),
            everything=Text(*earlier, *_texts(self.question, self.reply)),
            calls=[*(call for _, reply in self.turns for call in reply.calls), *made],
        )
        recent = [reply.calls for _, reply in self.turns]
        return Step(self.mode.taught, evidence, made, recent, self._goal)

    async def _attempt(self, step: Step) -> Round | float | None:
        """Lets the model answer, unless a trial is due. Returns then its log-odds of a call."""
        # A thinking model is asked for its first token without thinking, which is far quicker than its own decision.
        is_probe = self.thinks and not self.reply.rounds and self.model.can_prefill(self.tail)
        screen = self._screen()

        def odds_of(so_far: Chunk) -> float | None:
            odds = probabilities.call_odds(so_far)
            # A template may dictate the reply's first word, and so hide the model's leaning.
            return (
                max(odds, 0.0) if odds is not None and self.mode.settings.template and not self.reply.rounds else odds
            )

        def is_due(odds: float | None) -> bool:
            return odds is not None and step.is_due(odds)

        def is_enough(so_far: Chunk) -> bool:
            if self.reply.text or (odds := odds_of(so_far)) is None:
                return False
            if screen.held:
                return screen.holds_call and screen.held.lstrip().startswith(wording.CALL_OPENING)
            step.apology = probabilities.apology_chance(so_far)
            return is_probe or is_due(odds) or bool(self.mode.settings.output_schema or self._better_start(so_far))

        tail = with_hint(self.tail, self.reply.mode_data.hint)
        changes = self._answering(tail) | (self._unthinking(tail) if is_probe else {})
        whole = await self.model.send(tail, "answer", screen.feed, is_enough, **changes)
        odds = odds_of(whole)
        if screen.holds_call and not whole.cut and (calls := self._as_recipe(screen.held)):
            return Round(calls=calls)
        if screen.holds_call and whole.ending and (written := self._proposer(step).read(Chunk(screen.held))):
            return Round(calls=self._whole_calls(written))
        if screen.holds_call or not (whole.text.strip() or whole.cut) or (is_due(odds) and not self.reply.text):
            return odds or 0.0
        return self._release(screen)

    def _whole_calls(self, written: list[Candidate]) -> list[Call]:
        for candidate in written:
            if candidate.lacking:
                self._drop(candidate, 0)
        return [candidate.call for candidate in written if not candidate.lacking]

    def _drop(self, candidate: Candidate | None, odds: float) -> None:
        """Records a call that was written but not made, and steers the answer away from inventing its result."""
        lacking = candidate.lacking if candidate else []
        if candidate:
            reason = f"no {' or '.join(lacking)} was given" if lacking else "it is not likely to help"
            self.output.remark(f"A call to {candidate.call.name} was not run: {reason}.")
        if self.reply.rounds:
            return
        if candidate and lacking and candidate.name_logprob >= SURE:
            self.reply.mode_data.hint = wording.ask_for(lacking)
        elif odds >= 0:
            # Told that it may not know, a small model says so, also of what the last results hold.
            self.reply.mode_data.hint = wording.IN_WORDS if self._is_about_last_results else wording.NO_LOOKUP

    @property
    def _is_about_last_results(self) -> bool:
        results = " ".join(call.result for _, reply in self.turns[-1:] for call in reply.calls)
        return not set(terms(results)).isdisjoint(terms(f"{self.question.text} {self._goal.wish}"))

    def _better_start(self, so_far: Chunk) -> str:
        """Given a good result, a small model may still say that it cannot look things up. It then starts otherwise."""
        last = self.reply.rounds[-1].calls if self.reply.rounds else []
        is_wrong = probabilities.apologises(so_far) and last and all(map(wording.is_finding, last))
        return (
            probabilities.first_word(so_far, may_apologise=False)
            if is_wrong and self.model.can_prefill(self.tail)
            else ""
        )

    def _answering(self, tail: list[WireMessage]) -> Json:
        """A result is put into words as it is, and without thinking."""
        changes: Json = {"logprobs": ALTERNATIVES}
        if is_open(tail):
            # A model that goes on to another call must not go on to invent its result.
            options = COPYING | {"stop": [f"\n{wording.RESULT}"]}
            return changes | {"prefill": language_of(self.question.text).opening, "options": options}
        return changes | (self._unthinking(tail) | {"options": COPYING} if self.reply.rounds else {})

    def _unthinking(self, tail: list[WireMessage]) -> Json:
        """Some templates say at the very top whether to think, and `think` would have the whole prompt read again."""
        return {} if not self.thinks else {"prefill": ""} if self.model.can_prefill(tail) else {"think": False}


def _texts(question: Message, reply: Message) -> list[str]:
    return [asked_text(question, reply), reply.text, *(call.result for call in reply.calls)]
