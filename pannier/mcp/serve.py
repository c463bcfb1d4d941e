"""Serves the plugins to another program, over stdio. Each call passes the same gate as the model's."""

import base64
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from pannier.core.outputs import Output, Table
from pannier.mcp.server import EXAMPLES_KEY
from pannier.store.user import User
from pannier.tools.gate import run_by_hand
from pannier.tools.spreadsheet import to_csv
from pannier.tools.tool import Tool


@dataclass(frozen=True)
class PluginServer:
    load_tools: Callable[[], Awaitable[list[Tool]]]
    owner: User
    allow_writes: bool

    async def serve(self) -> None:
        """Returns when the client closes standard input."""
        server = Server("pannier", on_list_tools=self._list, on_call_tool=self._call)
        async with stdio_server() as (incoming, outgoing):
            await self.load_tools()
            await server.run(incoming, outgoing, server.create_initialization_options())

    async def _tools(self) -> dict[str, Tool]:
        return {tool.name: tool for tool in await self.load_tools()}

    async def _list(self, *_: Any) -> types.ListToolsResult:
        tools = (await self._tools()).values()
        return types.ListToolsResult(tools=[_described(tool) for tool in tools if self.allow_writes or not tool.writes])

    async def _call(self, _: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        tool = (await self._tools()).get(params.name)
        if tool is None:
            return _result(f"There is no tool {params.name}.", is_error=True)
        if tool.writes and not self.allow_writes:
            return _result(f"{tool.name} makes changes, so it is served only with --allow-writes.", is_error=True)
        call = await run_by_hand(self.owner, tool, params.arguments or {}, origin="served")
        if call.status == "ok":
            return _result(call.result, *map(_block, call.outputs), is_error=False)
        return _result(call.result.removeprefix("Error: "), is_error=True)


def _described(tool: Tool) -> types.Tool:
    # A plugin declares only whether it writes. So a write claims the worst, and nothing claims a closed world.
    hints = types.ToolAnnotations(read_only_hint=not tool.writes, destructive_hint=tool.writes)
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.parameters,
        annotations=hints,
        _meta={EXAMPLES_KEY: list(tool.examples)},
    )


def _result(text: str, *blocks: types.ContentBlock, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text), *blocks], is_error=is_error)


def _block(output: Output) -> types.ContentBlock:
    """The protocol has no tables or charts, so their rows go as a CSV file."""
    name, media_type, data = output.name, output.media_type, output.data
    if output.kind in ("table", "chart"):
        table = Table.model_validate_json(data)
        name, media_type, data = f"{name or output.kind}.csv", "text/csv", to_csv(table.columns, table.rows)
    encoded = base64.b64encode(data).decode()
    if output.kind == "image":
        return types.ImageContent(type="image", data=encoded, mime_type=media_type)
    uri = f"pannier://outputs/{output.id}/{quote(name, safe='')}"
    file = types.BlobResourceContents(uri=uri, mime_type=media_type, blob=encoded)
    return types.EmbeddedResource(type="resource", resource=file)
