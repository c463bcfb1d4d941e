"""What was piped to `pannier ask`. Standard input may also be a pipe that a parent left open and never writes to."""

import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

WAIT_SECONDS = 2  # from the start of the command, which is busy for about half of that anyway
PIPELINE_SECONDS = 5  # the commands of one pipeline start within this time of each other


class PipedInput:
    """Starts to read as it is made, in a thread, as Windows cannot ask a pipe whether it has anything."""

    def __init__(self, limit: int) -> None:
        self._data = bytearray()
        self._began = threading.Event()
        self._deadline = time.monotonic() + WAIT_SECONDS
        self._reader = threading.Thread(target=self._read, args=[limit], daemon=True)
        self._reader.start()

    def _read(self, limit: int) -> None:
        with suppress(OSError):  # closed, or open for writing only, as under nohup
            while len(self._data) <= limit and (piece := os.read(0, 2**16)):
                self._data += piece
                self._began.set()
        self._began.set()

    def has_begun(self) -> bool:
        return self._began.wait(self._deadline - time.monotonic())

    def whole(self) -> bytes:
        self._reader.join()
        return bytes(self._data)


def may_be_in_pipeline() -> bool:
    """Tells whether a command that started with this one prints to its input. Only Linux can rule that out."""
    if sys.platform != "linux":
        return True
    pipe, started = Path("/proc/self/fd/0").readlink(), psutil.Process().create_time()
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            is_writer = process.pid != os.getpid() and Path(f"/proc/{process.pid}/fd/1").readlink() == pipe
            if is_writer and abs(process.create_time() - started) < PIPELINE_SECONDS:
                return True
    return False
