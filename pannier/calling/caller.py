"""Decides each step of a turn: which calls to make next, or else the answer."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pannier.calling import probabilities, wording
from pannier.calling.evidence import Evidence, Text, leaves
from pannier.calling.grounding import Candidate, may_write
from pannier.calling.mode import Guided, Mode, with_hint
from pannier.calling.model import ALTERNATIVES, COPYING, Model
from pannier.calling.scoring import score
from pannier.calling.screen import Screen
from pannier.calling.trials import Goal, Trials
from pannier.core.errors import PannierError, UnreadableCall
from pannier.core.messages import Call, CallOrigin, Message, Round, asked_text
from pannier.prompts.grammar import PROSE, calls_grammar, for_grammar
from pannier.prompts.prompt import PastTurn
from pannier.search.words import words
from pannier.servers.base import Chunk, Json, WireMessage
from pannier.tools.tool import Recipe, Tool
from pannier.tools.validate import find_tool, validate
from pannier.tools.written import is_call, read_calls

RECIPE_PATIENCE = 20  # characters; a reply that has not begun the arguments by then is prose
# Words with which a user asks to be shown a call, not to have it made.
_EXAMPLE = re.compile(r"ex[ae]mp[lo]\w*|ejemplos?|esempi\w*|beispiel\w*|пример\w*|samples?|syntax|json|例.|.例")


@dataclass
class Caller:
    """Lasts one turn."""

    mode: Mode
    model: Model
    question: Message
    reply: Message
    turns: Sequence[PastTurn]
    context: Sequence[str]  # the system prompt, the pins and the summary
    thinks: bool
    write: Callable[[str], None]
    remark: Callable[[str], None]
    notice: Callable[[str], None]
    _goal: Goal = field(default_factory=Goal)
    _first_word: str = ""  # with which the model would have answered
    _steps: int = 0

    async def next_round(self) -> Round | None:
        """Returns the calls to make next, or None once the answer has been written."""
        self._steps += 1
        if not self.mode.tools:
            round_: Round | None = Round()
        elif isinstance(self.mode, Guided):
            round_ = await self._guided(self.mode)
        else:
            round_ = await self._native()
        if round_ and (calls := self._without_repeats(round_.calls)):
            return round_.model_copy(update={"calls": calls})
        if round_:
            await self.answer()
        return None

    @property
    def tail(self) -> list[WireMessage]:
        return self.mode.so_far(self.question, self.reply)

    @property
    def _is_required(self) -> bool:
        return self.mode.settings.tool_choice == "required" and self._steps == 1

    async def _native(self) -> Round | None:
        """The model is believed. A grammar steps in only when a call is required, unreadable or invalid again."""
        if self._is_required:
            return await self._required(await self._under_grammar(self.mode.tools, "guided"))
        screen, tail = self._screen(), self.tail
        try:
            whole = await self.model.send(tail, "answer", screen.feed, None)
            if whole.cut and (whole.calls or screen.holds_call or screen.held == whole.text):
                self.remark("The reply length cut off a tool call, so it was tried again with more room.")
                screen = Screen(self.mode.tools, lambda _: None)
                room = self.model.call_room(tail)
                whole = await self.model.send(tail, "call", screen.feed, None, max_tokens=room, think=False)
        except UnreadableCall:
            whole = Chunk()
        if whole.calls:
            calls = [Call(name=call["name"], arguments=call.get("arguments") or {}) for call in whole.calls]
            return Round(calls=await self._mended(calls), opaque=whole.opaque)
        if calls := self._held_calls(screen):
            return Round(calls=calls)
        # An empty list is how some models say that no tool is needed.
        if re.search(r"\[\s*\]", screen.held) and "{" not in screen.held and screen.holds_call:
            return Round()
        if screen.holds_call or not (whole.text.strip() or (self.reply.rounds and whole.ending)):
            self.remark("The model's tool call could not be read, so it was asked again under a grammar.")
            return Round(calls=await self._under_grammar(self.mode.tools, "retried"))
        return self._release(screen)

    async def _mended(self, calls: list[Call]) -> list[Call]:
        """The first invalid call goes back with its error. If the next is invalid too, a grammar writes it."""

        def is_invalid(call: Call) -> bool:
            tool = find_tool(self.mode.tools, call.name)
            return tool is None or bool(validate(tool, call.arguments).problem)

        name = calls[0].name
        if (
            len(calls) > 1
            or not is_invalid(calls[0])
            or not any(one.name == name and is_invalid(one) for one in self.reply.calls)
        ):
            return calls
        self.remark(f"The call to {name} was invalid again, so it was written under a grammar.")
        tool = find_tool(self.mode.tools, name)
        return await self._under_grammar([tool] if tool else self.mode.tools, "retried") or calls

    async def _under_grammar(self, tools: Sequence[Tool], origin: CallOrigin) -> list[Call]:
        tail = with_hint(self.tail, wording.AS_JSON)
        limits: Json = {"format": calls_grammar(tools), "max_tokens": self.model.call_room(tail), "think": False}
        whole = await self.model.send(tail, "call", None, None, **limits)
        parsed = [Call(name=one["name"], arguments=one.get("arguments") or {}, origin=origin) for one in whole.calls]
        return parsed or read_calls(whole.text, tools, origin)

    async def _required(self, calls: list[Call]) -> Round:
        if not calls:
            raise PannierError("A tool call was required, but the model wrote none; retry, or set tool choice to auto.")
        return Round(calls=calls)

    async def _guided(self, mode: Guided) -> Round | None:
        """The model may answer unless a call is likely. Then calls are tried, and the best runs if it is good enough."""
        last = self.reply.rounds[-1].calls if self.reply.rounds else []
        if self._report_undone(last):
            return None
        if mode.recipe_tool and (not last or last[0].name == mode.recipe_tool[0].name):
            calls = await self._by_recipe(mode, *mode.recipe_tool)
            if calls or last:
                return Round(calls=calls)
        if not mode.taught:
            return await self._required([]) if self._is_required else Round()
        trials, odds = self._trials(mode), 0.0
        if not self._is_required:
            attempt = await self._attempt(trials)
            if not isinstance(attempt, float):
                return attempt
            odds = attempt
        calls, nearest = await trials.best(odds, is_required=self._is_required)
        if self._is_required:
            return await self._required(calls)
        if not calls and nearest:
            self._drop(nearest, trials.is_wanted(nearest, odds))
        return Round(calls=calls)

    def _report_undone(self, calls: list[Call]) -> bool:
        """Left to word a write that was denied or that returned false, a small model may say that the deed is done."""
        writes = {tool.name for tool in self.mode.tools if may_write(tool)}
        undone = [call for call in calls if call.status == "denied" or (call.name in writes and call.result == "false")]
        if not undone or self.mode.settings.output_schema:
            return False
        self.write(
            wording.undone(undone, [call for call in self.reply.calls if call.name in writes and call not in undone])
        )
        return True

    async def _by_recipe(self, mode: Guided, tool: Tool, recipe: Recipe) -> list[Call]:
        """A failed call gets one more try."""
        made = self.reply.calls
        if made and (len(made) > 1 or made[0].status != "error"):
            return []
        tail = with_hint(self.tail, wording.CORRECT_IT) if made else [mode.by_recipe(self.question, self.reply)]
        changes: Json = {"temperature": 0, "max_tokens": self.model.call_room(tail), **self._unthinking(tail)}

        def is_prose(so_far: Chunk) -> bool:
            return len(so_far.text) > RECIPE_PATIENCE and recipe.parse(so_far.text) is None

        options = COPYING | {"stop": list(recipe.stop)}
        whole = await self.model.send(tail, "call", None, is_prose, options=options, **changes)
        arguments = None if whole.cut else recipe.parse(whole.text)
        return [Call(name=tool.name, arguments=arguments, origin="guided")] if arguments else []

    def _trials(self, mode: Guided) -> Trials:
        made, writes = self.reply.calls, {tool.name for tool in mode.tools if may_write(tool)}
        since = max((number + 1 for number, call in enumerate(made) if call.name in writes), default=0)
        results = [call.result for call in made if call.status == "ok"]
        said = list(self.context)
        for question, reply in [*self.turns, (self.question, self.reply)]:
            said += [asked_text(question, reply), reply.text, *(call.result for call in reply.calls)]
        used = [leaf for call in made[since:] for leaf in leaves(call.arguments)]
        evidence = Evidence(Text(self.question.text), Text(*results), Text(*used), Text(*said))
        recent = [bool(reply.calls) for _, reply in self.turns]
        return Trials(self.model, self.tail, mode.taught, evidence, made, recent, self._goal)

    async def _attempt(self, trials: Trials) -> Round | float | None:
        """Lets the model answer, unless a trial is due. Returns then its log-odds of a call."""
        # A thinking model is asked for its first token without thinking, which is far quicker than its own decision.
        is_probe = self.thinks and not self.reply.rounds and self.model.can_prefill(self.tail)
        screen = self._screen()

        def is_due(odds: float | None) -> bool:
            return odds is not None and score("trial", trials.clues(odds)) >= 0

        def is_enough(so_far: Chunk) -> bool:
            odds = probabilities.call_odds(so_far)
            if odds is None or (len(so_far.logprobs) > 1 and (self.reply.text or screen.held)):
                return odds is not None and screen.holds_call
            return is_probe or is_due(odds) or bool(self.mode.settings.output_schema)

        changes: Json = {"logprobs": ALTERNATIVES, **self._answering(self.tail, may_think=not is_probe)}
        whole = await self.model.send(self.tail, "answer", screen.feed, is_enough, **changes)
        odds, self._first_word = probabilities.call_odds(whole), probabilities.first_word(whole)
        if odds is None and screen.holds_call and (written := trials.read(Chunk(screen.held))):
            return Round(calls=self._whole_calls(written))
        if screen.holds_call or not (whole.text.strip() or whole.cut) or (is_due(odds) and not self.reply.text):
            return max(odds or 0.0, 0.0) if screen.holds_call else odds or 0.0
        return Round() if is_probe and whole.ending is None else self._release(screen)

    def _whole_calls(self, written: list[Candidate]) -> list[Call]:
        for candidate in written:
            if candidate.lacking:
                self._drop(candidate, is_wanted=True)
        return [candidate.call for candidate in written if not candidate.lacking]

    def _drop(self, candidate: Candidate, is_wanted: bool) -> None:
        """Records a call that was written but not made, and steers the answer away from inventing its result."""
        reason = f"no {' or '.join(candidate.lacking)} was given" if candidate.lacking else "it is not likely to help"
        self.remark(f"A call to {candidate.call.name} was not run: {reason}.")
        if is_wanted and not self.reply.rounds:
            self.reply.mode_data.hint = wording.ask_for(candidate.lacking) if candidate.lacking else wording.NO_LOOKUP

    async def answer(self) -> None:
        """Gets an answer with no further call, under a grammar if the model will not stop calling."""
        if not self.mode.tools or self.mode.settings.output_schema:
            grammar = for_grammar(self.mode.settings.output_schema)
            await self.model.send(self.tail, "answer", self.write, None, format=grammar)
            return
        is_guided, before = isinstance(self.mode, Guided), self.reply.text
        self.reply.mode_data.hint = self.reply.mode_data.hint if is_guided else wording.ANSWER_NOW
        tail, screen = with_hint(self.tail, self.reply.mode_data.hint), self._screen()
        whole = await self.model.send(tail, "answer", screen.feed, lambda _: screen.holds_call, **self._answering(tail))
        if not screen.holds_call:
            screen.release()
        if self.reply.text.strip() == before.strip() and not (whole.cut and whole.thinking):
            await self._insist(tail)

    async def _insist(self, tail: list[WireMessage]) -> None:
        from json_repair import loads

        self.remark("The model gave no answer in words, so it was asked again in a form that allows nothing else.")
        if self._first_word and self.model.can_prefill(tail):
            self.write(self._first_word)
            await self.model.send(
                tail, "answer", self.write, None, **self._answering(tail) | {"prefill": self._first_word}
            )
            return
        # Listening, though to nothing, lets the turn know if the answer was cut.
        whole = await self.model.send(tail, "answer", lambda _: None, None, format=PROSE, think=False)
        value = loads(whole.text)
        text = value.get("answer") if isinstance(value, dict) else whole.text
        if isinstance(text, str) and text.strip() and not is_call(text):
            self.write(text)
        elif self.reply.calls:
            self.notice("The model never answered, so the reply is what the tools returned.")
            self.write("\n\n".join(call.result for call in self.reply.calls))

    def _answering(self, tail: list[WireMessage], may_think: bool = True) -> Json:
        """In guided mode, a result is put into words as it is, and without thinking."""
        is_report = isinstance(self.mode, Guided) and bool(self.reply.rounds)
        unthinking = self._unthinking(tail) if is_report or not may_think else {}
        return unthinking | ({"options": COPYING} if is_report else {})

    def _unthinking(self, tail: list[WireMessage]) -> Json:
        """Some templates say at the very top whether to think, and `think` would have the whole prompt read again."""
        return {} if not self.thinks else {"prefill": ""} if self.model.can_prefill(tail) else {"think": False}

    def _screen(self) -> Screen:
        """Under an output schema, only the closing request's text is the answer."""
        write = (lambda _: None) if self.mode.settings.output_schema else self.write
        return Screen(self.mode.tools, write, shows_examples=any(map(_EXAMPLE.fullmatch, words(self.question.text))))

    def _held_calls(self, screen: Screen) -> list[Call]:
        return read_calls(screen.held, self.mode.tools, "recovered") if screen.holds_call else []

    def _release(self, screen: Screen) -> Round | None:
        screen.release()
        return None if self.reply.text.strip() else Round()

    def _without_repeats(self, calls: list[Call]) -> list[Call]:
        """A read may run again once something was written. A tool that is known to write never does."""

        def identity(call: Call) -> str:
            tool = find_tool(self.mode.tools, call.name)
            told = [tool.name, validate(tool, call.arguments).arguments] if tool else [call.name, call.arguments]
            return json.dumps(told, sort_keys=True)

        made, fresh = list(self.reply.calls), []
        for call in calls:
            same = [number for number, one in enumerate(made) if identity(one) == identity(call)]
            tool, between = find_tool(self.mode.tools, call.name), made[max(same, default=0) + 1 :]
            is_write = tool and tool.writes and (not tool.from_mcp or tool.read_only_hint is False)
            has_changed = any((other := find_tool(self.mode.tools, one.name)) and may_write(other) for one in between)
            if same and (is_write or not has_changed):
                self.remark(f"The model repeated a call to {call.name}, which was not run again.")
            else:
                made.append(call)
                fresh.append(call)
        return fresh
