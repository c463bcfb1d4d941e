import json
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from pannier.core.settings import Options
from pannier.engine import Engine
from pannier.tools.gate import run_by_hand


class FakeProcess:
    """Writes configs for fake_server.py, and reads what it did."""

    def __init__(self, folder):
        self.journal = folder / "journal"
        self.journal.touch()
        self.file = folder / "servers.json"

    def entry(self, *arguments, **more):
        script = str(Path(__file__).with_name("fake_server.py"))
        return {"command": sys.executable, "args": ["-S", script, str(self.journal), *arguments], **more}

    def text(self, *arguments, **more):
        return json.dumps({"mcpServers": {"fake": self.entry(*arguments, **more)}})

    def config(self, *arguments, **more):
        self.file.write_text(self.text(*arguments, **more))
        return self.file

    @property
    def calls(self):
        return [line for line in self.journal.read_text().splitlines() if not line.startswith("start")]

    @property
    def pids(self):
        return [int(line.split()[1]) for line in self.journal.read_text().splitlines() if line.startswith("start")]


class Run:
    """One run of the engine, seen through its hub."""

    def __init__(self, engine):
        self.engine, self.do, self.hub = engine, engine.run, engine.toolbox.mcp

    @property
    def server(self):
        return self.hub.servers[0]

    @property
    def tools(self):
        return {tool.name: tool for tool in self.hub.tools()}

    def call(self, name, /, **arguments):
        return self.do(self.tools[name].run(arguments)).text

    def gated(self, name, /, **arguments):
        return self.do(run_by_hand(self.engine.owner, self.tools[name], arguments))

    def agree(self):
        self.do(self.hub.agree(self.server))
        self.do(self.hub.settled())


@pytest.fixture
def fake(tmp_path):
    return FakeProcess(tmp_path)


@pytest.fixture
def launch(ollama, plugins, tmp_path):
    """Starts the engine with an --mcp file, or one entry, or neither. It ends the run before, as `launch.end` does."""
    with ExitStack() as runs:

        def launch(config=None, *, wait=True):
            runs.close()
            if isinstance(config, dict):
                (tmp_path / "one.json").write_text(json.dumps({"mcpServers": {"one": config}}))
                config = tmp_path / "one.json"
            run = Run(runs.enter_context(Engine(Options(plugins=plugins, mcp=config))))
            run.engine.ready.result()
            if wait:
                run.do(run.hub.settled())
            return run

        launch.end = runs.close
        yield launch
