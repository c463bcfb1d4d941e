"""HTTP to a model server, with every failure turned into a sentence."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager
from typing import Any

import httpx

from pannier.core import secrets
from pannier.core.errors import PannierError, PromptTooLong, Refused, ServerDown, ServerError, UnreadableCall
from pannier.core.network import is_loopback
from pannier.core.text import shorten
from pannier.servers.base import Chunk, Json, Request

QUICK_SECONDS = 30
# No header arrives until the prompt has been read, which on a laptop can take many minutes.
SLOW_SECONDS = 1800
# How long a reply that has begun may be silent before the user is told, and before it is given up.
PAUSE_SECONDS, STALL_SECONDS = 30, 180
LINE_BYTES, BODY_BYTES, ERROR_BYTES = 8 * 10**6, 32 * 10**6, 10**6

# Servers and their versions word these two refusals differently.
_TOO_LONG = re.compile(
    r"(exceed|longer|too long|maximum).{0,60}context|context(?! deadline).{0,60}(exceed|too long)|prompt is too long"
    r"|input token count.{0,30}exceeds",
    re.I,
)
_UNREADABLE_CALL = re.compile(
    r"pars\w+ (\w+ ){0,2}(tool )?call|tool.?call (parsing|validation)|XML syntax error"
    r"|failed to (call a function|parse (input|arguments|JSON|XML))",
    re.I,
)

Key = Callable[[], str]


class Connection:
    def __init__(self, url: str, name: str, remedy: str, key: Key = str) -> None:
        """`name` opens each error message, and `remedy` says what to do when nothing answers."""
        address = httpx.URL(url)
        self.name, self.url, self._remedy, self.key = name, str(address.copy_with(userinfo=b"")), remedy, key
        self.remote_host = "" if is_loopback(address.host) else address.host
        self.options: dict[str, Any] = {
            "auth": (address.username, address.password) if address.userinfo else None,
            "event_hooks": {"request": [self._authorize], "response": [self._check]},
            "timeout": httpx.Timeout(SLOW_SECONDS, connect=5),
            "follow_redirects": False,  # a redirect could take the key or a prompt to another host
            # llama.cpp and vLLM drop a connection that is idle for five seconds, even as a request sets out on it.
            "limits": httpx.Limits(keepalive_expiry=3),
            # A proxy from the environment would take a local prompt off the machine.
            "trust_env": bool(self.remote_host),
            # Loading certificates slows every start, and plain HTTP has no use for them.
            "verify": address.scheme == "https",
        }
        self._client = httpx.AsyncClient(base_url=self.url, **self.options)

    async def json(self, path: str, body: Json | None = None, *, slow: bool = False, **given: Any) -> Any:
        """Posts `body`, or gets if there is none."""
        method = "GET" if body is None else "POST"
        with self.translated():
            async with (
                asyncio.timeout(SLOW_SECONDS if slow else QUICK_SECONDS),
                self._client.stream(method, path, json=body, **given) as response,
            ):
                return json.loads(await self._read(response, BODY_BYTES))

    async def upload(self, path: str, content: AsyncIterator[bytes], size: int) -> None:
        with self.translated():
            await self._client.post(path, content=content, headers={"Content-Length": str(size)})

    async def lines(self, path: str, body: Json) -> AsyncGenerator[bytes]:
        # llama.cpp hangs up, unannounced, just after a stream. Without TLS a new connection costs next to nothing.
        headers = {"Connection": "close"} if self._client.base_url.scheme == "http" else {}
        with self.translated():
            async with self._client.stream("POST", path, json=body, headers=headers) as response:
                # httpx's own line reader also splits at U+0085, which may stand raw inside JSON.
                line = bytearray()
                async for data in response.aiter_bytes():
                    for piece in data.splitlines(keepends=True):
                        line += piece
                        self._limit(line, LINE_BYTES)
                        if piece.endswith((b"\n", b"\r")):
                            if line.strip():
                                yield bytes(line)
                            line.clear()
                if line.strip():
                    yield bytes(line)

    async def answer(self, request: Request, chunks: AsyncGenerator[Chunk]) -> AsyncGenerator[Chunk]:
        """Passes an answer on up to its ending, and fails if it stalls or stops short of that."""
        # Ollama is silent while the model writes a tool call, on a slow laptop at two tokens a second.
        patience = min(STALL_SECONDS + request.max_tokens / 2 * bool(request.tools), SLOW_SECONDS)
        begun = False
        async with aclosing(chunks):
            while True:
                coming = asyncio.ensure_future(anext(chunks, None))
                try:
                    if begun and not (await asyncio.wait([coming], timeout=PAUSE_SECONDS))[0]:
                        yield Chunk(notices=[f"{self.name} went silent in mid-reply for over {PAUSE_SECONDS} seconds."])
                        if not (await asyncio.wait([coming], timeout=patience - PAUSE_SECONDS))[0]:
                            raise ServerError(f"{self.name} sent nothing for {patience:.0f} seconds; restart it.")
                    chunk = await coming
                finally:
                    coming.cancel()
                    await asyncio.gather(coming, return_exceptions=True)
                if chunk is None:
                    raise ServerError(
                        f"{self.name} ended the reply without finishing it, as when a model repeats itself; retry."
                    )
                begun = begun or bool(chunk.text or chunk.thinking or chunk.calls)
                yield chunk
                if chunk.ending:
                    return

    def parse(self, line: bytes) -> Json:
        """Reads one line of a stream, which may report an error although the status was 200."""
        with self.translated():
            data: Json = json.loads(line)
            if data.get("error"):
                raise self._failure(data["error"], "broke off")
        return data

    async def _authorize(self, request: httpx.Request) -> None:
        """Reads the key anew for each request, so that a corrected one takes effect at once."""
        if key := self.key():
            request.headers["Authorization"] = f"Bearer {key}"
        elif not self.options["auth"]:
            request.headers.pop("Authorization", None)

    async def _check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        status = response.status_code
        if status == 401:  # its text may quote a part of the key
            raise Refused(f"{self.name} refused access (HTTP 401); check its key or sign-in.")
        if response.is_redirect:
            raise ServerError(f"{self.name} redirects to another address; give that address in place of {self.url}.")
        text = (await self._read(response, ERROR_BYTES)).decode(errors="replace")
        try:
            data = json.loads(text)
            reason = (data[0] if isinstance(data, list) else data)["error"]  # Gemini's come in a list
        except (ValueError, LookupError, TypeError):
            reason = text
        raise self._failure(reason, f"answered HTTP {status}", refused=status in (400, 403, 404, 422))

    async def _read(self, response: httpx.Response, limit: int) -> bytearray:
        data = bytearray()
        async for piece in response.aiter_bytes():
            data += piece
            self._limit(data, limit)
        return data

    def _limit(self, data: bytearray, limit: int) -> None:
        if len(data) > limit:
            raise ServerError(f"{self.name} sent over {limit // 10**6} MB in one piece; check its address, {self.url}.")

    def _failure(self, reason: object, what: str, refused: bool = False) -> PannierError:
        if isinstance(reason, dict):
            passed_on = (reason.get("metadata") or {}).get("raw")  # by a gateway, from the service behind it
            refused = refused or str(reason.get("code")) in ("400", "422")  # a gateway's own status may be 200
            named = f"{reason['param']}: " if reason.get("param") not in (None, "", "None") else ""
            reason = passed_on or f"{named}{reason.get('message', reason)}"
        text = shorten(secrets.redact(str(reason), strict=True), 2000).rstrip(".")
        message = f"{self.name} {what} ({shorten(text, 300)}); retry, or choose another model."
        if _UNREADABLE_CALL.search(text):
            return UnreadableCall(message)
        if _TOO_LONG.search(text):
            return PromptTooLong(
                f"{self.name} found the prompt too long for the context window; "
                "shorten the message or raise the context size."
            )
        return Refused(message, text) if refused or re.search("(?i)unsupported.?param", text) else ServerError(message)

    @contextmanager
    def translated(self) -> Iterator[None]:
        """Goes around a request, and around the reading of what it brought."""
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout, ConnectionError) as error:
            raise ServerDown(f"{self.name} does not answer at {self.url}; {self._remedy}.") from error
        except (httpx.TimeoutException, TimeoutError) as error:
            raise ServerError(f"{self.name} took too long to answer; retry, or restart it.") from error
        except httpx.HTTPError as error:
            raise ServerError(f"The connection to {self.name} broke; check that it still runs, then retry.") from error
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise ServerError(f"{self.name} sent what Pannier cannot read; check its address, {self.url}.") from error

    async def close(self) -> None:
        await self._client.aclose()
