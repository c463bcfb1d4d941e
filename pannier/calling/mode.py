"""How tools, calls and results stand in a prompt."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

from pannier.calling import wording
from pannier.calling.languages import language_of
from pannier.core.messages import Call, Message
from pannier.core.settings import Settings
from pannier.prompts.output import schema_instruction
from pannier.prompts.prompt import ACKNOWLEDGEMENT, Head
from pannier.prompts.tokens import estimate
from pannier.search.ranking import scores
from pannier.search.words import terms, words
from pannier.servers.base import ModelInfo, WireMessage
from pannier.tools.schema import properties
from pannier.tools.tool import Recipe, Tool

# From this size on, a model that was trained to call tools is left to do so. Those sold as 7B may have a little less.
STRONG_PARAMETERS = 6_500_000_000
TINY_PARAMETERS = 1_000_000_000  # a smaller model loses sight of the question after any result
TOOLS_SHARE = 0.4  # of the window
INLINE = 800  # characters; after longer results, a small model has to hear the question again
SHORTLIST = 4  # the tools that are described beside a question when not all fit
# What a question speaks of without the words, by the form of something in it.
_IMPLIED = {re.compile("@"): "email", re.compile(r"^[^@]+\.(txt|md|csv|json|ya?ml|toml|ini|log|py|js)$"): "read file"}


def auto_mode(model: ModelInfo) -> Literal["native", "guided"]:
    is_small = 0 < model.parameters < STRONG_PARAMETERS
    return "native" if "tools" in model.capabilities and not is_small else "guided"


def relevance(question: str, tools: Sequence[Tool]) -> dict[str, float]:
    """Scores each tool by the rare words that it shares with a question."""
    implied = [meaning for pattern, meaning in _IMPLIED.items() if any(map(pattern.search, words(question)))]
    found = scores(" ".join([question, *implied]), map(searched_text, tools))
    return {tool.name: score for tool, score in zip(tools, found, strict=True)}


def searched_text(tool: Tool) -> str:
    fields = properties(tool.told_parameters).items()
    told = [f"{name} {field.get('description', '')} {field.get('enum', '')}" for name, field in fields]
    return " ".join([tool.name, tool.name, tool.description, *tool.examples, *told])


def _likeliest(question: str, tools: Sequence[Tool]) -> list[Tool]:
    found = relevance(question, tools)
    return sorted((tool for tool in tools if found[tool.name]), key=lambda tool: -found[tool.name])


def with_hint(tail: list[WireMessage], hint: str) -> list[WireMessage]:
    """Adds words for the model at the very end, where they cost nothing that is cached."""
    if not hint:
        return tail
    if tail[-1]["role"] != "user":
        return [*tail, {"role": "user", "content": hint}]
    return [*tail[:-1], tail[-1] | {"content": f"{tail[-1]['content']}\n\n{hint}"}]


def is_open(tail: list[WireMessage]) -> bool:
    """Says whether a tail ends in the model's own message, which it is to go on with."""
    return tail[-1]["role"] == "assistant"


def _continued(tail: list[WireMessage], text: str) -> list[WireMessage]:
    return [*tail[:-1], wording.said(tail[-1]["content"] + text)] if is_open(tail) else [*tail, wording.said(text)]


@dataclass(frozen=True)
class Mode:
    """With no tools. Earlier calls stay in the history as text, which every template can show."""

    name: ClassVar[str] = "plain"
    settings: Settings
    tools: list[Tool]
    window: int
    asked: Callable[[Message, Message], WireMessage]  # gives a question with its reply's notes and images
    images: Callable[[Call], list[str]]  # gives those of a result that the model can see

    def head(self) -> Head:
        return Head(schema_instruction(self.settings))

    def described(self, question: str) -> list[str]:
        """Returns the tools that are described for a question, or nothing if all are."""
        return []

    def opening(self, text: str) -> list[WireMessage]:
        """Returns the tail of the first request of a turn that asks `text`."""
        return self.so_far(Message(chat_id="", role="user", text=text), Message(chat_id="", role="assistant"))

    def replay(self, question: Message, reply: Message) -> list[WireMessage]:
        """Returns a turn, finished or not, as later prompts hold it."""
        asked = with_hint(self.so_far(question, reply), reply.mode_data.hint)
        asked = [{key: value for key, value in one.items() if key != "thinking"} for one in asked]  # type: ignore[misc]
        return _continued(asked, f"{language_of(question.text).opening} {reply.text}" if is_open(asked) else reply.text)

    def so_far(self, question: Message, reply: Message) -> list[WireMessage]:
        messages = [self._question(question, reply)]
        for calls in (round_.calls for round_ in reply.rounds):
            messages = _continued(messages, self._written(calls))
            if self._is_inline(calls):
                messages = _continued(messages, wording.inline_results(calls))
            else:
                report = wording.results(calls, self.tools, question.sent or question.text)
                messages.append(self._with_images(report, calls))
        return messages

    def _is_inline(self, calls: list[Call]) -> bool:
        return False

    def _question(self, question: Message, reply: Message) -> WireMessage:
        return self.asked(question, reply)

    def _written(self, calls: list[Call]) -> str:
        return wording.calls_text(calls)

    def _with_images(self, text: str, calls: list[Call]) -> WireMessage:
        images = [image for call in calls for image in self.images(call)]
        return wording.asked(text) | {"images": images} if images else wording.asked(text)


