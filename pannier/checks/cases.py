"""What a file of checks holds, and how a reply is judged."""

import json
import unicodedata
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StringConstraints, field_serializer, field_validator, model_validator

from pannier.core.messages import Call, Message
from pannier.core.text import shorten
from pannier.prompts.documents import Strict, document_text, parse_document
from pannier.prompts.named_files import NamedFiles
from pannier.prompts.presets import Preset

MAX_CASES = 1000
# The model is the variant's, and what a library gave is among a case's notes.
SETTINGS = Preset().values().keys() - {"library"}
_UNSET = {"tools": "all", "output_schema": "none"}  # a file's words for None

Text = Annotated[str, StringConstraints(pattern=r"\S")]
Texts = Annotated[tuple[Text, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class RecordedCall(Strict):
    name: Text
    arguments: dict[str, Any] = Field(default_factory=dict)  # those left out may have any value
    result: str = ""
    failed: bool = False  # the result is an error

    def fits(self, name: str, arguments: dict[str, Any]) -> bool:
        given = self.arguments.items()
        return name == self.name and all(key in arguments and _same(value, arguments[key]) for key, value in given)


class EarlierTurn(Strict):
    message: str
    notes: Texts = ()
    calls: tuple[RecordedCall, ...] = ()
    reply: str


class Case(Strict):
    name: str = ""
    settings: dict[str, Any] = Field(default_factory=dict)  # in place of the preset's
    memory: str = ""  # the pins and the summary that stood before the history
    history: tuple[EarlierTurn, ...] = ()
    continues: bool = False  # follows the model's own reply to the case before
    notes: Texts = ()  # what attachments and recall had put before the message
    message: Text
    calls: tuple[RecordedCall, ...] | None = None  # None: not judged
    judge_calls: bool = True  # if not, the calls only supply results
    contains: Texts = ()
    not_contains: Texts = ()

    @field_validator("settings")
    @classmethod
    def _as_in_a_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        if unknown := given.keys() - SETTINGS:
            raise ValueError(f"{min(unknown)} is not one of {', '.join(sorted(SETTINGS))}")
        fields = {name: None if (name, value) in _UNSET.items() else value for name, value in given.items()}
        return Preset.model_validate(fields).model_dump(include=set(given))

    @field_serializer("settings")
    def _as_written(self, settings: dict[str, Any]) -> dict[str, Any]:
        return {name: _UNSET[name] if value is None else value for name, value in settings.items()}

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if not (self.expects_calls or self.contains or self.not_contains):
            raise ValueError("a case needs calls, contains or not_contains, or it checks nothing")
        if self.continues and (self.history or self.memory):
            raise ValueError("a case that continues the one before cannot have a history of its own")
        return self

    @property
    def expects_calls(self) -> bool:
        return self.judge_calls and self.calls is not None

    @property
    def title(self) -> str:
        return shorten(self.name or self.message, 70)


class Suite(Strict):
    preset: str = "general"
    cases: tuple[Case, ...] = Field(min_length=1, max_length=MAX_CASES)

    def text(self) -> str:
        cases = [case.model_dump(mode="json", exclude_defaults=True) for case in self.cases]
        return document_text("checks", {"preset": self.preset, "cases": cases})


def parse_suite(text: str, label: str) -> Suite:
    return parse_document(Suite, "checks", text, label)


SUITES = NamedFiles("check file", "checks", (".yaml", ".yml"), parse_suite)


def _comparable(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).replace("’", "'").casefold().split())


def _same(expected: Any, given: Any) -> bool:
    # A person writes `code: 42` for the text "42".
    if isinstance(given, str) and isinstance(expected, str | int | float):
        return _comparable(str(expected)) == _comparable(given)
    return bool(expected == given)


def faults(case: Case, reply: Message) -> list[str]:
    """Returns each way in which the reply fails the case. Letter case and spacing do not count."""
    if reply.error:
        return [reply.error]
    answer = _comparable(reply.text)
    return [
        *(_call_faults(case.calls or (), reply.calls) if case.expects_calls else []),
        *(f'The answer lacks "{text}".' for text in case.contains if _comparable(text) not in answer),
        *(f'The answer contains "{text}".' for text in case.not_contains if _comparable(text) in answer),
    ]


def _call_faults(expected: tuple[RecordedCall, ...], made: list[Call]) -> list[str]:
    missing = [one for one in expected if not any(one.fits(call.name, call.arguments) for call in made)]
    extra = [call for call in made if not any(one.fits(call.name, call.arguments) for one in expected)]
    return [
        *(f"Did not call {_shown(one)}." for one in missing),
        *(f"Called {_shown(call)}, which was not expected." for call in extra),
    ]


def _shown(call: RecordedCall | Call) -> str:
    arguments = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in call.arguments.items())
    return f"{call.name}({shorten(arguments, 120)})"
