"""One record for every tool, whatever its source."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any


class ToolError(Exception):
    """A tool's own account of why it failed. The model reads the message."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]  # the whole JSON schema, with references inlined
    run: Callable[[dict[str, Any]], Awaitable[str]]
    source: str = ""  # the plugin's file name, or the MCP server's name
    from_mcp: bool = False
    writes: bool = False  # true of every MCP tool, whatever its server claims
    read_only_hint: bool | None = None  # an MCP server's own claim: shown, not believed
    examples: tuple[str, ...] = ()  # requests that this tool answers

    def definition(self) -> dict[str, Any]:
        """Returns the tool as the model gets it."""
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}
