"""The ways to a server: a process of its own, streamable HTTP, or the older SSE."""

import asyncio
import os
import shutil
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from pannier.core import processes, secrets
from pannier.core.errors import PannierError
from pannier.core.messages import new_id
from pannier.mcp.oauth import http_client, user_auth
from pannier.mcp.spec import Spec

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_STDERR_BYTES = 16_000
_EVENT_BYTES = 32_000_000


class Process:
    """A server's command. The end of its stderr is kept in memory only, as it may hold secrets."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._tail = b""
        self.exited = asyncio.Event()

    @property
    def stderr(self) -> str:
        text = self._tail.decode(errors="replace")
        # A line that was cut may begin with part of a secret, which could not be recognised.
        return text if len(self._tail) < _STDERR_BYTES else text.partition("\n")[2]

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        parameters = self._parameters(mark := new_id())
        reading, writing = os.pipe()
        self.exited = asyncio.Event()
        on_end = partial(asyncio.get_running_loop().call_soon_threadsafe, self.exited.set)
        threading.Thread(target=self._drain, args=(reading, on_end), daemon=True).start()
        try:
            with os.fdopen(writing, "w") as errlog:
                async with stdio_client(parameters, errlog) as streams:
                    errlog.close()  # the pipe now ends when the server does
                    yield streams
        finally:
            await asyncio.to_thread(processes.end_marked, mark)

    def _drain(self, pipe: int, on_end: Callable[[], object]) -> None:
        while chunk := os.read(pipe, 65536):
            self._tail = (self._tail + chunk)[-_STDERR_BYTES:]
        os.close(pipe)
        with suppress(RuntimeError):  # the loop has closed
            on_end()

    def _parameters(self, mark: str) -> StdioServerParameters:
        spec = self._spec
        if not Path(spec.cwd).is_dir():
            raise PannierError(f'its folder {spec.cwd} does not exist; correct "cwd"')
        command = [self._program(), *spec.args]
        if os.name == "posix":
            imports = os.pathsep.join([str(_SUPERVISOR.parents[2]), *sys.path])
            command = [sys.executable, "-I", "-S", str(_SUPERVISOR), str(os.getpid()), imports, *command]
        # With this, `pannier mcp` as a server uses the same data folder as its client.
        home = {name: os.environ[name] for name in ("PANNIER_HOME", "XDG_DATA_HOME") if name in os.environ}
        environment = home | spec.env | {processes.MARK: mark}
        return StdioServerParameters(command=command[0], args=command[1:], env=environment, cwd=spec.cwd)

    def _program(self) -> str:
        command = self._spec.command
        # Pannier's own environment comes last, so that `pannier` is found where it was never activated.
        folders = [self._spec.env.get("PATH", os.environ.get("PATH", "")), str(Path(sys.executable).parent)]
        is_bare = Path(command).name == command
        found = shutil.which(command if is_bare else Path(self._spec.cwd, command), path=os.pathsep.join(folders))
        if found:
            return str(found)
        remedy = 'put its arguments in "args"' if " " in command else "install it, or give its full path"
        raise PannierError(f"the program {command} was not found; {remedy}")


class Endpoint:
    """A server at a URL. The SDK hides the HTTP status of a refusal, so this notes it."""

    def __init__(self, spec: Spec, tokens: Path) -> None:
        self._spec = spec
        has_key = "authorization" in map(str.lower, spec.headers) or "@" in urlsplit(spec.url).netloc
        self.auth = None if has_key else user_auth(spec.url, tokens)
        self.is_signed_in = False
        self.status = 0

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        async with (
            self._client() as http,
            streamable_http_client(self._spec.url, http_client=http, max_sse_event_size=_EVENT_BYTES) as streams,
        ):
            yield streams

    def open_sse(self) -> Any:
        return sse_client(self._spec.url, httpx_client_factory=self._client, max_sse_event_size=_EVENT_BYTES)

    def _client(self, *_: Any, **__: Any) -> httpx2.AsyncClient:
        return http_client(
            self._spec.url,
            auth=self.auth,
            headers=self._spec.headers,
            timeout=httpx2.Timeout(10, read=None),  # each request has its own limit; an event stream may be quiet
            event_hooks={"response": [self._note]},
        )

    async def _note(self, response: httpx2.Response) -> None:
        if self.auth:
            token = response.request.headers.get("Authorization", "").removeprefix("Bearer ")
            secrets.remember(token)
            self.is_signed_in = bool(token)
        if response.request.method == "POST" or self._spec.type == "sse":
            self.status = response.status_code
