"""Runs a plugin's code where it cannot block the engine, end the process or keep it from ending."""

import asyncio
import inspect
import os
import queue
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from pannier.tools.tool import ToolError


class Crash(Exception):
    """Stands for whatever a plugin raised. SystemExit itself would stop the loop that it reached."""

    def __init__(self, error: BaseException) -> None:
        self.error = error
        said = "".join(traceback.format_exception_only(error)).strip()
        super().__init__(f"it called sys.exit({error.code!r})" if isinstance(error, SystemExit) else said)

    @property
    def traceback(self) -> str:
        """Starts at the plugin's own code."""
        report = traceback.TracebackException.from_exception(self.error)
        ours = (str(Path(__file__).parent), str(Path(asyncio.__file__).parent))
        while report.stack and report.stack[0].filename.startswith(ours):
            del report.stack[0]
        return "".join(report.format())


def claim_stdout() -> TextIO:
    """Returns the only way left to standard output. What plugins and their children print goes to standard error."""
    sys.stdout.flush()
    claimed = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="replace")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return claimed


def _settle(future: Future[Any], work: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)


class _DaemonExecutor(ThreadPoolExecutor):
    """For a plugin's `asyncio.to_thread`. Python waits at exit for the threads of the usual executor."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        threading.Thread(target=_settle, args=(future, lambda: function(*args, **kwargs)), daemon=True).start()
        return future


class _Worker:
    """One daemon thread, with an event loop of its own for async code."""

    def __init__(self) -> None:
        self.latest: Future[Any] | None = None
        self.inbox: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()
        self._runner = asyncio.Runner()
        self._task: asyncio.Future[Any] | None = None
        threading.Thread(target=self._serve, name="pannier-plugin", daemon=True).start()

    def _serve(self) -> None:
        while job := self.inbox.get():
            _settle(job[0], lambda: self._guarded(job[1]))
        self._runner.close()

    def _guarded(self, work: Callable[[], Any]) -> Any:
        try:
            result = work()
            return self._await(result) if inspect.isawaitable(result) else result
        except ToolError:
            raise
        except BaseException as error:
            raise Crash(error) from None

    def _await(self, work: Awaitable[Any]) -> Any:
        loop = self._runner.get_loop()
        loop.set_default_executor(_DaemonExecutor())
        self._task = asyncio.ensure_future(work, loop=loop)
        return loop.run_until_complete(self._task)

    def interrupt(self) -> None:
        if task := self._task:
            with suppress(RuntimeError):  # its loop has closed
                task.get_loop().call_soon_threadsafe(task.cancel)


class Workers:
    """The threads of one plugin.

    Work goes to the first free one. So a connection opened at import is used on the thread and loop that made it,
    and a call that hangs holds up no other.
    """

    def __init__(self) -> None:
        self._workers: list[_Worker] = []
        self._closed = False

    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        worker = next((one for one in self._workers if one.latest is None or one.latest.done()), None)
        if worker is None:
            self._workers.append(worker := _Worker())
        future = worker.latest = Future()
        worker.inbox.put((future, work))
        if self._closed:  # a turn that began before the file was saved again
            self.close()
        return future

    async def run(self, work: Callable[[], Any]) -> Any:
        future = self.submit(work)
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            for worker in self._workers:
                if worker.latest is future:
                    worker.interrupt()
            raise

    def close(self) -> None:
        """Lets each thread end when its work does."""
        self._closed = True
        while self._workers:
            self._workers.pop().inbox.put(None)
