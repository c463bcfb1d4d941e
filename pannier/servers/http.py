"""HTTP to a model server, with every failure turned into a sentence."""

import json
import re
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from pannier.core.errors import PannierError, PromptTooLong, ServerDown, ServerError, UnreadableCall
from pannier.core.network import is_loopback
from pannier.core.text import shorten
from pannier.servers.base import Json

# No header arrives until the prompt has been read, which on a laptop can take many minutes.
CHAT_TIMEOUT = httpx.Timeout(1800, connect=5)
# Servers and their versions word this refusal differently.
_TOO_LONG = re.compile(
    r"(exceed|longer|too long|maximum).{0,60}context|context(?! deadline).{0,60}(exceed|too long)|prompt is too long",
    re.I | re.S,
)
_UNREADABLE_CALL = re.compile(
    r"(pars|invalid).{0,30}tool.?call|tool.?call.{0,30}pars|failed to (call a function|parse (input|JSON|XML))"
    r"|XML syntax error",
    re.I,
)


class Connection:
    def __init__(self, url: str, name: str, remedy: str, key: str = "") -> None:
        """`name` opens each error message, and `remedy` says what to do when nothing answers."""
        self.name, self.url, self._remedy, self._key = name, url, remedy, key
        local = is_loopback(httpx.URL(url).host)
        self.remote_host = "" if local else httpx.URL(url).host
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.options: dict[str, Any] = {
            "timeout": CHAT_TIMEOUT,
            "follow_redirects": False,  # a redirect could take the key or a prompt to another host
            # llama.cpp and vLLM drop a connection that is idle for five seconds, even as a request sets out on it.
            "limits": httpx.Limits(keepalive_expiry=3),
            "trust_env": not local,  # a proxy from the environment would take a local prompt off the machine
            # Loading certificates slows every start, and plain HTTP has no use for them.
            "verify": httpx.URL(url).scheme == "https",
        }
        hooks = {"response": [self.check]}
        self._client = httpx.AsyncClient(base_url=url, headers=self.headers, event_hooks=hooks, **self.options)

    async def json(self, path: str, body: Json | None = None, *, slow: bool = False) -> Any:
        """Posts `body`, or gets if there is none."""
        with self.translated():
            timeout = CHAT_TIMEOUT if slow else httpx.Timeout(30, connect=5)
            return (await self.send("GET" if body is None else "POST", path, json=body, timeout=timeout)).json()

    async def send(self, method: str, path: str, timeout: httpx.Timeout = CHAT_TIMEOUT, **given: Any) -> httpx.Response:
        with self.translated():
            return await self._client.request(method, path, timeout=timeout, **given)

    async def lines(self, path: str, body: Json) -> AsyncGenerator[bytes]:
        # llama.cpp hangs up, unannounced, just after a stream. Without TLS a new connection costs next to nothing.
        headers = {"Connection": "close"} if self._client.base_url.scheme == "http" else {}
        with self.translated():
            async with self._client.stream("POST", path, json=body, headers=headers, timeout=CHAT_TIMEOUT) as response:
                # httpx's own line reader also splits at U+0085, which may stand raw inside JSON.
                rest = b""
                async for data in response.aiter_bytes():
                    *whole, rest = (rest + data).split(b"\n")
                    for line in filter(bytes.strip, whole):
                        yield line
                if rest.strip():
                    yield rest

    def decode(self, line: bytes) -> Json:
        with self.translated():
            data = json.loads(line)
            if not isinstance(data, dict):
                raise ValueError("not an object")
        return data

    def parse(self, line: bytes) -> Json:
        """Reads one line of a stream, which may report an error although the status was 200."""
        data = self.decode(line)
        if data.get("error"):
            raise self._refusal(data["error"], "broke off")
        return data

    def unfinished(self) -> ServerError:
        return ServerError(f"{self.name} ended the reply without finishing it, as when a model repeats itself; retry.")

    async def check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        await response.aread()
        try:
            reason = response.json()["error"]
        except (ValueError, KeyError, TypeError):
            reason = response.text
        if response.status_code in (401, 403):
            raise ServerError(f"{self.name} refused access (HTTP {response.status_code}); check its key or sign-in.")
        if response.is_redirect:
            raise ServerError(f"{self.name} redirects to another address; give that address in place of {self.url}.")
        raise self._refusal(reason, f"answered HTTP {response.status_code}")

    def _refusal(self, reason: object, what: str) -> PannierError:
        text = str(reason.get("message", reason) if isinstance(reason, dict) else reason)
        text = shorten(text.replace(self._key, "[key]") if self._key else text, 300).rstrip(".")
        if _TOO_LONG.search(text):
            return PromptTooLong(
                f"{self.name} found the prompt too long for the context window; "
                "shorten the message or raise the context size."
            )
        kind = UnreadableCall if _UNREADABLE_CALL.search(text) else ServerError
        return kind(f"{self.name} {what} ({text}); retry, or choose another model.")

    @contextmanager
    def translated(self) -> Iterator[None]:
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise ServerDown(f"{self.name} does not answer at {self.url}; {self._remedy}.") from error
        except httpx.TimeoutException as error:
            raise ServerError(f"{self.name} took too long to answer; retry, or restart it.") from error
        except httpx.HTTPError as error:
            raise ServerError(f"The connection to {self.name} broke; check that it still runs, then retry.") from error
        except ValueError as error:
            raise ServerError(f"{self.name} sent something other than JSON; check its address, {self.url}.") from error

    async def close(self) -> None:
        await self._client.aclose()
