import subprocess
import sys

import pytest

from pannier.chat.conversation import Conversation
from pannier.core.settings import Options, Settings
from pannier.engine import Engine
from tests.support.app import App, launch_browser
from tests.support.scripted import ScriptedOllama


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PANNIER_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def ollama(monkeypatch):
    server = ScriptedOllama()
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    yield server
    server.stop()


@pytest.fixture
def plugins(tmp_path):
    """The engine's plugins folder, empty at first."""
    folder = tmp_path / "plugins"
    folder.mkdir()
    return folder


@pytest.fixture
def engine(ollama, plugins):
    with Engine(Options(plugins=plugins)) as engine:
        yield engine


@pytest.fixture
def settings():
    return Settings(model="native", system="Be brief.")


@pytest.fixture
def conversation(engine, settings):
    return Conversation.new(engine, engine.owner, settings)


@pytest.fixture
def ask(conversation, settings):
    """Sends a message, with any changes to the settings, and returns the finished reply."""
    return lambda text, **changes: conversation.send(text, settings.changed(**changes)).wait(60)


@pytest.fixture
def cli(ollama):
    def run(*arguments, stdin=""):
        command = [sys.executable, "-m", "pannier", *map(str, arguments)]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)

    return run


@pytest.fixture
def start_app(ollama):
    started = []

    def start(*arguments, **options):
        started.append(App(*arguments, **options))
        return started[-1]

    yield start
    for app in started:
        app.stop()


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running while it lasts, which would break a later file's `asyncio.run`."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield launch_browser(playwright)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        yield context.new_page()
