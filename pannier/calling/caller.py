"""Decides each step of a turn: which calls to make next, or else the answer."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pannier.calling import probabilities
from pannier.calling.grounding import may_write
from pannier.calling.mode import Mode, with_hint
from pannier.calling.model import Model
from pannier.calling.screen import Screen
from pannier.core.errors import PannierError
from pannier.core.messages import Call, Message, Round
from pannier.prompts.grammar import PROSE, for_grammar
from pannier.prompts.prompt import PastTurn
from pannier.search.words import words
from pannier.servers.base import Chunk, Json, WireMessage
from pannier.tools.validate import find_tool, validate
from pannier.tools.written import is_call

# Words with which a user asks to be shown a call, not to have it made.
_EXAMPLE = re.compile(r"ex[ae]mp[lo]\w*|ejemplos?|esempi\w*|beispiel\w*|пример\w*|samples?|syntax|json|sql|例.|.例")


@dataclass(frozen=True)
class Output:
    write: Callable[[str], None] = lambda text: None  # gets the answer
    notice: Callable[[str], None] = lambda text: None  # for the chat
    remark: Callable[[str], None] = lambda text: None  # for Inspect


@dataclass
class Caller:
    """Lasts one turn. This one, for a chat without tools, only answers."""

    mode: Mode
    model: Model
    question: Message
    reply: Message
    turns: Sequence[PastTurn]
    context: Sequence[str]  # the system prompt, the pins and the summary
    thinks: bool
    output: Output
    _steps: int = 0

    async def next_round(self) -> Round | None:
        """Returns the calls to make next, or None once the answer has been written."""
        self._steps += 1
        round_ = await self._next_calls()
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

    async def _next_calls(self) -> Round | None:
        """Returns None if it wrote the answer, and a round without calls if the answer is still to be asked for."""
        return Round()

    def _required(self, calls: list[Call]) -> Round:
        if not calls:
            raise PannierError("A tool call was required, but the model wrote none; retry, or set tool choice to auto.")
        return Round(calls=calls)

    async def answer(self) -> None:
        """Gets an answer with no further call, under a grammar if the model will not stop calling."""
        if not self.mode.tools or self.mode.settings.output_schema:
            grammar = for_grammar(self.mode.settings.output_schema)
            await self.model.send(self.tail, "answer", self.output.write, None, format=grammar)
            return
        self.reply.mode_data.hint = self._closing_hint()
        tail, screen, before = with_hint(self.tail, self.reply.mode_data.hint), self._screen(), self.reply.text

        def has_strayed(so_far: Chunk) -> bool:
            return screen.holds_call or bool(self._better_start(so_far))

        whole = await self.model.send(tail, "answer", screen.feed, has_strayed, **self._answering(tail))
        if not screen.holds_call:
            screen.release()
        if self.reply.text.strip() == before.strip() and not (whole.cut and whole.thinking):
            self.output.remark("The model did not begin an answer in words, so it was made to.")
            await self._insist(tail, self._better_start(whole) or probabilities.first_word(whole))

    async def _insist(self, tail: list[WireMessage], first_word: str) -> None:
        from json_repair import loads

        if first_word and self.model.can_prefill(tail):
            changes = self._answering(tail)
            changes["prefill"] = changes.get("prefill", "") + first_word
            self.output.write(first_word.lstrip())
            await self.model.send(tail, "answer", self.output.write, None, **changes)
            return
        # Listening, though to nothing, lets the turn know if the answer was cut.
        whole = await self.model.send(tail, "answer", lambda _: None, None, format=PROSE, think=False)
        value = loads(whole.text)
        text = value.get("answer") if isinstance(value, dict) else whole.text
        if isinstance(text, str) and text.strip() and not is_call(text):
            self.output.write(text)
        elif self.reply.calls:
            self.output.notice("The model never answered, so the reply is what the tools returned.")
            self.output.write("\n\n".join(call.result for call in self.reply.calls))

    def _better_start(self, so_far: Chunk) -> str:
        """Returns the word that the answer should begin with, if it has begun badly."""
        return ""

    def _closing_hint(self) -> str:
        return self.reply.mode_data.hint

    def _answering(self, tail: list[WireMessage]) -> Json:
        """Returns the changes to a request for the answer."""
        return {}

    def _screen(self) -> Screen:
        """Under an output schema, only the closing request's text is the answer."""
        write = (lambda _: None) if self.mode.settings.output_schema else self.output.write
        return Screen(self.mode.tools, write, shows_examples=any(map(_EXAMPLE.fullmatch, words(self.question.text))))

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
                self.output.remark(f"The model repeated a call to {call.name}, which was not run again.")
            else:
                made.append(call)
                fresh.append(call)
        return fresh
