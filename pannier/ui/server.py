"""Starts the web app, and ties the engine's life to it."""

import gc
import runpy
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import streamlit as st

from pannier.api.keys import Keys
from pannier.chat.shared_models import may_use
from pannier.core import paths
from pannier.core.settings import Options
from pannier.defaults import fresh_settings, starting_settings
from pannier.engine import Engine
from pannier.servers.base import ModelInfo
from pannier.sharing.access import Access, SharedAccess
from pannier.sharing.address import Site, check_free
from pannier.store.user import OWNER_ID, User

# The guard writes this on every shared request, over whatever the browser sent.
USER_HEADER = "x-pannier-user"

# Passed as flags, because the user's own Streamlit files and variables would override the app's config.toml.
SAFE_CONFIG = {
    "server.headless": True,
    "server.enableAgentApi": False,
    "server.baseUrlPath": "",
    "browser.gatherUsageStats": False,
    "logger.hideWelcomeMessage": True,
}
# This also makes Streamlit refuse to resume one user's session for another.
SHARED_CONFIG = {"server.trustedUserHeaders": {USER_HEADER: "pannier_id"}}

PLAIN_HTTP = "The link is plain HTTP: anyone who can watch this network can read the chats and the link itself."


@dataclass(frozen=True)
class Launch:
    engine: Engine
    access: Access = field(default_factory=lambda: Access(Site()))
    open_browser: bool = False
    keys: Keys = field(default_factory=lambda: Keys(paths.home()))


_launch: Launch | None = None


def launch() -> Launch:
    global _launch
    if _launch is None:  # under `streamlit run`
        _launch = Launch(Engine())
    return _launch


def port() -> int:
    return int(st.get_option("server.port"))


def current_user() -> User:
    """Returns whoever the guard let in to the running page."""
    engine, access = launch().engine, launch().access
    if not isinstance(access, SharedAccess):
        return engine.owner
    from pannier.sharing.guests import guest_user

    user_id = str(st.user.get("pannier_id"))
    return engine.owner if user_id == OWNER_ID else guest_user(engine, access.links, user_id)


def usable_models() -> list[ModelInfo]:
    """Returns the models, as last listed, that the running page may offer."""
    engine, user = launch().engine, current_user()
    return [model for model in engine.servers.known if may_use(engine.servers, engine.owner, user, model)]


def serve(options: Options, *, port: int | None, open_browser: bool, share: bool, host: str | None) -> None:
    global _launch
    access = SharedAccess(Site.shared(host), paths.home()) if share else Access(Site())
    check_free(access.site.listen, port)
    _launch = Launch(Engine(options), access, open_browser)
    fresh_settings(_launch.engine, _launch.engine.owner)  # refuses an unknown preset now, in the terminal
    script = str(paths.APP / "app.py")
    sys.argv = [script]  # Streamlit looks for its config and pages beside this
    config = SAFE_CONFIG | (SHARED_CONFIG if share else {}) | {"server.address": access.site.listen}
    runpy.run_path(script)["app"].run(config=config | ({"server.port": port} if port else {}))


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    access = launch().access
    with launch().engine as engine:
        engine.warm_up(starting_settings(engine, engine.owner))
        gc.freeze()  # or each collection would go through all the modules again
        gc.enable()
        url = access.owner_url(port())
        greeting = _invitation(access) if isinstance(access, SharedAccess) else f"Pannier is at {url}"
        print(f"{greeting}\nCtrl+C stops it.", flush=True)
        if launch().open_browser:
            threading.Thread(target=webbrowser.open, args=[access.browser_url(port())], daemon=True).start()
        yield


def _invitation(access: SharedAccess) -> str:
    lines = ["Your own link, which can start programs on this machine. Keep it to yourself:"]
    lines.append(f"  {access.owner_url(port())}")
    for link in access.links.all() or [access.links.add("Team")]:
        lines += [f"Guest link ({link.name}):", f"  {access.guest_url(link, port())}"]
    return "\n".join(lines if access.site.is_encrypted else [*lines, PLAIN_HTTP])
