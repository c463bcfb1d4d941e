"""Runs Ollama for as long as any Pannier process holds a lease on it: `supervisor.py FOLDER PROGRAM`.

A lease is a locked file. The system unlocks it however its process ends, so not even a killed Pannier leaves Ollama
running. This runs as a script and imports nothing of Pannier's, which keeps it small and quick to start.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

GATE = "gate.lock"  # held while a process joins and while Ollama stops, so that nobody joins a stopping one
ALIVE = "supervisor.lock"
LEASES = "leases"
POLL_SECONDS = 0.2


def is_held(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True


def is_wanted(folder: Path) -> bool:
    return any(is_held(lease) for lease in (folder / LEASES).glob("*.lock"))


def stop(server: psutil.Process) -> None:
    """Ends Ollama and its model runners, which on Windows would outlive it."""
    with contextlib.suppress(psutil.NoSuchProcess):
        family = [server, *server.children(recursive=True)]
        server.terminate()
        with contextlib.suppress(psutil.TimeoutExpired):
            server.wait(3)
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
    if hasattr(os, "killpg"):  # the runners of an Ollama that was killed are no longer its children
        with contextlib.suppress(OSError):
            os.killpg(server.pid, signal.SIGKILL)


def stop_orphan(record: Path) -> None:
    """Ends the Ollama of a supervisor that was killed. Its start time tells it from a later process with its id."""
    with contextlib.suppress(FileNotFoundError, ValueError, psutil.Error):
        pid, started = json.loads(record.read_text())
        if psutil.Process(pid).create_time() == started:
            stop(psutil.Process(pid))


def supervise(folder: Path, program: str) -> None:
    record = folder / "process.json"
    stop_orphan(record)
    server = psutil.Popen([program, "serve"], stdout=sys.stdout, stderr=subprocess.STDOUT, start_new_session=True)
    try:
        record.write_text(json.dumps([server.pid, server.create_time()]))
        while server.poll() is None:
            time.sleep(POLL_SECONDS)
            if not is_wanted(folder):
                with FileLock(folder / GATE):
                    if not is_wanted(folder):
                        stop(server)
                        for lease in (folder / LEASES).glob("*.lock"):
                            lease.unlink(missing_ok=True)
                        return
    finally:
        stop(server)
        record.unlink(missing_ok=True)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with FileLock(Path(sys.argv[1], ALIVE)):
        supervise(Path(sys.argv[1]), sys.argv[2])
