"""Signs in to a remote server. The SDK does the protocol; its tokens are kept in `secrets/`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx2
from mcp.client import oauth

from pannier.core.errors import PannierError
from pannier.core.network import is_loopback


def http_client(url: str, **options: Any) -> httpx2.AsyncClient:
    """A proxy would carry the keys of a local server off this machine, so none is used for one."""
    return httpx2.AsyncClient(trust_env=not is_loopback(urlsplit(url).hostname or ""), **options)


def user_auth(url: str, folder: Path) -> oauth.UserAuth:
    """Sends and renews a stored token. It starts no sign-in, so no other host is contacted until the user asks."""
    store = oauth.FileOAuthStore(folder, encryption_key=None)
    app = oauth.OAuthApp("Pannier", store=store, http_client_factory=partial(http_client, url))
    return app.auth(url, user_id="owner")


async def sign_in(auth: oauth.UserAuth, challenge: oauth.Challenge | None, show_link: Callable[[str], None]) -> None:
    """Waits up to five minutes for the user to follow the link and agree."""

    async def open_url(url: str) -> None:
        show_link(url)

    try:
        await oauth.authorize_in_browser(auth, challenge, open_url=open_url)
    except oauth.PreRegistrationRequiredError:
        raise PannierError('It lets only apps that it knows sign in; give a key in its "headers".') from None
    except oauth.OAuthError as error:
        cause = "it was declined" if error.reason == "access_denied" else str(error).rstrip(".")
        raise PannierError(f'The sign-in failed: {cause}. Try again, or give a key in its "headers".') from None


async def sign_out(url: str, folder: Path) -> None:
    try:
        await user_auth(url, folder).delete_tokens()
    except oauth.OAuthError as error:
        raise PannierError(f"The sign-in could not be deleted ({error}); check the folder {folder}.") from None
