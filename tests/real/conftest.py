"""A real Ollama with SmolLM2-135M, both installed by Pannier's own set-up. No other Ollama is used or touched."""

import hashlib
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import pytest
from filelock import FileLock

import pannier.setup
from pannier.setup.managed import ManagedOllama
from tests.support.app import until

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"


@dataclass
class RealOllama:
    url: str
    home: Path  # the data folder that was set up
    model: str = "smollm2-135m-instruct"


@pytest.fixture(scope="session")
def real_ollama():
    """The result is kept between runs, until the set-up's code changes."""
    sources = sorted(Path(pannier.setup.__file__).parent.glob("*.py"))
    cache = Path(os.environ.get("PANNIER_TEST_CACHE") or platformdirs.user_cache_path("pannier-tests"))
    home = cache / f"home-{hashlib.sha256(b''.join(map(Path.read_bytes, sources))).hexdigest()[:12]}"
    environment = {name: value for name, value in os.environ.items() if name != "OLLAMA_HOST"}
    command = [sys.executable, "-m", "pannier", "setup", "--private", "--model", f"hf:{REPO}"]
    managed = ManagedOllama(home)
    with FileLock(cache / "lock"):
        for old in set(cache.glob("home-*")) - {home}:
            if not (old / "ollama" / "process.json").exists():
                shutil.rmtree(old)
        done = subprocess.run(command, env=environment | {"PANNIER_HOME": str(home)}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        url = managed.join()
    yield RealOllama(url, home)
    managed.leave()


@pytest.fixture
def ollama(real_ollama, monkeypatch):
    """In this folder, `engine`, `cli` and `start_app` reach the real Ollama in place of the scripted one."""
    monkeypatch.setenv("OLLAMA_HOST", real_ollama.url)
    return real_ollama


@pytest.fixture
def settings(settings, real_ollama):
    return settings.changed(model=real_ollama.model, temperature=0, max_tokens=24, context=2048)


@pytest.fixture
def serve():
    """Runs a program until the test ends, and waits for it to listen on a port."""
    started = []

    def listens(port):
        assert started[-1].poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def start(port, *command):
        started.append(subprocess.Popen(list(map(str, command))))
        until(lambda: listens(port), 120)

    yield start
    for process in started:
        process.kill()
        process.wait()
