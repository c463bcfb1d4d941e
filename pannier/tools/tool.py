"""One record for every tool, whatever its source."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pannier.core.outputs import Result
from pannier.tools.declare import DEFAULT_TIMEOUT, ToolError
from pannier.tools.schema import for_model

__all__ = ["DEFAULT_TIMEOUT", "Recipe", "Tool", "ToolError"]


@dataclass(frozen=True)
class Recipe:
    """How a model writes a built-in tool's arguments as plain text, where a call's syntax would only cost it tokens."""

    ask: Callable[[str], str]  # turns the user's question into the request
    parse: Callable[[str], dict[str, Any] | None]  # None if the text says that no call is needed
    write: Callable[[dict[str, Any]], str]  # the reverse, for later prompts
    stop: tuple[str, ...] = ()
    openings: tuple[str, ...] = ()  # how the text can begin, also where an answer was asked for


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]  # the whole JSON schema, with references inlined
    run: Callable[[dict[str, Any]], Awaitable[str | Result]]
    source: str = ""  # the plugin's file name, or the MCP server's name
    from_mcp: bool = False
    writes: bool = False  # true of every MCP tool, whatever its server claims
    read_only_hint: bool | None = None  # an MCP server's own claim: shown, not believed
    examples: tuple[str, ...] = ()  # requests that this tool answers
    timeout: float = DEFAULT_TIMEOUT
    path: Path | None = None  # the plugin's file
    key: str = ""  # what rules and grants are filed under; a name alone could pass to another tool
    asks: bool | None = None  # the user's rule, where it differs from `writes`
    sends_to: str = ""  # where it sends its arguments: an address, or the name of the parameter that holds one
    program: str = ""  # changes when an MCP server's settings do, so that no grant passes to another program
    recipe: Recipe | None = None
    prepare: Callable[[], Awaitable[None]] | None = None  # what comes before `run` and outside its time limit

    @property
    def needs_approval(self) -> bool:
        return (self.writes or bool(self.sends_to)) if self.asks is None else self.asks

    @cached_property
    def told_parameters(self) -> dict[str, Any]:
        return for_model(self.parameters)

    def definition(self) -> dict[str, Any]:
        """Returns the tool as the model gets it."""
        function = {"name": self.name, "description": self.description, "parameters": self.told_parameters}
        return {"type": "function", "function": function}
