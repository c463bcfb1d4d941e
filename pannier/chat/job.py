"""The handle on a running turn: any thread can watch it, answer it or stop it."""

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine, Iterator
from typing import Any

from pannier.chat.events import Asked, Decision, Event, Finished, Working
from pannier.core.errors import PannierError
from pannier.core.messages import Message
from pannier.core.secrets import redact

logger = logging.getLogger(__name__)


class Job:
    def __init__(self, loop: asyncio.AbstractEventLoop, user_id: str, reply: Message) -> None:
        self.user_id = user_id
        self.reply = reply  # changes as the turn goes on
        self.activity = ""
        self.asked: Asked | None = None
        self.done = False
        self.failure: Exception | None = None  # the cause of the reply's error
        self.is_unsaved = False
        self.ended = asyncio.Event()
        self._loop = loop
        self._events: list[Event] = []
        self._changed = threading.Condition()
        self._task: asyncio.Task[None] | None = None
        self._decision: asyncio.Future[Decision] | None = None
        self._stopping = False

    def start(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        async def run() -> None:
            self._task = asyncio.current_task()
            try:
                await work()
            finally:
                self.ended.set()
                self.publish(Finished())

        asyncio.run_coroutine_threadsafe(run(), self._loop)

    def fail(self, error: Exception) -> None:
        self.failure, self.reply.status, self.reply.error = error, "error", str(error)
        if not isinstance(error, PannierError):
            logger.error("A turn failed", exc_info=error)
            self.reply.error = redact(f"Pannier hit a fault of its own ({error!r}); retry, and please report it.")

    def publish(self, event: Event) -> None:
        with self._changed:
            self._events.append(event)
            self.activity = event.text if isinstance(event, Working) else ""
            self.done = self.done or isinstance(event, Finished)
            self._changed.notify_all()

    def since(self, seen: int, timeout: float | None = None) -> list[Event]:
        """Returns the events after the first `seen`, waiting up to `timeout` seconds for one."""
        with self._changed:
            self._changed.wait_for(lambda: len(self._events) > seen or self.done, timeout)
            return self._events[seen:]

    def events(self) -> Iterator[Event]:
        """Yields every event, from the first to Finished."""
        seen = 0
        while not self.done or seen < len(self._events):
            # A wait without a time limit would not notice Ctrl+C on Windows.
            for event in self.since(seen, timeout=0.5):
                seen += 1
                yield event

    def wait(self, timeout: float | None = None) -> Message:
        with self._changed:
            self._changed.wait_for(lambda: self.done, timeout)
        return self.reply

    async def ask(self, asked: Asked) -> Decision:
        self._decision = self._loop.create_future()
        self.asked = asked
        self.publish(asked)
        try:
            return await self._decision
        finally:
            self.asked = None

    def answer(self, asked_id: str, decision: Decision) -> None:
        """Only the first answer to a question counts, however many clicks and tabs there are."""

        def settle(waiting: asyncio.Future[Decision]) -> None:
            if not waiting.done():
                waiting.set_result(decision)

        with self._changed:
            if self._decision and self.asked and self.asked.id == asked_id:
                self.asked = None
                self._loop.call_soon_threadsafe(settle, self._decision)

    def stop(self) -> None:
        def cancel() -> None:
            if self.ended.is_set() or self._stopping:
                return
            if self._task is None:
                self._loop.call_soon(cancel)
            else:
                self._stopping = True
                self._task.cancel()

        self._loop.call_soon_threadsafe(cancel)


class Jobs:
    """The turns that are running in this process."""

    def __init__(self) -> None:
        self._jobs: list[Job] = []
        self._lock = threading.Lock()

    def add(self, job: Job) -> None:
        with self._lock:
            self._jobs = [*(other for other in self._jobs if other.is_unsaved or not other.done), job]

    def all(self) -> list[Job]:
        return [job for job in self._jobs if not job.done]

    def unsaved(self, user_id: str, chat_id: str) -> dict[int, Message]:
        """Returns, by id, the replies that could not be stored. They last as long as the process."""
        mine = [job.reply for job in self._jobs if job.is_unsaved and job.user_id == user_id]
        return {reply.id: reply for reply in mine if reply.chat_id == chat_id}

    def running(self, user_id: str, chat_id: str | None = None) -> list[Job]:
        """Returns a user's unfinished jobs, oldest first, in one chat or in all."""
        mine = [job for job in self._jobs if job.user_id == user_id and not job.done]
        return [job for job in mine if chat_id in (None, job.reply.chat_id)]

    async def stop_all(self) -> None:
        for job in self._jobs:
            job.stop()
        for job in self._jobs:
            await job.ended.wait()
