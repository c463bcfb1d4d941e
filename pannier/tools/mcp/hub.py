"""Every MCP server that the user has set up."""

from pathlib import Path

from pannier.settings import Options
from pannier.store.preferences import Preferences
from pannier.tools.tool import Tool


class Hub:
    def __init__(self, options: Options, home: Path, preferences: Preferences) -> None:
        self._options = options

    async def start(self) -> None:
        """Starts the servers that the user has agreed to, without waiting for them."""

    async def settled(self) -> None:
        """Waits until each server has connected or failed."""

    def tools(self) -> list[Tool]:
        return []

    def is_trusted(self, server_name: str) -> bool:
        return False

    def problems(self) -> list[str]:
        return []

    def redact(self, text: str) -> str:
        return text

    async def close(self) -> None:
        """Stops the servers."""
