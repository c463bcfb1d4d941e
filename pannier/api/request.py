"""Reads a request in OpenAI's shape into Pannier's own records."""

import base64
import hashlib
import json
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError

from pannier.core.errors import PannierError
from pannier.core.messages import Call, Round
from pannier.core.text import shorten
from pannier.prompts.output import check_schema
from pannier.tools.schema import inline_references
from pannier.tools.tool import Tool

MAX_MESSAGES = 10_000
MAX_TOOLS = 512

Json = dict[str, Any]
_JSON = TypeAdapter(Json)


class ApiError(PannierError):
    def __init__(self, message: str, status: int = 400, code: str | None = None, param: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        kind = "server_error" if status >= 500 else "invalid_request_error"
        self.body = {"error": {"message": message, "type": kind, "param": param, "code": code}}


class _Part(BaseModel):
    type: Literal["text", "image_url", "file"]
    text: str = ""
    image_url: dict[str, str | None] = {}
    file: dict[str, str | None] = {}

    def attachment(self) -> tuple[str, bytes]:
        address = self.image_url.get("url") or self.file.get("file_data") or ""
        head, _, data = address.partition(";base64,")
        try:
            if head.startswith("data:") and data:
                return self.file.get("filename") or "image", base64.b64decode(data)
        except ValueError:
            pass
        raise ApiError("Send an image or a file as a base64 data: URL; Pannier fetches nothing.", param="messages")


class _Function(BaseModel):
    name: str = Field(min_length=1)
    description: str | None = None
    parameters: Json | None = None
    arguments: str | Json = ""


class _FunctionItem(BaseModel):
    """A tool, a call of one, or the choice of one."""

    type: Literal["function"] = "function"
    id: str = ""
    function: _Function


def _as_parts(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[list[_Part], BeforeValidator(_as_parts)] = []
    tool_calls: list[_FunctionItem] | None = Field(default=None, max_length=MAX_TOOLS)
    tool_call_id: str | None = None

    @property
    def text(self) -> str:
        return joined(*(part.text for part in self.content))


class _Format(BaseModel):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: Json = {}


@dataclass
class Exchange:
    """One turn of the client's chat."""

    question: str = ""
    files: list[tuple[str, bytes]] = field(default_factory=list)
    rounds: list[Round] = field(default_factory=list)
    answer: str = ""

    def asked(self, before: str) -> str:
        """Returns a digest of the chat up to this question, given that of the chat before it."""
        return digest(before, self.question, [hashlib.sha256(data).hexdigest() for _, data in self.files])

    def answered(self, asked: str) -> str:
        calls = [(call.name, call.arguments, call.result) for round_ in self.rounds for call in round_.calls]
        return digest(asked, calls, self.answer.strip())


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


class ChatRequest(BaseModel):
    """Fields that only tune or label a request, such as `user`, are ignored, as clients send them unasked."""

    model: str
    messages: list[_Message] = Field(min_length=1, max_length=MAX_MESSAGES)
    stream: bool = False
    stream_options: Json = {}
    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, ge=0, le=1)
    max_tokens: int | None = Field(None, ge=1, validation_alias=AliasChoices("max_completion_tokens", "max_tokens"))
    reasoning_effort: str | None = None
    stop: Annotated[list[str], BeforeValidator(lambda stop: [stop] if isinstance(stop, str) else stop)] = []
    response_format: _Format | None = None
    tools: list[_FunctionItem] = Field(default=[], max_length=MAX_TOOLS)
    tool_choice: Literal["auto", "required", "none"] | _FunctionItem | None = None
    parallel_tool_calls: bool = True
    n: Literal[1] = 1
    logprobs: Literal[False] = False
    functions: None = None  # the form before `tools`; to ignore it would leave the client without its tools

    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            given = _JSON.validate_json(body)
            return cls.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            param = shorten(".".join(map(str, first["loc"])), 200) or None
            raise ApiError(f"{param or 'The request'}: {first['msg']}.", param=param) from error

    @property
    def system(self) -> str:
        return joined(*(message.text for message in self.messages if message.role in ("system", "developer")))

    def settings(self) -> Json:
        """Returns the fields of Settings that the request sets."""
        chosen = self.model_dump(include={"temperature", "top_p", "max_tokens", "tool_choice"}, exclude_none=True)
        if isinstance(self.tool_choice, _FunctionItem):
            chosen["tool_choice"] = "required"
        if self.reasoning_effort:
            chosen["think"] = self.reasoning_effort != "none"
        if (wanted := self.response_format) and wanted.type != "text":
            schema = wanted.json_schema.get("schema") or {"type": "object"}
            chosen["output_schema"] = check_schema(schema, "The schema in response_format")
        return chosen

    def chosen(self, tools: list[Tool]) -> list[Tool]:
        """Returns those of the tools that `tool_choice` leaves."""
        if self.tool_choice == "none":
            return []
        if isinstance(self.tool_choice, _FunctionItem):
            tools = [tool for tool in tools if tool.name == self.tool_choice.function.name]
        if not tools and self.tool_choice not in (None, "auto"):
            raise ApiError("tool_choice asks for a tool that is not among the tools.", param="tool_choice")
        return tools

    def own_tools(self) -> list[Tool]:
        return [_as_tool(item.function) for item in self.tools]

    def exchanges(self) -> list[Exchange]:
        """Returns the chat as turns. The last is the one to answer, with its calls so far."""
        turns, open_calls = [Exchange()], list[Call]()
        for message in self.messages:
            if message.role == "tool":
                _give_result(open_calls, message)
            elif open_calls and message.role in ("user", "assistant"):
                break
            elif message.role == "user":
                if turns[-1].rounds or turns[-1].answer:
                    turns.append(Exchange())
                turns[-1].question = joined(turns[-1].question, message.text)
                turns[-1].files += [part.attachment() for part in message.content if part.type != "text"]
            elif message.role == "assistant":
                turn = turns[-1]
                turn.answer = joined(turn.answer, message.text)
                if open_calls := [_as_call(item) for item in message.tool_calls or ()]:
                    turn.rounds.append(Round(text=turn.answer, calls=list(open_calls)))
                    turn.answer = ""
        if open_calls:
            raise ApiError(f"The call {open_calls[0].id} needs a tool message with its result.", param="messages")
        if turns[-1].answer or turns[-1] == Exchange():
            raise ApiError("The messages must end with one from the user, or with a tool's result.", param="messages")
        return turns


def _as_tool(function: _Function) -> Tool:
    try:
        parameters = inline_references(function.parameters or {"type": "object"})
        tool = Tool(function.name, function.description or "", parameters, _hand_over)
        tool.definition()  # reads the whole schema, in a hundredth of the time that a validator takes
    except (ValueError, TypeError, AttributeError) as error:
        raise ApiError(f"The parameters of {function.name} are no usable JSON schema.", param="tools") from error
    return tool


def _as_call(item: _FunctionItem) -> Call:
    given = item.function.arguments
    try:
        arguments = _JSON.validate_json(given or "{}") if isinstance(given, str) else given
    except ValidationError as error:
        raise ApiError(f"The arguments of the call {item.id} are not a JSON object.", param="messages") from error
    return Call(id=item.id, name=item.function.name, arguments=arguments)


def _give_result(open_calls: list[Call], message: _Message) -> None:
    call = next((call for call in open_calls if call.id == (message.tool_call_id or call.id)), None)
    if call is None:
        raise ApiError("A tool message must follow the call that its tool_call_id names.", param="messages")
    if any(part.type != "text" for part in message.content):
        raise ApiError("A tool message can hold only text; send an image in a user message.", param="messages")
    open_calls.remove(call)
    call.status, call.result = "ok", message.text


async def _hand_over(arguments: Json) -> str:
    return "Handed to the API's client, which runs it."
