"""`pannier mcp`: the plugins, as an MCP server."""

import asyncio
from contextlib import closing
from pathlib import Path

import click

from pannier.cli.options import FOLDER
from pannier.core import paths
from pannier.core.settings import Options
from pannier.store import Store
from pannier.store.user import OWNER_ID, User
from pannier.toolbox import Toolbox
from pannier.tools.tool import Tool


@click.command("mcp")
@click.option("--plugins", type=FOLDER, metavar="DIR", help="Plugins to serve in place of the shipped ones.")
@click.option("--files", type=FOLDER, metavar="DIR", help="The folder that the files plugin may read.")
@click.option("--allow-writes", is_flag=True, help="Also serve tools that write. Only the client can then ask first.")
def command(plugins: Path | None, files: Path | None, allow_writes: bool) -> None:
    """Serve the plugins to another program over MCP, on standard input and output."""
    from pannier.mcp.serve import PluginServer

    owner = User(OWNER_ID, Store(paths.home()))
    # The toolbox is never started, so the user's own MCP servers, which may include this one, stay off.
    toolbox = Toolbox(Options(plugins=plugins, files=files), paths.home(), owner.store.preferences)

    reported: set[str] = set()

    async def load_tools() -> list[Tool]:
        await toolbox.plugins.refresh()
        for failure in sorted(set(map(str, toolbox.plugins.failures())) - reported):
            reported.add(failure)
            click.echo(failure, err=True)
        # The client has switches of its own, but nothing goes to the web until the user has switched that on here.
        return [entry.tool for entry in toolbox.entries() if entry.on or not entry.tool.sends_to]

    async def serve() -> None:
        try:
            await PluginServer(load_tools, owner, allow_writes).serve()
        finally:
            await toolbox.close()

    with closing(owner.store):
        asyncio.run(serve())
