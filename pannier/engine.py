"""The one engine of a process. It owns a background event loop, so work goes on whatever the page does."""

import asyncio
import shutil
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Self, TypeVar

from pannier.chat.indexer import Indexer
from pannier.chat.job import Jobs
from pannier.chat.read_ahead import ReadAhead
from pannier.chat.runtime import Runtime
from pannier.core import paths
from pannier.core.errors import PannierError
from pannier.core.settings import Options, Settings
from pannier.servers.registry import Servers
from pannier.setup.managed import ManagedOllama
from pannier.store import Store
from pannier.store.user import OWNER_ID, User
from pannier.toolbox import Toolbox

T = TypeVar("T")


class Engine(Runtime):
    def __init__(self, options: Options | None = None) -> None:
        self.options = options or Options()
        self.home = paths.home()
        owner = User(OWNER_ID, Store(self.home))
        servers = Servers(self.home, owner.store.preferences, ManagedOllama(self.home))
        toolbox = Toolbox(self.options, self.home, owner.store.preferences)
        jobs = Jobs()
        indexer = Indexer(servers, self.home, jobs, toolbox.plugins.chosen_workspace)
        super().__init__(
            asyncio.new_event_loop(),
            owner,
            servers,
            toolbox,
            jobs,
            ReadAhead(indexer),
            indexer,
            not self.options.no_tools,
        )
        self._guests: dict[str, User] = {}
        self._guests_lock = threading.Lock()
        self._thread = threading.Thread(target=self.loop.run_forever, name="pannier-engine", daemon=True)
        self._thread.start()
        self.ready = self.submit(self._start())

    async def _start(self) -> None:
        await asyncio.gather(self.servers.start(), self.toolbox.start())

    def warm_up(self, settings: Settings) -> None:
        """Has the model read a new chat's system prompt and tools, so that they are cached by the first message."""

        async def read() -> None:
            await asyncio.wrap_future(self.ready)
            with suppress(PannierError):  # the page reports it
                self.read_ahead.want(await self.dialogue(self.owner, "", None, settings))

        self.submit(read())

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """Starts work on the engine's loop, from any thread."""
        return asyncio.run_coroutine_threadsafe(work, self.loop)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs work on the engine's loop and waits for it, from any other thread."""
        return self.submit(work).result()

    def guest(self, guest_id: str) -> User:
        with self._guests_lock:
            if guest_id not in self._guests:
                self._guests[guest_id] = User(guest_id, Store(self.home / "guests" / guest_id))
            return self._guests[guest_id]

    def remove_guest(self, guest_id: str) -> None:
        """Ends the guest's turns and deletes all that they stored."""
        store = self.guest(guest_id).store
        for job in self.jobs.running(guest_id):
            job.stop()
            job.wait(10)
        with self._guests_lock:
            del self._guests[guest_id]
            store.close()
            shutil.rmtree(store.folder)

    def close(self) -> None:
        self.run(self._shut_down())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()
        for user in (self.owner, *self._guests.values()):
            user.store.close()

    async def _shut_down(self) -> None:
        self.ready.cancel()
        await self.jobs.stop_all()
        await self.toolbox.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self.servers.close()
        await self.loop.shutdown_asyncgens()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
