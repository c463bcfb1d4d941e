"""Reads a function's signature and docstring, for both the schema and the values that it is called with."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_type_hints

import docstring_parser
import pydantic_core
from pydantic import ConfigDict, Field, PydanticUserError, ValidationError, create_model

from pannier.tools.declare import MARK, Declaration, ToolError
from pannier.tools.schema import inline_references, refusal


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.declared: Declaration = getattr(function, MARK, Declaration())
        self._parameters = list(inspect.signature(function).parameters.values())
        doc = docstring_parser.parse(inspect.getdoc(function) or "")
        self.description = " ".join((doc.description or function.__name__.replace("_", " ")).split())
        hints = get_type_hints(function, include_extras=True)
        # Fields go by number and are named by alias, so a parameter may be called `schema`, `json` or `_id`.
        fields: dict[str, Any] = {f"p{i}": _field(one, hints) for i, one in enumerate(self._parameters)}
        try:
            self._model = create_model(function.__name__, __config__=ConfigDict(extra="forbid"), **fields)
            self.schema = inline_references(self._model.model_json_schema())
        except PydanticUserError as error:
            raise TypeError(
                f"{function.__name__} has a parameter that a model cannot send as JSON; use str, int, float, bool, "
                f"a date, an enum, a list or a pydantic model ({error.message.split('. ')[0]})"
            ) from None
        for said in doc.params:
            if said.description and said.arg_name in self.schema["properties"]:
                self.schema["properties"][said.arg_name]["description"] = " ".join(said.description.split())

    def described(self) -> dict[str, Any]:
        """Returns the fields of its Tool, and whether it can be cancelled."""
        told = {"name": self._function.__name__, "description": self.description, "parameters": self.schema}
        return {"tool": told | vars(self.declared), "is_async": inspect.iscoroutinefunction(self._function)}

    def call(self, arguments: dict[str, Any]) -> Any:
        """Calls the function with the dates, enums and models that its signature asks for."""
        try:
            values = self._model.model_validate_json(pydantic_core.to_json(arguments))
        except ValidationError as error:
            problems = [f"{'.'.join(map(str, found['loc']))}: {found['msg']}" for found in error.errors()]
            raise ToolError(refusal(self._function.__name__, problems)) from None
        given = [(one, getattr(values, f"p{i}")) for i, one in enumerate(self._parameters)]
        by_place = [value for one, value in given if one.kind is one.POSITIONAL_ONLY]
        by_name = {one.name: value for one, value in given if one.kind is not one.POSITIONAL_ONLY}
        return self._function(*by_place, **by_name)


def _field(parameter: inspect.Parameter, hints: dict[str, Any]) -> tuple[Any, Any]:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise TypeError(f"a model cannot fill in {parameter}; give each parameter a name")
    default = ... if parameter.default is parameter.empty else parameter.default
    kind = hints.get(parameter.name) or (type(default) if isinstance(default, int | float) else str)
    words = [note for note in getattr(kind, "__metadata__", ()) if isinstance(note, str)]
    named = Field(alias=parameter.name, description=words[0]) if words else Field(alias=parameter.name)
    return Annotated[kind, named], default
