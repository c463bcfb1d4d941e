"""Reads libraries and embeds texts while no reply is being written. It lives on the engine's loop."""

import asyncio
import contextlib
import logging
import threading
from collections.abc import Callable, Coroutine, Hashable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from weakref import WeakSet

from pannier.chat.job import Jobs
from pannier.core.errors import PannierError
from pannier.documents.library import Library, clear_out
from pannier.search.finder import asked_part
from pannier.servers.base import ModelInfo
from pannier.servers.registry import Servers
from pannier.store.indexes import Index

logger = logging.getLogger(__name__)
T = TypeVar("T")

# A server cannot be stopped inside a batch, so this bounds how long a new message shares the processor with one.
BATCH_TEXTS = 8
QUESTION_SECONDS = 1.0  # for a question's own embedding, after which its words have to do
NEAREST = 40
# No turn waits for long work. A few documents or passages are taken in for the question, as an attachment is.
FEW, WAIT_SECONDS = 100, 5


Show = Callable[[str], None]


def _ignore(progress: str) -> None:
    pass


class Progress(NamedTuple):
    doing: str
    done: int
    total: int

    def __str__(self) -> str:
        return f"{self.doing}: {self.done:,} of {self.total:,}"


class Indexer:
    def __init__(self, servers: Servers, home: Path, jobs: Jobs, workspace: Callable[[], Path | None]) -> None:
        """`workspace` returns the folder that the user chose for the file tools."""
        self._servers, self._home, self._jobs, self.workspace = servers, home, jobs, workspace
        self._libraries: dict[str, Library] = {}
        self._tasks: dict[Hashable, asyncio.Task[Any]] = {}
        self._awaited: list[asyncio.Task[None]] = []  # by a turn, so that these go on although one is running
        self._waited_for = WeakSet[asyncio.Task[None]]()
        self._urged = asyncio.Event()
        self._progress: dict[Hashable, Progress] = {}
        if indexes := list(home.glob("libraries/*")):
            threading.Thread(target=clear_out, args=(indexes, home), name="pannier-clear-out", daemon=True).start()

    def opened(self, folder: str) -> Library | None:
        return self._libraries.get(folder)

    def is_at(self, work: Hashable) -> bool:
        return work in self._tasks

    def progress(self, of: Hashable) -> Progress | None:
        """Says how far the reading of a library, or the embedding of a subject, has come. None: it is not under way."""
        return self._progress.get(of)

    async def update(self, folder: str, seconds: float | None, show: Show = _ignore) -> Library:
        """Returns a library with its changed documents read. The rest are read in idle time.

        With None this waits for all. Otherwise it waits only for a FEW that no earlier call has waited for.
        """
        if folder not in self._libraries:
            self._libraries.setdefault(folder, await asyncio.to_thread(Library, Path(folder), self._home))
        library = self._libraries[folder]
        await self._wait(library, self._start(library, lambda: self._read(library)), seconds, show)
        return library

    async def prepare(self, folder: str) -> None:
        """Reads and embeds a library in idle time, ahead of its first question."""
        library = await self.update(folder, 0)
        await asyncio.shield(self._start(library, lambda: self._read(library)))
        await self.embed(library.folder, library.index)

    async def embed(self, subject: Hashable, index: Index, seconds: float = 0, show: Show = _ignore) -> None:
        """Gives vectors to the texts that lack them, if there is an embedding model. Waits as `update` does."""
        with contextlib.suppress(PannierError):  # words have to do
            await self._wait(subject, self._start(subject, lambda: self._embed(subject, index)), seconds, show)

    async def nearest(self, index: Index, question: str) -> dict[int, float]:
        """Returns the texts that are closest in meaning, of those that have vectors."""
        if not (question.strip() and index.has_vectors):
            return {}
        # Hanging up on a model that is being loaded would have the next question wait for it again.
        task = self._start((index, question), lambda: self._nearest(index, question))
        done, _ = await asyncio.wait([task], timeout=QUESTION_SECONDS)
        return task.result() if done and not task.exception() else {}

    async def _nearest(self, index: Index, question: str) -> dict[int, float]:
        if not (embedder := await self._servers.embedder()):
            return {}
        server, model = embedder
        if not (vectors := await asyncio.to_thread(index.vectors, _key(model))):
            return {}
        (vector,) = await server.embed(model, [asked_part(question)])
        return await asyncio.to_thread(vectors.nearest, vector, NEAREST)

    async def _read(self, library: Library) -> None:
        new = await asyncio.to_thread(library.scan)
        for done, (file_id, path) in enumerate(new.items()):
            self._progress[library] = Progress("Reading the library", done, len(new))
            await self._idle()
            await asyncio.to_thread(library.add, file_id, path)

    async def _embed(self, subject: Hashable, index: Index) -> None:
        if not (embedder := await self._servers.embedder()):
            return
        server, model = embedder
        missing = await asyncio.to_thread(index.unembedded, _key(model))
        for done in range(0, len(missing), BATCH_TEXTS):
            self._progress[subject] = Progress("Indexing by meaning", done, len(missing))
            await self._idle()
            if texts := index.texts(missing[done : done + BATCH_TEXTS]):
                index.keep_vectors(_key(model), zip(texts, await server.embed(model, [*texts.values()]), strict=True))

    def _start(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> asyncio.Task[T]:
        """Returns the task that is at this work, which is started if there is none."""

        def forget(task: asyncio.Task[T]) -> None:
            del self._tasks[key]
            self._progress.pop(key, None)
            if not task.cancelled() and task.exception():
                logger.debug("Indexing failed: %r", task.exception())  # the next question starts it again

        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(work())
            self._tasks[key].add_done_callback(forget)
        return self._tasks[key]

    async def _wait(self, key: Hashable, task: asyncio.Task[None], seconds: float | None, show: Show) -> None:
        if seconds == 0 or (seconds and task in self._waited_for):
            return
        self._awaited.append(task)
        self._urged.set()
        shown = ""
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while not (await asyncio.wait([task], timeout=0.05))[0]:
                        progress = self._progress.get(key)
                        if seconds and progress and progress.total - progress.done > FEW:
                            return
                        if str(progress or "") != shown:
                            show(shown := str(progress or ""))
                    task.result()
        finally:
            self._waited_for.add(task)
            self._awaited.remove(task)
            if shown:
                show("")

    async def _idle(self) -> None:
        """Waits until the replies that are being written have ended, or a turn waits for this very work."""
        for job in self._jobs.all():
            while not (job.ended.is_set() or asyncio.current_task() in self._awaited):
                self._urged.clear()
                waits = [asyncio.create_task(event.wait()) for event in (job.ended, self._urged)]
                try:
                    await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
                finally:
                    for wait in waits:
                        wait.cancel()


def _key(model: ModelInfo) -> str:
    return model.digest or model.id
