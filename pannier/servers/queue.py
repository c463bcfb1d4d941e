"""Whose turn it is at a server. People go in order of arrival, and background work gives way to all of them."""

import asyncio
import bisect
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from pannier.core.errors import PannierError

logger = logging.getLogger(__name__)

# For this long after a request, the server's one cached prompt is worth more to its user than to anyone's guess.
CACHE_CLAIM_SECONDS = 300


@dataclass(eq=False)
class Ticket:
    """A place in line. It keeps its age, so a turn that stepped out to run a tool goes back to the front."""

    user_id: str
    on_place: Callable[[int], None] = lambda place: None  # 1 is next; 0 is being served
    issued: float = field(default_factory=time.monotonic)
    called: asyncio.Event = field(default_factory=asyncio.Event)


class Queue:
    def __init__(self, slots: int = 1) -> None:
        self._slots = slots
        self._served: set[Ticket] = set()
        self._waiting: list[Ticket] = []
        self._background: asyncio.Task[None] | None = None
        self._last_user = ""
        self._last_use = 0.0

    async def enter(self, ticket: Ticket) -> None:
        """Waits until the ticket is served. The caller must `leave`, also when this is cancelled."""
        if ticket in self._served:
            return
        self.cancel_background()
        ticket.called.clear()
        bisect.insort(self._waiting, ticket, key=lambda one: one.issued)
        self._advance()
        await ticket.called.wait()

    def leave(self, ticket: Ticket) -> None:
        if ticket in self._served:
            self._served.remove(ticket)
            self._last_user, self._last_use = ticket.user_id, time.monotonic()
        elif ticket in self._waiting:
            self._waiting.remove(ticket)
        self._advance()

    @contextlib.asynccontextmanager
    async def serving(self, user_id: str) -> AsyncIterator[None]:
        """Holds a slot for work that the user asked for outside a turn."""
        ticket = Ticket(user_id)
        try:
            await self.enter(ticket)
            yield
        finally:
            self.leave(ticket)

    def _advance(self) -> None:
        while self._waiting and len(self._served) < self._slots:
            ticket = self._waiting.pop(0)
            self._served.add(ticket)
            ticket.on_place(0)
            ticket.called.set()
        for place, ticket in enumerate(self._waiting, 1):
            ticket.on_place(place)

    def is_free_for(self, user_id: str) -> bool:
        """Tells whether background work for this user would neither delay anybody nor evict their prompt."""
        claimed = self._last_user not in ("", user_id) and time.monotonic() - self._last_use < CACHE_CLAIM_SECONDS
        return not (self._served or self._waiting or claimed)

    @property
    def has_background(self) -> bool:
        return self._background is not None and not self._background.done()

    def in_background(self, user_id: str, work: Callable[[], Coroutine[Any, Any, None]]) -> bool:
        """Starts the work if the server is free, and tells whether it did. Any real request cancels it."""
        if self.has_background or not self.is_free_for(user_id):
            return False
        self._background = asyncio.create_task(self._quietly(work))
        return True

    def cancel_background(self) -> None:
        if self._background:
            self._background.cancel()
            self._background = None

    @staticmethod
    async def _quietly(work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        try:
            await work()
        except PannierError as error:
            # Nobody waits for this work, and the next real request reports the same fault to its user.
            logger.debug("Background work failed: %s", error)
