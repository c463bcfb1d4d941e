"""Starts the web app, and ties the engine's life to it."""

import runpy
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import streamlit as st

from pannier import paths
from pannier.chat.defaults import fresh_settings
from pannier.engine import Engine
from pannier.settings import Options

# Passed as flags, because the user's own Streamlit files and variables would override the app's config.toml.
SAFE_CONFIG = {
    "server.address": "127.0.0.1",
    "server.headless": True,
    "server.enableAgentApi": False,
    "browser.gatherUsageStats": False,
    "logger.hideWelcomeMessage": True,
}


@dataclass(frozen=True)
class Launch:
    engine: Engine
    open_browser: bool = False


_launch: Launch | None = None


def launch() -> Launch:
    global _launch
    if _launch is None:  # under `streamlit run`
        _launch = Launch(Engine())
    return _launch


def serve(options: Options, *, port: int | None, open_browser: bool, share: bool, host: str | None) -> None:
    global _launch
    _launch = Launch(Engine(options), open_browser)
    fresh_settings(_launch.engine, _launch.engine.owner)  # refuses an unknown preset now, in the terminal
    script = str(paths.APP / "app.py")
    sys.argv = [script]  # Streamlit looks for its config and pages beside this
    runpy.run_path(script)["app"].run(config=SAFE_CONFIG | ({"server.port": port} if port else {}))


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    url = f"http://127.0.0.1:{st.get_option('server.port')}"
    with launch().engine:
        print(f"Pannier is at {url} (Ctrl+C stops it)", flush=True)
        if launch().open_browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        yield
