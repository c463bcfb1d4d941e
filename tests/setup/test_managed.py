"""The life of the private Ollama, with a small program in its place."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from pannier.core.errors import ServerDown
from pannier.core.settings import Options
from pannier.engine import Engine
from pannier.setup.managed import ManagedOllama
from tests.support.app import until

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")

STAND_IN = """
import json, os, time
from tests.support.scripted import ScriptedOllama
with open(os.path.join(os.environ["HOME"], "seen.json"), "w") as file:
    json.dump({name: value for name, value in os.environ.items() if name.startswith("OLLAMA")}, file)
ScriptedOllama(int(os.environ["OLLAMA_HOST"].split(":")[1]))
time.sleep(120)
"""


@pytest.fixture
def managed(home, monkeypatch):
    monkeypatch.delenv("OLLAMA_HOST", raising=False)
    home.mkdir()
    managed = ManagedOllama(home)
    managed.choose("private")
    program = managed.prefix / "bin" / "ollama"
    program.parent.mkdir(parents=True)
    program.write_text(f"#!/bin/sh\ncd '{Path(__file__).parents[2]}'\nexec '{sys.executable}' -c '{STAND_IN}'")
    program.chmod(0o755)
    yield managed
    managed.leave()


def server(managed):
    return psutil.Process(json.loads((managed.folder / "process.json").read_text())[0])


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_it_starts_with_the_first_pannier_and_stops_with_the_last(managed, plugins):
    with Engine(Options(plugins=plugins)) as first:
        first.ready.result()
        process = server(managed)
        assert managed.join() == first.servers.ollama.url
    assert not has_ended(process)
    assert server(managed) == process
    managed.leave()
    until(lambda: has_ended(process))
    seen = json.loads((managed.folder / "seen.json").read_text())
    assert seen["OLLAMA_HOST"].startswith("127.0.0.1:")
    assert seen["OLLAMA_NO_CLOUD"] == "1"


def test_it_stops_when_pannier_is_killed(managed):
    with subprocess.Popen([sys.executable, "-m", "pannier", "ask", "--no-tools"], stdin=subprocess.PIPE) as pannier:
        until(lambda: (managed.folder / "seen.json").exists(), 60)
        process = server(managed)
        pannier.kill()
    until(lambda: has_ended(process))


@pytest.mark.parametrize("victim", [lambda process: process, psutil.Process.parent], ids=["ollama", "supervisor"])
def test_after_a_kill_there_is_again_exactly_one(managed, victim):
    managed.join()
    old = server(managed)
    (killed := victim(old)).kill()
    until(lambda: has_ended(killed))
    managed.join()
    assert has_ended(old)
    assert not has_ended(server(managed))


def test_the_engine_restarts_one_that_died(managed, plugins):
    with Engine(Options(plugins=plugins)) as engine:
        engine.ready.result()
        (process := server(managed)).kill()
        until(lambda: has_ended(process))
        assert engine.run(engine.servers.find(""))[1].label == "native"


def test_a_half_pulled_model_survives_a_restart(managed):
    blobs = managed.folder / "models" / "blobs"
    blobs.mkdir(parents=True)
    (blobs / "sha256-abc-partial").touch()
    managed.join()
    assert json.loads((managed.folder / "seen.json").read_text())["OLLAMA_NOPRUNE"] == "1"


def test_one_that_cannot_start_says_why(managed):
    Path(managed.program).write_text("#!/bin/sh\necho 'Error: no such instruction'; exit 1")
    with pytest.raises(ServerDown, match="no such instruction"):
        managed.join()


def test_ollama_host_comes_first(managed, ollama, plugins):
    with Engine(Options(plugins=plugins)) as engine:
        assert engine.run(engine.servers.find(""))[0].url == ollama.url
    assert not (managed.folder / "address").exists()
