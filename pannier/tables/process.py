"""Runs a job of worker.py in a process that is ended at a limit of time or memory."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

MAX_MEGABYTES = 2000
MAX_ANSWER_MEGABYTES = 200


class JobFailed(Exception):
    """The job's own error, or the limit that it met."""


def run_job(job: str, arguments: dict[str, Any], files: dict[str, bytes], seconds: float) -> Any:
    """The job works in a private folder that holds `files`, and that goes when it ends."""
    with tempfile.TemporaryDirectory(prefix="pannier-") as folder:
        for name, data in {**files, "arguments.json": json.dumps(arguments).encode()}.items():
            Path(folder, name).write_bytes(data)
        command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py")), job, str(seconds + 1)]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, cwd=folder, stdin=quiet, stdout=quiet, stderr=quiet) as process:
            try:
                _watch(process, seconds)
            finally:
                process.kill()
        file = Path(folder, "answer.json")
        if process.returncode or file.stat().st_size > MAX_ANSWER_MEGABYTES * 10**6:
            raise JobFailed("It needs more memory than there is for it.")
        answer = json.loads(file.read_bytes())
    if "error" in answer:
        raise JobFailed(answer["error"])
    return answer["value"]


def _watch(process: subprocess.Popen[bytes], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while process.poll() is None:
        if time.monotonic() > deadline:
            raise JobFailed(f"It was stopped at the time limit of {seconds:g} s.")
        with suppress(psutil.Error):  # it has just ended
            started = psutil.Process(process.pid)
            # On Windows, a virtual environment's Python starts the real one as its child.
            family = [started, *started.children()] if sys.platform == "win32" else [started]
            if sum(one.memory_info().rss for one in family) > MAX_MEGABYTES * 10**6:
                raise JobFailed(f"It was stopped at the memory limit of {MAX_MEGABYTES:,} MB.")
        time.sleep(0.01)
