"""The OpenAI-compatible API over HTTP: who may call it, its routes, and the shape of its errors."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

import anyio
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from pannier.api.completion import PRESET_PREFIX, Completion
from pannier.api.keys import VARIABLE, Key, Keys
from pannier.api.request import ApiError, ChatRequest, Json
from pannier.core.errors import PannierError, ServerError
from pannier.engine import Engine
from pannier.prompts.presets import preset_names
from pannier.sharing.access import Access, Visit

logger = logging.getLogger(__name__)

T = TypeVar("T")

MAX_MEGABYTES = 70  # holds a file of 50 MB in base64
MAX_REQUESTS = 200  # at once, those in the model's queue included


class Api:
    """An ASGI app. `has_page` tells whether the owner has a page open, in which to approve a call."""

    def __init__(self, engine: Engine, access: Access, keys: Keys, has_page: Callable[[], bool] = bool) -> None:
        self._engine, self._access, self._keys, self._has_page = engine, access, keys, has_page
        self._threads = anyio.CapacityLimiter(MAX_REQUESTS)  # the usual pool is smaller, and the page needs it
        self._running = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        self._running += 1
        try:
            await self._route(request, lambda response: response(scope, receive, send))
        except ClientDisconnect:
            pass
        except Exception as error:
            await _error_response(error)(scope, receive, send)
        finally:
            self._running -= 1

    async def _route(self, request: Request, respond: Callable[[Response], Awaitable[None]]) -> None:
        key, path = self._authorize(request), request.scope["path"].rstrip("/")
        if (request.method, path) == ("POST", "/v1/chat/completions"):
            await self._complete(request, key, respond)
        elif (request.method, path) == ("GET", "/v1/models"):
            await respond(_json({"object": "list", "data": await self._in_thread(self._models)}))
        elif request.method == "GET" and path.startswith("/v1/models/"):
            name = path.removeprefix("/v1/models/")
            found = [one for one in await self._in_thread(self._models) if one["id"] == name.removesuffix(":latest")]
            if not found:
                raise ApiError(f"There is no model {name}; /v1/models lists them.", 404, "model_not_found", "model")
            await respond(_json(found[0]))
        else:
            raise ApiError("Pannier serves POST /v1/chat/completions and GET /v1/models.", 404, "unknown_url")

    def _authorize(self, request: Request) -> Key:
        if not self._access.is_addressed_here(Visit.of(request.scope)):
            raise ApiError("Call Pannier at the address that it printed, and not from another site's page.", 403)
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        key = self._keys.find(secret.strip()) if scheme.lower() == "bearer" else None
        if key is None:
            off = f"The API is off until it has a key; make one on the Share page, or set {VARIABLE}."
            wrong = "The key is missing, wrong or revoked; send it as `Authorization: Bearer KEY`."
            raise ApiError(wrong if self._keys.all() else off, 401, "invalid_api_key")
        if self._running > MAX_REQUESTS:
            raise ApiError(f"{MAX_REQUESTS} requests are already waiting; try later.", 429, "rate_limit_exceeded")
        return key

    def _models(self) -> list[Json]:
        engine = self._engine
        names = [model.label for model in engine.run(engine.servers.chat_models())]
        names += [PRESET_PREFIX + name for name in preset_names(engine.owner)]
        return [{"id": name, "object": "model", "created": 0, "owned_by": "pannier"} for name in names]

    async def _complete(self, request: Request, key: Key, respond: Callable[[Response], Awaitable[None]]) -> None:
        asked = ChatRequest.parse(await _body(request))
        completion = await self._in_thread(lambda: Completion(self._engine, key, asked, self._has_page))
        # Once the body is read, the only message left to receive is that the client has gone.
        gone = asyncio.ensure_future(request.receive())
        gone.add_done_callback(lambda _: completion.job.stop())
        try:
            if asked.stream:
                chunks = completion.chunks()
                events = self._events(await self._in_thread(lambda: next(chunks)), lambda: next(chunks, None))
                await respond(StreamingResponse(events, 200, {"X-Accel-Buffering": "no"}, "text/event-stream"))
            else:
                await respond(_json(await self._in_thread(completion.whole)))
        finally:
            gone.cancel()

    async def _events(self, chunk: Json | None, get_next: Callable[[], Json | None]) -> AsyncIterator[str]:
        try:
            while chunk:
                yield f"data: {json.dumps(chunk)}\n\n"
                chunk = await self._in_thread(get_next)
        except Exception as error:
            yield f"data: {json.dumps(_as_api_error(error).body)}\n\n"
        yield "data: [DONE]\n\n"

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await anyio.to_thread.run_sync(work, limiter=self._threads)


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_MEGABYTES * 2**20:
            raise ApiError(f"A request can hold {MAX_MEGABYTES} MB; send less.", 413)
    return bytes(body)


def _json(body: Json, status: int = 200) -> Response:
    # OpenAI's clients send a request again after a 5xx, which would run a preset's writes twice.
    headers = {"X-Should-Retry": "false"} if status >= 500 else None
    return Response(json.dumps(body), status, headers, "application/json")


def _error_response(error: Exception) -> Response:
    refusal = _as_api_error(error)
    return _json(refusal.body, refusal.status)


def _as_api_error(error: Exception) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if isinstance(error, PannierError):
        return ApiError(str(error), 502 if isinstance(error, ServerError) else 400)
    logger.exception("An API request failed")
    return ApiError("Pannier hit a fault of its own; its terminal has the details.", 500)
