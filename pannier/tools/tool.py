"""One record for every tool, whatever its source."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pannier.core.outputs import Result
from pannier.tools.schema import for_model

DEFAULT_TIMEOUT = 30.0


class ToolError(Exception):
    """A tool's own account of why it failed. The model reads the message."""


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

    @property
    def needs_approval(self) -> bool:
        return self.writes if self.asks is None else self.asks

    @cached_property
    def _told_parameters(self) -> dict[str, Any]:
        return for_model(self.parameters)

    def definition(self) -> dict[str, Any]:
        """Returns the tool as the model gets it."""
        function = {"name": self.name, "description": self.description, "parameters": self._told_parameters}
        return {"type": "function", "function": function}
