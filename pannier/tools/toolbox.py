"""Every tool from every source, and which of them a chat is offered."""

from pathlib import Path

from pannier.settings import Options, Settings
from pannier.store.preferences import Preferences
from pannier.tools.tool import Tool
from pannier.user import User


class Toolbox:
    def __init__(self, options: Options, home: Path, preferences: Preferences) -> None:
        self._options = options

    async def start(self) -> None:
        """Starts the MCP servers that the user has agreed to."""

    async def settled(self) -> None:
        """Waits until each MCP server has connected or failed. The command line waits; the page never does."""

    def problems(self) -> list[str]:
        """Returns a sentence for each plugin or server that failed."""
        return []

    def known(self, user: User) -> list[Tool]:
        """Returns the user's switched-on tools as last loaded, for pages that must not wait."""
        return []

    async def offered(self, user: User, settings: Settings) -> list[Tool]:
        """Reloads changed plugins, and returns a chat's tools in a stable order."""
        return []

    async def close(self) -> None:
        """Stops the MCP servers."""
