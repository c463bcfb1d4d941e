"""An Ollama that starts and stops with Pannier: a private copy in the data folder, or the user's installed one."""

from __future__ import annotations

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path
from typing import Literal

import httpx
from filelock import FileLock, Timeout

from pannier.core.errors import ServerDown
from pannier.core.text import shorten

Kind = Literal["private", "installed"]

START_SECONDS = 60
KEEP_PARTIAL_SECONDS = 7 * 24 * 3600


def installed_program() -> str | None:
    """Finds the user's own Ollama. Its macOS and Windows installers do not always reach PATH."""
    usual = ["/Applications/Ollama.app/Contents/Resources", str(Path.home() / "AppData/Local/Programs/Ollama")]
    return shutil.which("ollama") or shutil.which("ollama", path=os.pathsep.join(usual))


class ManagedOllama:
    """Processes that share a data folder share one Ollama, which stops when the last of them has gone."""

    def __init__(self, home: Path) -> None:
        self.folder = home / "ollama"
        self.prefix = self.folder / "env"
        self._lease = FileLock(self.folder / "leases" / f"{uuid.uuid4().hex}.lock", thread_local=False)
        self._joining = threading.Lock()

    @property
    def kind(self) -> str:
        """Which Ollama the set-up chose, or nothing before it has."""
        try:
            return (self.folder / "kind").read_text()
        except FileNotFoundError:
            return ""

    def choose(self, kind: Kind) -> None:
        self.folder.mkdir(exist_ok=True)
        (self.folder / "kind").write_text(kind)

    @property
    def program(self) -> str | None:
        if self.kind == "private":
            return shutil.which("ollama", path=self._search_path)
        return installed_program() if self.kind else None

    @property
    def _search_path(self) -> str:
        return os.pathsep.join(str(self.prefix / part) for part in ("bin", "Library/bin", "."))

    def join(self) -> str:
        """Returns the address of the Ollama, which it starts unless another Pannier has. This blocks."""
        from pannier.setup import supervisor

        with self._joining, FileLock(self.folder / supervisor.GATE):
            self._lease.acquire()
            started, deadline = None, time.monotonic() + START_SECONDS
            while time.monotonic() < deadline:
                if supervisor.is_held(self.folder / supervisor.ALIVE):
                    url = (self.folder / "address").read_text()
                    if _answers(url):
                        return url
                elif started is None:
                    started = self._start(supervisor.__file__)
                elif started.poll() is not None:
                    break
                time.sleep(0.03)
            self._lease.release(force=True)
        log = self.folder / "server.log"
        last = shorten(log.read_text("utf-8", "replace").strip().rpartition("\n")[2], 200) or "it said nothing"
        raise ServerDown(f"Ollama did not start ({last}); see {log}, or run `pannier setup --private`.")

    def _start(self, script: str) -> subprocess.Popen[bytes]:
        if not (program := self.program):
            raise ServerDown("The Ollama that Pannier was set up with is gone; run `pannier setup` to get it again.")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        (self.folder / "address").write_text(f"http://{address}")
        with (self.folder / "server.log").open("wb") as log:
            # Apart from this process's terminal, or Ctrl+C here would take Ollama from another Pannier too.
            return subprocess.Popen(
                [sys.executable, "-P", script, str(self.folder), program],
                env=self._environment() | {"OLLAMA_HOST": address},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def _environment(self) -> dict[str, str]:
        environment = dict(os.environ)
        if self.kind == "private":
            environment |= {
                "OLLAMA_NO_CLOUD": "1",
                "OLLAMA_MODELS": str(self.folder / "models"),
                "OLLAMA_ORIGINS": "",
                "HOME": str(self.folder),  # where Ollama makes its key and reads its settings
                "USERPROFILE": str(self.folder),
                "PYTHONPATH": os.pathsep.join(sys.path),  # the supervisor's libraries may be under the real HOME
                "PATH": self._search_path + os.pathsep + os.environ.get("PATH", ""),
            }
        # As it starts, Ollama deletes the files that no model uses, half-pulled ones among them.
        blobs = Path(environment.get("OLLAMA_MODELS") or Path.home() / ".ollama/models", "blobs")
        if any(time.time() - part.stat().st_mtime < KEEP_PARTIAL_SECONDS for part in blobs.glob("*-partial")):
            environment["OLLAMA_NOPRUNE"] = "1"
        return environment

    def leave(self) -> None:
        """Gives up the lease and, if it was the last, waits for Ollama to stop. This blocks."""
        with self._joining:
            if not self._lease.is_locked:
                return
            self._lease.release(force=True)
        from pannier.setup import supervisor

        deadline = time.monotonic() + 5
        while time.monotonic() < deadline and not supervisor.is_wanted(self.folder):
            with contextlib.suppress(Timeout), FileLock(self.folder / supervisor.ALIVE, timeout=0.1):
                return


def _answers(url: str) -> bool:
    try:
        return httpx.get(f"{url}/api/version", trust_env=False, verify=False, timeout=2).is_success
    except httpx.HTTPError:
        return False
