"""How tools, calls and results stand in a prompt."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

from pannier.calling import wording
from pannier.core.messages import Call, Message
from pannier.core.settings import Settings
from pannier.prompts.output import schema_instruction
from pannier.prompts.prompt import ACKNOWLEDGEMENT, Head
from pannier.prompts.tokens import estimate
from pannier.search.ranking import scores
from pannier.search.words import words
from pannier.servers.base import ModelInfo, WireMessage
from pannier.tools.schema import properties
from pannier.tools.tool import Recipe, Tool

# From this size on, a model that was trained to call tools is left to do so. Those sold as 7B may have a little less.
STRONG_PARAMETERS = 6_500_000_000
TOOLS_SHARE = 0.4  # of the window
SHORTLIST = 4  # the tools that are described beside a question when not all fit


def auto_mode(model: ModelInfo) -> Literal["native", "guided"]:
    is_small = 0 < model.parameters < STRONG_PARAMETERS
    return "native" if "tools" in model.capabilities and not is_small else "guided"


def relevance(question: str, tools: Sequence[Tool]) -> dict[str, float]:
    """Scores each tool by the rare words that it shares with a question."""
    has_address = any("@" in word for word in words(question))
    found = scores(f"{question} email" if has_address else question, map(_searched_text, tools))
    return {tool.name: score for tool, score in zip(tools, found, strict=True)}


def _searched_text(tool: Tool) -> str:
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
        return [*({k: v for k, v in one.items() if k != "thinking"} for one in asked), wording.said(reply.text)]  # type: ignore[list-item]

    def so_far(self, question: Message, reply: Message) -> list[WireMessage]:
        messages = [self._question(question, reply)]
        for round_ in reply.rounds:
            report = wording.results(round_.calls, self.tools, question.sent or question.text)
            messages += [wording.said(self._written(round_.calls)), self._with_images(report, round_.calls)]
        return messages

    def _question(self, question: Message, reply: Message) -> WireMessage:
        return self.asked(question, reply)

    def _written(self, calls: list[Call]) -> str:
        return wording.calls_text(calls)

    def _with_images(self, text: str, calls: list[Call]) -> WireMessage:
        images = [image for call in calls for image in self.images(call)]
        return wording.asked(text) | {"images": images} if images else wording.asked(text)


class Guided(Mode):
    """Tools are taught in the prompt, which works on any model."""

    name = "guided"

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

    def opening(self, text: str) -> list[WireMessage]:
        return [wording.asked(self.recipe_tool[1].ask(text))] if self.recipe_tool else super().opening(text)

    def _question(self, question: Message, reply: Message) -> WireMessage:
        if self.recipe_tool and reply.calls and reply.calls[0].name == self.recipe_tool[0].name:
            return self.by_recipe(question, reply)
        message = self.asked(question, reply)
        names = reply.mode_data.offered if reply.id else self.described(question.text)
        told = [wording.listed(tool) for tool in self.taught if self._is_crowded and tool.name in names]
        return message | {"content": "\n".join([*told, "", message["content"]])} if told else message

    def _written(self, calls: list[Call]) -> str:
        if self.recipe_tool and calls[0].name == self.recipe_tool[0].name:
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
