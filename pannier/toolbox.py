"""Every tool from every source, and which of them a chat is offered."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pannier.core.settings import Options, Settings
from pannier.mcp.hub import Hub
from pannier.store.grants import Grant
from pannier.store.preferences import Preferences
from pannier.store.user import User
from pannier.tools import settings as plugin_settings
from pannier.tools.plugins import Plugins
from pannier.tools.rules import SHARED_AT_FIRST, Rules, mcp_key
from pannier.tools.tool import Tool


@dataclass(frozen=True)
class Entry:
    """A tool under its final name, with the owner's rules."""

    tool: Tool
    on: bool
    shared: bool


class Toolbox:
    def __init__(self, options: Options, home: Path, preferences: Preferences) -> None:
        self._options = options
        self.plugins = Plugins(options, home, preferences)
        self.mcp = Hub(options, home, preferences)
        self.rules = Rules(preferences)
        self._listed: tuple[Any, list[Entry]] = None, []

    async def start(self) -> None:
        """Starts the MCP servers that the user has agreed to, and loads the plugins."""
        if not self._options.no_tools:
            await self.mcp.start()
            await self.plugins.refresh()

    async def settled(self) -> None:
        """Waits until each MCP server has connected or failed. The command line waits; the page never does."""
        await self.mcp.settled()

    def problems(self) -> list[str]:
        """Returns a sentence for each plugin or server that failed."""
        return [*map(str, self.plugins.failures()), *self.mcp.problems()]

    def entries(self) -> list[Entry]:
        """Returns every tool as last loaded, those switched off too."""
        served = self.mcp.tools()
        trusted = {server for server in {tool.source for tool in served} if self.mcp.is_trusted(server)}
        tools, rules = self.plugins.tools() + served, self.rules.all()
        if (tools, rules, trusted) != self._listed[0]:
            entries = [
                _entry(tool, name, rules, trusted) for tool, name in zip(tools, _settled_names(tools), strict=True)
            ]
            self._listed = (tools, rules, trusted), entries
        return self._listed[1]

    def known(self, user: User) -> list[Tool]:
        """Returns the user's switched-on tools as last loaded, for pages that must not wait."""
        entries = [] if self._options.no_tools else [entry for entry in self.entries() if entry.on]
        if user.is_owner:
            return [entry.tool for entry in entries]
        # The owner's "allow" is for the owner's chats: a guest still sees each write before it runs.
        keys = user.published.tool_keys if user.published else {entry.tool.key for entry in entries if entry.shared}
        shared = [entry.tool for entry in entries if entry.tool.key in keys]
        return [replace(tool, asks=None) if tool.asks is False else tool for tool in shared]

    def is_on(self, user: User, tool: Tool) -> bool:
        """Tells whether a tool that a turn was offered may still run on the same terms."""
        if all(entry.tool.key != tool.key for entry in self.entries()):
            return True  # not one of the toolbox's, or its server has gone and takes no call
        return any(now.key == tool.key and now.needs_approval <= tool.needs_approval for now in self.known(user))

    async def offered(self, user: User, settings: Settings) -> list[Tool]:
        """Reloads changed plugins, and returns a chat's tools in a stable order."""
        if self._options.no_tools or settings.tool_choice == "none":
            return []
        await self.plugins.refresh()
        return [tool for tool in self.known(user) if settings.tools is None or tool.name in settings.tools]

    async def close(self) -> None:
        """Stops the MCP servers and the plugins' processes."""
        await self.plugins.close()
        await self.mcp.close()


def address_of(tool: Tool, arguments: dict[str, Any]) -> str:
    """Returns where a call sends its arguments, if its tool says that it does."""
    if named := re.fullmatch(r"\$\{(\w+)(?::-(.*))?\}", tool.sends_to):
        address = plugin_settings.find(named[1], tool.path and tool.path.parent)[0] or named[2] or named[1]
        return re.sub(r"//[^/]*@", "//", address)  # without the password that it may hold
    return str(arguments.get(tool.sends_to, tool.sends_to)) if tool.sends_to else ""


def grant_for(tool: Tool, arguments: dict[str, Any]) -> Grant:
    """Returns what "Allow for this chat" covers: this tool of this very program, and on the web this one site."""
    site = re.split(r"[/?#]", re.sub(r"(?i)^https?://", "", address_of(tool, arguments).strip()))[0].lower()
    return Grant("tool", tool.key or tool.name, tool.program or site)


def _entry(tool: Tool, name: str, rules: dict[str, Any], trusted: set[str]) -> Entry:
    key = mcp_key(tool.source, tool.name) if tool.from_mcp else tool.key
    rule = rules.get(key, {})
    asks = rule.get("asks", tool.needs_approval and not (tool.from_mcp and tool.source in trusted))
    settled = replace(tool, name=name, key=key, asks=None if asks == tool.needs_approval else asks)
    return Entry(settled, rule.get("on", not tool.sends_to), rule.get("shared", key in SHARED_AT_FIRST))


def _settled_names(tools: list[Tool]) -> list[str]:
    """In a clash the first plugin keeps the name, and the others take their source's as a prefix."""
    uses = Counter(tool.name for tool in tools)
    taken = {name for name, count in uses.items() if count == 1}
    names = []
    for tool in tools:
        name = tool.name
        if uses[name] > 1 and (tool.from_mcp or name in taken):
            prefix = re.sub(r"\W+", "_", tool.source.removesuffix(".py"), flags=re.ASCII)
            name = f"{prefix}_{name}"
            while name in taken or name in uses:
                name += "_"
        taken.add(name)
        names.append(name)
    return names
