import textwrap

import pytest

from pannier.core.settings import Options, Settings
from pannier.engine import Engine
from pannier.tools.gate import run_by_hand
from tests.support.scripted import Say


@pytest.fixture
def write(plugins):
    """Saves a plugin, with the usual import on its first line."""

    def save(source, name="mine.py"):
        (plugins / name).write_text("from pannier import ToolError, tool" + textwrap.dedent(source), "utf-8")
        return plugins / name

    return save


@pytest.fixture
def offered(engine):
    return lambda: {tool.name: tool for tool in engine.run(engine.toolbox.offered(engine.owner, Settings()))}


@pytest.fixture
def run(engine, offered):
    return lambda name, /, **arguments: engine.run(run_by_hand(engine.owner, offered()[name], arguments))


@pytest.fixture
def start(ollama, conversation, settings):
    """Starts a turn in which the model makes the given calls and then answers."""

    def send(*calls):
        ollama.script.clear()
        ollama.say(Say(calls=list(calls)), "Done.")
        return conversation.send("Go on.", settings.changed(tool_mode="native"))

    return send


@pytest.fixture
def shipped(ollama, plugins):
    """Runs the shipped tools, with the empty `plugins` folder as their workspace."""
    with Engine(Options(files=plugins)) as engine:
        tools = {tool.name: tool for tool in engine.run(engine.toolbox.offered(engine.owner, Settings()))}
        yield lambda name, **arguments: engine.run(run_by_hand(engine.owner, tools[name], arguments))