@dataclass(frozen=True)
class Guided(Mode):
    """Tools are taught in the prompt, which works on any model."""

    name = "guided"
    parameters: int = 0  # the model's, if they are known

    @cached_property
    def taught(self) -> list[Tool]:
        return [tool for tool in self.tools if not tool.recipe]

    @cached_property
    def recipe_tool(self) -> tuple[Tool, Recipe] | None:
        return next(((tool, tool.recipe) for tool in self.tools if tool.recipe), None)

    @cached_property
    def _is_crowded(self) -> bool:
        # A count that learns from replies could tip the tools over their share, and change the head, in mid-chat.
        return sum(estimate(wording.listed(tool)) for tool in self.taught) > self.window * TOOLS_SHARE

    def head(self) -> Head:
        examples, instructions = wording.course(self.taught, self._is_crowded), [super().head().instructions]
        described = "\n\n".join(tool.description for tool in self.tools if tool.recipe)
        # A table may arrive in mid-chat. After the lessons, it spares the model reading those again.
        if described and examples:
            examples += [wording.asked(described), wording.said(ACKNOWLEDGEMENT)]
        elif described:
            instructions.insert(0, described)
        return Head("\n\n".join(filter(None, instructions)), examples)

    def described(self, question: str) -> list[str]:
        return [tool.name for tool in _likeliest(question, self.taught)[:SHORTLIST]] if self._is_crowded else []

    def by_recipe(self, question: Message, reply: Message) -> WireMessage:
        """Returns the question as the request for the recipe's arguments."""
        message = self.asked(question, reply)
        return message | {"content": self.recipe_tool[1].ask(message["content"])} if self.recipe_tool else message

    def is_for_recipe(self, question: str) -> bool:
        """A table is asked first, unless more of the question's words speak of another tool."""
        asked = set(terms(question))
        return bool(self.recipe_tool) and bool(
            max(self.tools, key=lambda tool: (len(asked & set(terms(searched_text(tool)))), bool(tool.recipe))).recipe
        )

    def opening(self, text: str) -> list[WireMessage]:
        if self.recipe_tool and self.is_for_recipe(text):
            return [wording.asked(self.recipe_tool[1].ask(text))]
        return super().opening(text)

    def _question(self, question: Message, reply: Message) -> WireMessage:
        if self._is_recipe(reply.calls):
            return self.by_recipe(question, reply)
        message = self.asked(question, reply)
        names = reply.mode_data.offered if reply.id else self.described(question.text)
        told = [wording.listed(tool) for tool in self.taught if self._is_crowded and tool.name in names]
        return message | {"content": "\n".join([*told, "", message["content"]])} if told else message

    def _is_inline(self, calls: list[Call]) -> bool:
        """Between the call and the answer, the model then has nothing to read but the results."""
        is_short = sum(len(call.result) for call in calls) <= INLINE and not 0 < self.parameters < TINY_PARAMETERS
        return is_short and not (self.settings.output_schema or any(map(self.images, calls)) or self._is_recipe(calls))

    def _is_recipe(self, calls: list[Call]) -> bool:
        return bool(self.recipe_tool and calls and calls[0].name == self.recipe_tool[0].name)

    def _written(self, calls: list[Call]) -> str:
        if self.recipe_tool and self._is_recipe(calls):
            return self.recipe_tool[1].write(calls[0].arguments)
        return super()._written(calls)


@dataclass(frozen=True)
class Native(Mode):
    """The server's own tool calling."""

    name = "native"
    is_garbled: bool = False  # the template spoils the tool list, so the system message holds a readable one too
    question: str = ""
    last_offered: Sequence[str] = ()

    @cached_property
    def offered(self) -> list[Tool]:
        """Keeps the last turn's tools while they serve, as a change has the whole chat read again."""
        likely = _likeliest(self.question, self.tools) if self._cost(self.tools) > self.window * TOOLS_SHARE else []
        kept = [tool for tool in self.tools if tool.name in self.last_offered]
        serves = all(tool in kept for tool in likely[:SHORTLIST])
        chosen: dict[str, Tool] = {}
        left = self.window * TOOLS_SHARE
        for tool in [*kept, *self.tools] if serves else [*likely, *kept, *self.tools]:
            if tool.name not in chosen and (self._cost([tool]) <= left or not chosen):
                chosen[tool.name], left = tool, left - self._cost([tool])
        return [tool for tool in self.tools if tool.name in chosen]

    def _cost(self, tools: Sequence[Tool]) -> int:
        return sum(estimate(json.dumps(tool.definition()) + self.is_garbled * wording.listed(tool)) for tool in tools)

    def head(self) -> Head:
        readable = "\n".join(["The tools and their parameters:", *map(wording.listed, self.offered)]) * self.is_garbled
        instructions = "\n\n".join(filter(None, [readable, super().head().instructions]))
        return Head(instructions, tools=[tool.definition() for tool in self.offered])

    def described(self, question: str) -> list[str]:
        return [tool.name for tool in self.offered] if len(self.offered) < len(self.tools) else []

    def so_far(self, question: Message, reply: Message) -> list[WireMessage]:
        messages = [self.asked(question, reply)]
        for round_ in reply.rounds:
            calls = [{"id": c.id, "function": {"name": c.name, "arguments": c.arguments}} for c in round_.calls]
            # Some templates show a message's text or its calls, never both.
            messages.append({"role": "assistant", "content": "", "tool_calls": calls})
            if round_.thinking:
                messages[-1]["thinking"] = round_.thinking
            if round_.opaque:
                messages[-1]["opaque"] = round_.opaque
            messages += [
                {"role": "tool", "content": call.result, "tool_name": call.name, "tool_call_id": call.id}
                for call in round_.calls
            ]
            # Some services take images only from the user.
            shown = self._with_images("These are the images that the tools returned.", round_.calls)
            messages += [shown] if "images" in shown else []
        return messages
