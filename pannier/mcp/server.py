"""One configured server: its status, what it offers, and getting it back when it is lost."""

from __future__ import annotations

import asyncio
import base64
import importlib
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pannier.core.errors import PannierError
from pannier.core.text import shorten
from pannier.mcp.catalog import Listing
from pannier.mcp.masking import Mask
from pannier.tools.schema import inline_references
from pannier.tools.tool import Tool, ToolError

if TYPE_CHECKING:
    from mcp import Client

    from pannier.mcp.connection import Connection

T = TypeVar("T")

CALL_SECONDS = 60
EXAMPLES_KEY = "pannier/examples"  # in a tool's _meta, as the protocol has no field for example requests

# A failed server never connected. A lost one did: it keeps its tools, and the next call starts it again.
Status = Literal["off", "starting", "connected", "lost", "failed"]


class Server:
    """Its methods run on the engine's loop. A page may read its attributes from any thread."""

    def __init__(self, listing: Listing, mask: Mask) -> None:
        self.listing = listing
        self.name = listing.name
        self.status: Status = "off"
        self.tools: list[Tool] = []
        self.offers: dict[str, list[Any]] = {"resources": [], "resource_templates": [], "prompts": []}
        self.task: asyncio.Task[None] | None = None
        self.settled = asyncio.Event()
        self.settled.set()
        self._mask = mask
        self._connection: Connection | None = None
        self._failure = ""
        self._in_doubt = False
        self._unusable: list[str] = []

    @property
    def stderr(self) -> str:
        return self._mask(self._connection.stderr).strip() if self._connection else ""

    @property
    def failure(self) -> str:
        if self.status not in ("failed", "lost"):
            return ""
        what = "did not start" if self.status == "failed" else "has stopped"
        return f'The MCP server "{self.name}" {what}: {shorten(self._mask(self._failure), 400)}.'

    @property
    def warnings(self) -> list[str]:
        found = [*self._connection.warnings.values(), *self._unusable] if self._connection else []
        return [f'The MCP server "{self.name}" works in part: {shorten(self._mask(one), 400)}.' for one in found]

    def last_stderr(self) -> str:
        lines = " | ".join(line.strip() for line in self.stderr.splitlines()[-6:] if line.strip())
        return f" Its stderr ends: {lines[-500:]}" if lines else ""

    def start(self) -> None:
        """Connects in the background, once any earlier connection has ended."""
        if self.status == "starting":
            return
        self._end_connection()
        self.status = "starting"
        self.settled.clear()
        self.task = asyncio.create_task(self._keep(self.task))

    def stop(self) -> None:
        self._end_connection()
        self.status = "off"
        self._withdraw()
        self.settled.set()

    def _end_connection(self) -> None:
        if self._connection:
            self._connection.end()
        self._connection = None

    def _withdraw(self) -> None:
        self.tools = []
        self.offers = {kind: [] for kind in self.offers}

    async def _keep(self, earlier: asyncio.Task[None] | None) -> None:
        # Off the loop, as the import takes a second or more and replies would stall.
        sdk = await asyncio.to_thread(importlib.import_module, "pannier.mcp.connection")
        if earlier:
            await asyncio.wait([earlier])
        if self.task is not asyncio.current_task() or self.status != "starting":
            return
        connection = self._connection = sdk.Connection(self.listing.spec, self._listed, self._ready)
        reason = await connection.run()
        if self._connection is connection:
            self._failure = reason
            self.status = "lost" if self.tools or self.status != "starting" else "failed"
            self.settled.set()

    def _ready(self) -> None:
        self.status = "connected"
        self._in_doubt = False
        self.settled.set()

    def _listed(self, kind: str, found: list[Any]) -> None:
        if self._connection is None:
            return
        if kind != "tools":
            self.offers = self.offers | {kind: found}
            return
        tools, self._unusable = {}, []
        for listed in found:
            try:
                tools[listed.name] = self._to_tool(listed)
            except ValueError as error:
                self._unusable.append(f"the tool {listed.name} is left out, as {error}")
        # A server may list in any order, but a changed order makes the model read its whole prompt again.
        self.tools = [tools[name] for name in sorted(tools)]

    def _to_tool(self, listed: Any) -> Tool:
        examples = (listed.meta or {}).get(EXAMPLES_KEY)
        return Tool(
            name=listed.name,
            description=self._mask(listed.description or listed.title or "").strip(),
            parameters=self._mask.in_schema({"properties": {}} | inline_references(listed.input_schema)),
            run=partial(self._call, listed.name),
            source=self.name,
            from_mcp=True,
            writes=True,
            examples=tuple(self._mask(str(one)) for one in examples) if isinstance(examples, list) else (),
            timeout=CALL_SECONDS + 5,  # the limit here comes first, as it can say more
            read_only_hint=listed.annotations.read_only_hint if listed.annotations else None,
        )

    async def _call(self, name: str, arguments: dict[str, Any]) -> str:
        from pannier.mcp.content import result_text

        try:
            result = await self._request(name, lambda client: client.call_tool(name, arguments))
        except PannierError as error:
            failure = ToolError(str(error))
            if details := self.last_stderr().strip():
                failure.add_note(details)  # apart from the message, which a guest may see
            raise failure from None
        text = self._mask(result_text(result))
        if result.is_error:
            raise ToolError(text or f'The MCP server "{self.name}" reported an error and gave no reason.')
        return text

    async def read_resource(self, uri: str) -> list[bytes]:
        """Returns the content of each part of a resource. Most have one."""
        result = await self._request("resources/read", lambda client: client.read_resource(uri))
        try:
            parts = [
                self._mask(part.text).encode() if hasattr(part, "text") else base64.b64decode(part.blob)
                for part in result.contents
            ]
        except ValueError as error:
            raise PannierError(f'The MCP server "{self.name}" sent a damaged resource; choose another.') from error
        if not any(parts):
            raise PannierError(f'The MCP server "{self.name}" sent an empty resource; choose another.')
        return [part for part in parts if part]

    async def get_prompt(self, name: str, arguments: dict[str, str]) -> str:
        from pannier.mcp.content import prompt_text

        result = await self._request("prompts/get", lambda client: client.get_prompt(name, arguments))
        return self._mask(prompt_text(result))

    async def _request(self, step: str, send: Callable[[Client], Awaitable[T]]) -> T:
        """Sends one request, never twice: after a failure there is no telling whether it took effect."""
        from mcp.shared.exceptions import ConnectionClosedError

        connection = await self._usable_connection()
        assert connection.client
        unknown = "Whether it took effect is unknown, and it was not sent again."
        try:
            async with asyncio.timeout(CALL_SECONDS):
                return await send(connection.client)
        except asyncio.CancelledError:
            self._in_doubt = True
            raise
        except TimeoutError:
            what = f"did not answer {step} in {CALL_SECONDS} seconds. {unknown}"
        except ConnectionClosedError:
            await connection.last_words()
            what = f"stopped during {step}. {unknown}"
        except Exception as error:
            what = f"failed at {step}: {connection.explain(error)}."
        self._in_doubt = True
        raise PannierError(self._mask(f'The MCP server "{self.name}" {what}'))

    async def _usable_connection(self) -> Connection:
        """Checks a doubtful connection before a request goes out. Over HTTP, nothing else tells of a restart."""
        if (
            self.status == "connected"
            and (connection := self._connection)
            and (self._in_doubt or self.listing.spec.url)
        ):
            if await connection.is_alive():
                self._in_doubt = False
            elif connection is self._connection:
                self.start()
        elif self.status == "lost":
            self.start()
        await self.settled.wait()
        if self.status != "connected" or not self._connection or not self._connection.client:
            raise PannierError(f'The MCP server "{self.name}" is not running, so nothing was sent to it.')
        return self._connection
