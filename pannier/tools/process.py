"""A plugin's process, seen from Pannier. worker.py is the other end."""

import asyncio
import itertools
import json
import os
import signal
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from pannier.core import processes, secrets
from pannier.core.messages import new_id
from pannier.tools.declare import Crash
from pannier.tools.settings import Setting

Message = dict[str, Any]

CANCEL_SECONDS = 0.5  # for an async function to clean up
EXIT_SECONDS = 2.0
MAX_MESSAGE_BYTES = 200_000_000

# This very Pannier, also where it runs from a checkout that was never installed.
_START = """import sys
sys.path.insert(0, sys.argv.pop())
from pannier.tools.worker import main
del sys.path[0]
main()"""
_ENVIRONMENT = {"MPLBACKEND": "agg", "PYTHONIOENCODING": "utf-8"}


class Process(asyncio.SubprocessProtocol):
    """Starts as it is made. Every request gets one answer, which is a crash if the process ends first."""

    def __init__(self, start: Message, on_setting: Callable[[Setting, str], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self.loaded: asyncio.Future[Message] = self._loop.create_future()
        self.retired = False
        self._answers, self._ids = {0: self.loaded}, itertools.count(1)
        self._on_setting = on_setting
        self._runaway = False
        self._unfinished = {1: bytearray(), 2: bytearray()}
        self._printed: deque[str] = deque(maxlen=40)
        self._done, self._exited = asyncio.Event(), asyncio.Event()
        self.task = asyncio.create_task(self._live(start))

    async def _live(self, start: Message) -> None:
        command = sys.executable, "-P", "-c", _START, str(Path(__file__).parents[2])
        environment = os.environ | _ENVIRONMENT | {processes.MARK: (mark := new_id())}
        try:
            self._transport, _ = await self._loop.subprocess_exec(lambda: self, *command, env=environment)
        except OSError as error:
            return self._fail(f"its process could not start ({error.strerror})")
        self._input = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))
        try:
            self._send(start)
            await self._done.wait()
        finally:
            self._send({"end": True})
            self._input.close()
            if not self._runaway:
                await self._ends()
            await asyncio.to_thread(processes.end_marked, mark)
            if not await self._ends():  # it has overwritten its environment, as to set its title
                self._transport.kill()
            self._transport.close()
            self._fail(_ending(self._transport.get_returncode() or 0))

    async def _ends(self) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._exited.wait(), EXIT_SECONDS)
        return self._exited.is_set()

    def _fail(self, reason: str) -> None:
        self.retired = True
        crash = Crash("a crash", reason, "".join(self._printed), fatal=True)
        while self._answers:
            self._answers.popitem()[1].set_result({"crash": vars(crash)})

    def _send(self, message: Message) -> None:
        self._input.write(json.dumps(message).encode() + b"\n")

    async def call(self, message: Message, *, is_async: bool) -> Message:
        """If this is cancelled and the function does not stop, the process is ended."""
        call_id = next(self._ids)
        answer: asyncio.Future[Message] = self._loop.create_future()
        self._answers[call_id] = answer
        self._send(message | {"id": call_id})
        try:
            return await asyncio.shield(answer)
        except asyncio.CancelledError:
            if is_async and not answer.done():
                self._send({"cancel": call_id})
                await asyncio.wait([answer], timeout=CANCEL_SECONDS)
            raise
        finally:
            if self._answers.pop(call_id, None):
                self._runaway = True
                self.retire()

    def retire(self) -> None:
        """Lets the process end, once the calls that somebody still waits for are answered."""
        self.retired = True
        if not self._answers.keys() - {0}:
            self._runaway |= not self.loaded.done()
            self._done.set()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        unfinished = self._unfinished[fd]
        lines, newline, rest = data.rpartition(b"\n")
        if newline:
            for line in (unfinished + lines).split(b"\n"):
                self._receive(json.loads(line)) if fd == 1 else self._print(line)
            unfinished.clear()
        if len(unfinished) < MAX_MESSAGE_BYTES:
            unfinished += rest
        else:
            unfinished.clear()
            self._transport.close()
            self._fail(f"it sent over {MAX_MESSAGE_BYTES // 10**6} MB at once")

    def _receive(self, message: Message) -> None:
        if "setting" in message:
            self._on_setting(Setting(**message["setting"]), message["value"])
        elif answer := self._answers.pop(message["id"], None):
            answer.set_result(message)
            if self.retired:
                self.retire()

    def _print(self, line: bytearray) -> None:
        text = secrets.redact(line.decode(errors="replace"), strict=True) + "\n"
        self._printed.append(text[:1000])
        with suppress(OSError, ValueError):  # the terminal has gone
            sys.stderr.write(text)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 2 and self._unfinished[2]:
            self._print(self._unfinished[2])

    def process_exited(self) -> None:
        self.retired = True
        self._exited.set()
        self._done.set()


def _ending(status: int) -> str:
    if status < 0:
        return f"its process crashed ({signal.strsignal(-status)})"
    return f"its process ended with status {status}"
