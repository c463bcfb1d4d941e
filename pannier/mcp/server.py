"""One configured server: its status, what it offers, and getting it back when it is lost."""

from __future__ import annotations

import asyncio
import base64
import importlib
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pannier.core.errors import PannierError
from pannier.core.outputs import Result
from pannier.core.secrets import redact, redact_bytes, redact_values
from pannier.core.text import shorten
from pannier.mcp.catalog import Listing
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

    def __init__(self, listing: Listing, program: str, tokens: Path) -> None:
        self.listing = listing
        self.name = listing.name
        self.status: Status = "off"
        self.tools: list[Tool] = []
        self.offers: dict[str, list[Any]] = {"resources": [], "resource_templates": [], "prompts": []}
        self.task: asyncio.Task[None] | None = None
        self.settled = asyncio.Event()
        self.settled.set()
        self.sign_in_link = self.sign_in_failure = ""
        self._program = program
        self._tokens = tokens
        self._signing_in: asyncio.Task[None] | None = None
        self._connection: Connection | None = None
        self._failure = ""
        self._needs_probe = False
        self._unusable: list[str] = []

    @property
    def stderr(self) -> str:
        return redact(self._connection.stderr, strict=True).strip() if self._connection else ""

    @property
    def failure(self) -> str:
        if self.status not in ("failed", "lost"):
            return ""
        what = "did not start" if self.status == "failed" else "has stopped"
        return f'The MCP server "{self.name}" {what}: {shorten(redact(self._failure, strict=True), 400)}.'

    @property
    def warnings(self) -> list[str]:
        found = [*self._connection.warnings.values(), *self._unusable] if self._connection else []
        return [
            f'The MCP server "{self.name}" works in part: {shorten(redact(one, strict=True), 400)}.' for one in found
        ]

    @property
    def wants_sign_in(self) -> bool:
        return bool(self._connection and self._connection.sign_in_request)

    @property
    def is_signed_in(self) -> bool:
        return bool(self._connection and self._connection.is_signed_in) and not self.wants_sign_in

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
        self.task = asyncio.create_task(self._run(self.task))

    def stop(self) -> None:
        self._end_connection()
        self.status = "off"
        self._clear_lists()
        self.settled.set()

    async def sign_in(self) -> None:
        """Starts a sign-in without waiting for it. `sign_in_link` is where the user goes on."""
        request = self._connection.sign_in_request if self._connection else None
        if request and (self._signing_in is None or self._signing_in.done()):
            self._signing_in = asyncio.create_task(self._sign_in(request.challenge))

    async def _sign_in(self, challenge: Any) -> None:
        from pannier.mcp import oauth

        self.sign_in_failure = ""
        try:
            auth = oauth.user_auth(self.listing.spec.url, self._tokens)
            await oauth.sign_in(auth, challenge, partial(setattr, self, "sign_in_link"))
        except PannierError as error:
            self.sign_in_failure = shorten(redact(str(error), strict=True), 400)
        else:
            self.start()
        finally:
            self.sign_in_link = ""

    async def sign_out(self) -> None:
        """Deletes the server's tokens, and asks their issuer to revoke them."""
        if self.listing.spec.url:
            oauth = await asyncio.to_thread(importlib.import_module, "pannier.mcp.oauth")
            await oauth.sign_out(self.listing.spec.url, self._tokens)

    def _end_connection(self) -> None:
        if self._signing_in and self._signing_in is not asyncio.current_task():
            self._signing_in.cancel()
        if self._connection:
            self._connection.end()
        self._connection = None

    def _clear_lists(self) -> None:
        self.tools = []
        self.offers = {kind: [] for kind in self.offers}

    async def _run(self, earlier: asyncio.Task[None] | None) -> None:
        # Off the loop, as the import takes a second or more and replies would stall.
        sdk = await asyncio.to_thread(importlib.import_module, "pannier.mcp.connection")
        if earlier:
            await asyncio.wait([earlier])
        if self.task is not asyncio.current_task() or self.status != "starting":
            return
        connection = self._connection = sdk.Connection(self.listing.spec, self._tokens, self._listed, self._ready)
        reason = await connection.run()
        if self._connection is connection:
            self._failure = reason
            self.status = "lost" if self.tools or self.status != "starting" else "failed"
            self.settled.set()

    def _ready(self) -> None:
        self.status = "connected"
        self._needs_probe = False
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
            description=redact(listed.description or listed.title or "").strip(),
            parameters=redact_values({"properties": {}} | inline_references(listed.input_schema)),
            run=partial(self._call, listed.name),
            source=self.name,
            from_mcp=True,
            program=self._program,
            writes=True,
            examples=tuple(redact(str(one)) for one in examples) if isinstance(examples, list) else (),
            timeout=CALL_SECONDS + 5,  # the limit here comes first, as it can say more
            read_only_hint=listed.annotations.read_only_hint if listed.annotations else None,
        )

    async def _call(self, name: str, arguments: dict[str, Any]) -> Result:
        from pannier.mcp.content import tool_result

        try:
            result = await self._request(name, lambda client: client.call_tool(name, arguments))
        except PannierError as error:
            failure = ToolError(str(error))
            if details := self.last_stderr().strip():
                failure.add_note(details)  # apart from the message, which a guest may see
            raise failure from None
        converted = await asyncio.to_thread(tool_result, result)  # decoding a picture would stall other replies
        if result.is_error:
            raise ToolError(converted.text or f'The MCP server "{self.name}" reported an error and gave no reason.')
        return converted

    async def read_resource(self, uri: str) -> list[bytes]:
        """Returns the content of each part of a resource. Most have one."""
        result = await self._request("resources/read", lambda client: client.read_resource(uri))
        try:
            parts = [
                redact_bytes(part.text.encode() if hasattr(part, "text") else base64.b64decode(part.blob))
                for part in result.contents
            ]
        except ValueError as error:
            raise PannierError(f'The MCP server "{self.name}" sent a damaged resource; choose another.') from error
        if None in parts:
            raise PannierError(f'The resource holds a secret of the MCP server "{self.name}"; choose another.')
        if not any(parts):
            raise PannierError(f'The MCP server "{self.name}" sent an empty resource; choose another.')
        return [part for part in parts if part]

    async def get_prompt(self, name: str, arguments: dict[str, str]) -> str:
        from pannier.mcp.content import prompt_text

        result = await self._request("prompts/get", lambda client: client.get_prompt(name, arguments))
        return redact(prompt_text(result))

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
            self._needs_probe = True
            raise
        except TimeoutError:
            what = f"did not answer {step} in {CALL_SECONDS} seconds. {unknown}"
        except ConnectionClosedError:
            await connection.wait_for_stderr()
            what = f"stopped during {step}. {unknown}"
        except Exception as error:
            what = f"failed at {step}: {connection.explain(error)}."
        self._needs_probe = True
        raise PannierError(redact(f'The MCP server "{self.name}" {what}', strict=True))

    async def _usable_connection(self) -> Connection:
        """Checks a doubtful connection before a request goes out. Over HTTP, nothing else tells of a restart."""
        if (
            self.status == "connected"
            and (connection := self._connection)
            and (self._needs_probe or self.listing.spec.url)
        ):
            if await connection.is_alive():
                self._needs_probe = False
            elif connection is self._connection:
                self.start()
        elif self.status == "lost":
            self.start()
        await self.settled.wait()
        if self.status != "connected" or not self._connection or not self._connection.client:
            state = "needs a sign-in on the Tools page" if self.wants_sign_in else "is not running"
            raise PannierError(f'The MCP server "{self.name}" {state}, so nothing was sent to it.')
        return self._connection
