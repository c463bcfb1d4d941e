"""Decides, below the pages, which requests are served at all, and to whom."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from html import escape
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.responses import HTMLResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.AuthRedirect_pb2 import AuthRedirect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg, ForwardMsgMetadata

from pannier.core.errors import PannierError
from pannier.sharing.access import JOIN_PATH, SharedAccess, Visit
from pannier.store.user import OWNER_ID
from pannier.ui import server
from pannier.ui.file_access import FileAccess

# Whatever a model or a tool manages to put in the page, the browser fetches nothing from another host.
POLICY = (
    "default-src 'self' data: blob:; script-src 'self' 'unsafe-inline' 'unsafe-eval' blob:; "
    "style-src 'self' 'unsafe-inline'; frame-ancestors 'none'; form-action 'self'"
)
COOKIE_SECONDS = 365 * 24 * 3600
RECHECK_SECONDS = 0.5

_REFUSAL = Path(__file__).with_name("sharing").joinpath("refusal.html").read_text("utf-8")
# Makes the page load again, so that its user reads why it closed and not Streamlit's advice on CORS.
_LEAVE = ForwardMsg(auth_redirect=AuthRedirect(url="/"), metadata=ForwardMsgMetadata()).SerializeToString()
_USER = "pannier.user"  # in a request's scope
_WRONG_ADDRESS = "Open Pannier at the address that it printed."
_OTHER_ACCOUNT = (
    "This Pannier belongs to another account on this machine. To let you in, its owner starts it with "
    "pannier --share --host 127.0.0.1, which prints a link."
)
# Finding a connection's account takes milliseconds. These come by the hundred, and are Streamlit's own files, or
# drafts, which carry their tab's secret.
_NOT_PRIVATE = ("/static/", "/api/draft")
_NO_LINK = "This Pannier opens only by a valid secret link. Ask its owner for one, or look in the terminal."


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._files = FileAccess()
        self._owners_pages = 0

    @cached_property
    def _api(self) -> ASGIApp:
        from pannier.api.app import Api

        launch = server.launch()
        return Api(launch.engine, launch.access, launch.keys, has_page=lambda: self._owners_pages > 0)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update({"Content-Security-Policy": POLICY, "Referrer-Policy": "same-origin"})
                headers["X-DNS-Prefetch-Control"] = "off"  # a model could put a secret in the host name of a link
                if not scope["path"].startswith("/static/"):
                    headers["Cache-Control"] = "no-store"  # or a proxy might hand one user's file to another
            await send(message)

        app = self._app if scope["type"] == "lifespan" else self._choose(scope)
        is_owners_page = scope["type"] == "websocket" and scope.get(_USER) == OWNER_ID
        self._owners_pages += is_owners_page
        try:
            await app(scope, receive, send_with_policy)
        finally:
            self._owners_pages -= is_owners_page

    def _choose(self, scope: Scope) -> ASGIApp:
        access, visit, path = server.launch().access, Visit.of(scope), scope["path"]
        is_http, is_shared = scope["type"] == "http", isinstance(access, SharedAccess)
        if is_http and f"{path}/".startswith("/v1/"):
            return self._api  # which goes by its keys
        if not access.is_addressed_here(visit) or not (is_shared or access.is_from_this_machine(visit)):
            return _refusal(scope, _WRONG_ADDRESS)
        if is_http and isinstance(access, SharedAccess) and path.startswith(JOIN_PATH):
            return _join(scope, access, visit)
        if is_http and not is_shared and path.startswith(_NOT_PRIVATE):
            return self._app
        user_id = scope[_USER] = access.user_id(visit)
        if user_id is None:
            return _refusal(scope, _NO_LINK if is_shared else _OTHER_ACCOUNT)
        if not is_shared:
            return self._app
        if not self._files.allows(user_id, path):
            return _refusal(scope, "This file is not yours, or its address has expired.")
        MutableHeaders(scope=scope)[server.USER_HEADER] = user_id
        if is_http:
            return self._app
        return _Socket(self._app, self._files, user_id, lambda: access.user_id(visit) == user_id)


class _Socket:
    """A user's open page. Nothing passes either way from the moment that their link is revoked."""

    def __init__(self, app: ASGIApp, files: FileAccess, user_id: str, is_admitted: Callable[[], bool]) -> None:
        self._app, self._files, self._user_id, self._is_admitted = app, files, user_id, is_admitted
        self._ended = False

    def _is_open(self) -> bool:
        self._ended = self._ended or not self._is_admitted()
        return not self._ended

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def checked_send(message: Message) -> None:
            if self._is_open():
                self._files.note(self._user_id, message.get("bytes") or b"")
                await send(message)

        async def checked_receive() -> Message:
            arriving = asyncio.ensure_future(receive())
            try:
                while self._is_open():
                    if arriving.done():
                        return arriving.result()
                    await asyncio.wait([arriving], timeout=RECHECK_SECONDS)
            finally:
                arriving.cancel()
            with suppress(OSError):  # the browser may have left first
                await send({"type": "websocket.send", "bytes": _LEAVE})
                await _close(scope, receive, send)
            return {"type": "websocket.disconnect", "code": 1008}

        await self._app(scope, checked_receive, checked_send)


def _join(scope: Scope, access: SharedAccess, visit: Visit) -> ASGIApp:
    """Trades the link's secret for a cookie, so that it does not stay in the address bar during a demo."""
    try:
        name, value = access.join(visit, scope["path"].removeprefix(JOIN_PATH).rstrip("/"))
    except PannierError as error:
        return _refusal(scope, str(error))
    response = RedirectResponse("/", 303)
    secure = visit.own_origin.replace("http:", "https:") == access.site.public_url
    response.set_cookie(name, value, max_age=COOKIE_SECONDS, httponly=True, samesite="lax", secure=secure)
    return response


def _refusal(scope: Scope, text: str) -> ASGIApp:
    return HTMLResponse(_REFUSAL.replace("$text", escape(text)), 403) if scope["type"] == "http" else _close


async def _close(scope: Scope, receive: Receive, send: Send) -> None:
    await send({"type": "websocket.close", "code": 1008})
