"""One connection to one server, from the handshake to its end. Importing this imports the SDK, which is slow."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
import mcp_types as types
from mcp import Client
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError
from pydantic import ValidationError

from pannier.core.errors import PannierError
from pannier.mcp.spec import Spec
from pannier.mcp.transports import Endpoint, Process

START_SECONDS = 90  # npx and uvx download a server at its first start
LIST_SECONDS = 10
PROBE_SECONDS = 3
MAX_LISTED = 5000

# These log addresses and lines from servers, either of which may hold a secret.
for _name in ("mcp", "client", "httpx2", "httpcore2"):
    logging.getLogger(_name).propagate = False
    logging.getLogger(_name).addHandler(logging.NullHandler())

# What a server can list: the SDK's method, the step's name in the protocol, and the capability that it needs.
_LISTS = {
    "tools": ("list_tools", "tools/list", "tools"),
    "resources": ("list_resources", "resources/list", "resources"),
    "resource_templates": ("list_resource_templates", "resources/templates/list", "resources"),
    "prompts": ("list_prompts", "prompts/list", "prompts"),
}


class Connection:
    """The SDK's client must be entered and left by one task, which is the one that awaits `run`."""

    def __init__(
        self, spec: Spec, tokens: Path, on_listed: Callable[[str, list[Any]], None], on_ready: Callable[[], None]
    ) -> None:
        self._spec = spec
        self._on_listed = on_listed
        self._on_ready = on_ready
        self._transport = Process(spec) if spec.command else Endpoint(spec, tokens)
        self._scope = anyio.CancelScope()
        self._wake = asyncio.Event()
        self._stale: set[str] = set()
        self._listing = ""  # the kind being listed at the start
        self._fatal: set[str] = set()
        self._ending = False
        self.client: Client | None = None
        self.warnings: dict[str, str] = {}
        self.sign_in_request: AuthorizationRequiredError | None = None

    @property
    def is_signed_in(self) -> bool:
        return isinstance(self._transport, Endpoint) and self._transport.is_signed_in

    @property
    def stderr(self) -> str:
        return self._transport.stderr if isinstance(self._transport, Process) else ""

    async def run(self) -> str:
        """Connects and stays until the connection ends. Returns the reason."""
        self._scope.deadline = anyio.current_time() + START_SECONDS
        try:
            with self._scope:
                await self._connect()
        except Exception as error:
            await self.wait_for_stderr()
            return self.explain(error)
        finally:
            self.client = None
        return f"it did not answer in {START_SECONDS} seconds" if self._scope.cancelled_caught else "it exited"

    def end(self) -> None:
        """Ends the connection: in good order if the server allows, and within seconds anyway."""
        self._ending = True
        self._wake.set()
        if self.client:
            self._scope.deadline = anyio.current_time() + 2
        else:
            self._scope.cancel()

    async def wait_for_stderr(self) -> None:
        """Waits a moment for a failing server's stderr, which can arrive after its output has closed."""
        if isinstance(self._transport, Process):
            with anyio.move_on_after(0.5):
                await self._transport.exited.wait()

    async def is_alive(self) -> bool:
        with suppress(Exception), anyio.move_on_after(PROBE_SECONDS):
            if self.client and not self._ending:
                kind = next(filter(self._is_offered, _LISTS))
                await getattr(self.client, _LISTS[kind][0])()
                return True
        return False

    async def _connect(self) -> None:
        """If listing resources or prompts kills or hangs the server, starts it again without that step."""
        while True:
            self.client, self._listing = None, ""
            try:
                return await self._try_each_protocol()
            except Exception as error:
                if self._listing in ("", "tools") or self._ending:
                    raise
                step = _LISTS[self._listing][1]
                self.warnings[step] = f"{step} failed: {self.explain(error)}"
                self._fatal.add(self._listing)

    async def _try_each_protocol(self) -> None:
        # The older handshake goes first. Nearly every server takes it and the rest refuse at once, whereas some
        # older servers crash or fall silent when asked for the newer one.
        transport = self._transport
        attempts: list[tuple[Callable[[], Any], str]] = [(transport.open, "legacy"), (transport.open, "auto")]
        if isinstance(transport, Endpoint):
            attempts = [*([] if self._spec.type == "sse" else attempts), (transport.open_sse, "legacy")]
        refusals = []
        for opener, mode in attempts:
            try:
                return await self._session(opener(), mode)
            except Exception as error:
                refusals.append(error)
                if self.client:
                    raise
                if type(_root(error)) is not MCPError:
                    break
        raise refusals[0]

    async def _session(self, transport: Any, mode: str) -> None:
        async with Client(
            transport,
            mode=mode,
            client_info=types.Implementation(name="pannier", version="1"),
            message_handler=self._on_message,
            middleware=[self._repair_tools],
            validate_tool_results=False,  # the tool has run by then, so the model had better see what it said
        ) as client:
            self.client = client
            for kind in _LISTS:
                self._listing = kind
                await self._refresh(kind)
            self._listing = ""
            if self._ending:
                return
            self._scope.deadline = math.inf
            self._on_ready()
            await self._follow_changes()

    async def _follow_changes(self) -> None:
        async def end_with(process: Process) -> None:
            await process.exited.wait()
            # A server may close its stderr and carry on.
            if not await self.is_alive():
                self._ending = True
                self._wake.set()

        async with anyio.create_task_group() as group:
            if isinstance(self._transport, Process):
                group.start_soon(end_with, self._transport)
            while not self._ending:
                await self._wake.wait()
                self._wake.clear()
                while self._stale and not self._ending:
                    await self._refresh(self._stale.pop())
            group.cancel_scope.cancel()

    async def _on_message(self, message: Any) -> None:
        method = getattr(message, "method", "")
        self._stale.update(kind for kind, step in _LISTS.items() if method == f"notifications/{step[2]}/list_changed")
        self._wake.set()

    def _is_offered(self, kind: str) -> bool:
        assert self.client
        declared = [name for *_, name in _LISTS.values() if getattr(self.client.server_capabilities, name) is not None]
        return _LISTS[kind][2] in (declared or ["tools"])

    async def _refresh(self, kind: str) -> None:
        """Lists one kind of thing. A failure costs only that kind, unless the server is gone with it."""
        if not self._is_offered(kind) or kind in self._fatal:
            return
        step = _LISTS[kind][1]
        self.warnings.pop(step, None)
        try:
            with anyio.fail_after(START_SECONDS if kind == "tools" else LIST_SECONDS):
                await self._list(kind)
        except (MCPError, ValidationError, TimeoutError) as error:
            if kind == "resource_templates" and getattr(error, "code", 0) == types.METHOD_NOT_FOUND:
                return
            reason = self.explain(error)
            if isinstance(error, TimeoutError | ConnectionClosedError) and not await self.is_alive():
                raise
            self.warnings[step] = f"{step} failed: {reason}"

    async def _list(self, kind: str) -> None:
        method, step, _ = _LISTS[kind]
        found: list[Any] = []
        seen: set[str | None] = set()
        cursor = None
        while cursor not in seen and len(found) < MAX_LISTED:
            seen.add(cursor)
            page = await getattr(self.client, method)(cursor=cursor)
            found += getattr(page, kind)
            if not (cursor := page.next_cursor):
                break
        if cursor or len(found) > MAX_LISTED:
            self.warnings[step] = f"{step} went on too long, so only the first {len(found[:MAX_LISTED]):,} are used"
        self._on_listed(kind, found[:MAX_LISTED])

    async def _repair_tools(self, message: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        """Keeps one sloppy tool from failing the whole list, as it would in the SDK."""
        result = await call_next(message)
        if message.method != "tools/list" or not isinstance(result.get("tools"), list):
            return result
        tools = []
        for tool in result["tools"]:
            try:
                mended = {**tool, "inputSchema": {**(tool.get("inputSchema") or {}), "type": "object"}}
                mended.pop("outputSchema", None)
                types.Tool.model_validate(mended)
                tools.append(mended)
            except (TypeError, ValidationError):
                self.warnings["malformed"] = "tools/list holds a malformed tool, which is left out"
        return result | {"tools": tools}

    def explain(self, error: BaseException) -> str:
        """Returns the cause of a failure, as the end of a sentence."""
        error = _root(error)
        if isinstance(error, AuthorizationRequiredError):
            self.sign_in_request = error
            return 'it wants you to sign in; do so on the Tools page, or check the key in its "headers"'
        if isinstance(error, OAuthError):
            return f"its sign-in failed ({error})"
        status = self._transport.status if isinstance(self._transport, Endpoint) else 0
        if status >= 300:
            remedy = 'check the key in its "headers"' if status in (401, 403) else 'check its "url"'
            return f"it answered HTTP {status}" + (f"; {remedy}" if status < 500 else "")
        match error:
            case PannierError():
                return str(error)
            case ConnectionClosedError():
                return "it exited" if self._spec.command else "the connection closed"
            case TimeoutError() | RequestTimeoutError():
                return "it did not answer in time"
            case httpx2.TransportError():
                return f"it cannot be reached ({error or type(error).__name__}); check that it is running"
            case ValidationError():
                return "its answer breaks the protocol"
        return str(error).rstrip(".") or type(error).__name__


def _root(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
