"""Replies that run one after another on the engine's loop, whatever the page does meanwhile."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

from pannier.chat.conversation import Conversation
from pannier.chat.job import Job
from pannier.checks.variants import labels, running_order
from pannier.core.errors import PannierError
from pannier.core.messages import Chat, Message, new_id
from pannier.core.settings import Settings
from pannier.engine import Engine
from pannier.store.user import User

logger = logging.getLogger(__name__)

# Another process may be using a younger one.
ABANDONED_AFTER_SECONDS = 24 * 3600
CHAT_PREFIX = "run"  # tells these chats from the API's, which are unlisted too


class Batch(ABC):
    _latest: ClassVar[dict[tuple[type, User], "Batch"]] = {}

    def __init__(self, engine: Engine, user: User, variants: Sequence[Settings], current: Settings | None) -> None:
        self.engine, self.user, self.variants = engine, user, list(variants)
        self.store = user.store
        self.labels = labels(variants)
        self.order = running_order(variants, current)
        self.job: Job | None = None  # the latest to start
        self.chat_id = ""
        self.error = ""
        self.stopped = False
        self.done = False

    @classmethod
    def latest(cls, user: User) -> Self | None:
        found = cls._latest.get((cls, user))
        return found if isinstance(found, cls) else None

    def start(self) -> Self:
        """Takes the place of the user's last batch of this kind."""
        if earlier := self.latest(self.user):
            if not earlier.done:
                raise PannierError("The last run is still going; stop it or wait for it.")
            self._discard(earlier.chat_id)
        chats = self.store.chats
        chats.purge_unlisted(CHAT_PREFIX, time.time() - ABANDONED_AFTER_SECONDS)
        if not self.chat_id:
            self.chat_id = chats.add(Chat(id=CHAT_PREFIX + new_id(), settings=self.variants[0], listed=False)).id
        self._latest[type(self), self.user] = self
        self.engine.submit(self._run())
        return self

    def stop(self) -> None:
        def on_loop() -> None:
            self.stopped = True
            if self.job:
                self.job.stop()

        self.engine.loop.call_soon_threadsafe(on_loop)

    @property
    def conversation(self) -> Conversation:
        return Conversation(self.engine, self.user, self.chat_id)

    def _discard(self, chat_id: str) -> None:
        chat = self.store.chats.get(chat_id)
        if chat and not chat.listed:
            self.store.chats.purge(chat_id)

    async def _finished(self, job: Job) -> Message:
        self.job = job
        if self.stopped:
            job.stop()
        await job.ended.wait()
        return job.reply

    async def _run(self) -> None:
        try:
            await self._work()
        except PannierError as error:
            self.error = str(error)
        except Exception as error:
            logger.exception("A run failed")
            self.error = f"Pannier hit a fault of its own ({error!r}); run it again, and please report it."
        finally:
            self.done = True

    @abstractmethod
    async def _work(self) -> None: ...
