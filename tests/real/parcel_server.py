"""An MCP server made with the official SDK: on standard input and output or, given a port, over HTTP."""

import sys

from mcp.server.mcpserver import MCPServer

server = MCPServer("parcels")


@server.tool()
def track_parcel(code: str) -> str:
    """Tells where a parcel is now."""
    return f"Parcel {code} is in Lisbon."


if sys.argv[1:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
