"""Long work with progress. It runs on the engine's loop, so it outlives the page that started it."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from pannier.core.errors import PannierError

logger = logging.getLogger(__name__)


def size_text(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


@dataclass(eq=False)
class Step:
    label: str
    total: float = 0  # 0 while unknown
    done: float = 0
    in_bytes: bool = True
    finished: bool = False

    def advance(self, amount: float) -> None:
        self.done += amount

    @property
    def fraction(self) -> float:
        return 1.0 if self.finished else min(1.0, self.done / self.total) if self.total else 0.0

    @property
    def amount(self) -> str:
        if not self.total:
            return ""
        if self.finished:
            return size_text(self.total) if self.in_bytes else ""
        return f"{size_text(self.done)} of {size_text(self.total)}" if self.in_bytes else f"{self.fraction:.0%}"


class Work:
    """The page and the terminal read this while the job writes it."""

    def __init__(self, loop: asyncio.AbstractEventLoop, title: str, job: Job) -> None:
        self.title = title
        self.log: list[Step | str] = []  # steps and notices, in order
        self.outcome = ""
        self.error = ""
        self.ended = threading.Event()
        self._loop = loop
        self._loop.call_soon_threadsafe(self._begin, job)

    def step(self, label: str, total: float = 0, *, in_bytes: bool = True) -> Step:
        self._finish_steps()
        self.log.append(step := Step(label, total, in_bytes=in_bytes))
        return step

    def notice(self, text: str) -> None:
        self.log.append(text)

    def cancel(self) -> None:
        self._loop.call_soon_threadsafe(lambda: self._task.cancel())

    def _begin(self, job: Job) -> None:
        self._task = asyncio.ensure_future(job(self))
        self._task.add_done_callback(self._end)

    def _end(self, task: asyncio.Future[str]) -> None:
        try:
            self.outcome = task.result()
            self._finish_steps()
        except asyncio.CancelledError:
            downloaded = any(isinstance(entry, Step) and entry.in_bytes and entry.done for entry in self.log)
            self.error = "Cancelled." + " What was downloaded is kept, so starting again resumes." * downloaded
        except PannierError as error:
            self.error = str(error)
        except OSError as error:
            self.error = f"A file could not be used ({error}); check the disk's free space, then start again."
        except Exception as error:
            logger.exception("%s failed", self.title)
            self.error = f"Pannier hit a fault of its own ({error!r}); retry, and please report it."
        self.ended.set()

    def _finish_steps(self) -> None:
        for entry in self.log:
            if isinstance(entry, Step):
                entry.finished = True


Job = Callable[[Work], Awaitable[str]]  # returns a sentence on what it achieved


class Worker:
    """Runs one work at a time, and keeps the latest until it is dismissed."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.latest: Work | None = None
        self._loop, self._lock = loop, threading.Lock()

    @property
    def running(self) -> Work | None:
        return work if (work := self.latest) and not work.ended.is_set() else None

    def start(self, title: str, job: Job) -> Work:
        with self._lock:
            if running := self.running:
                raise PannierError(f"{running.title} is still under way; wait for it, or cancel it.")
            self.latest = Work(self._loop, title, job)
            return self.latest

    def dismiss(self) -> None:
        with self._lock:
            self.latest = self.running
