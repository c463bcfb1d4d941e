"""One plugin file: its tools, or why it did not load, and the process that runs them."""

import asyncio
import base64
import hashlib
import json
import math
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

from pannier.core import paths, secrets
from pannier.core.errors import PannierError
from pannier.core.outputs import Output, Result
from pannier.tools import packages, settings
from pannier.tools.declare import Crash, ToolError
from pannier.tools.process import Message, Process
from pannier.tools.settings import Setting
from pannier.tools.source import Source
from pannier.tools.tool import Tool

SHIPPED = paths.APP / "plugins"
UNUSED_SECONDS = 2.0  # before a process that only listed the tools is let go
RESTART_SECONDS = 120.0
SLOT_SECONDS = 2.0  # after this, a file that is still loading no longer holds up the others


@dataclass(frozen=True)
class Failure:
    path: Path
    reason: str
    line: int | None = None
    traceback: str = ""

    def __str__(self) -> str:
        return f"{self.path.name} did not load{f' (line {self.line})' if self.line else ''}: {self.reason}"


@dataclass(frozen=True)
class Surroundings:
    """What the plugins of one Pannier share."""

    folders: list[Path]
    workspace: Callable[[], str]
    processes: set[Process]  # all that have not ended
    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(os.cpu_count() or 1))


class Plugin:
    """Starts loading as it is made.

    A process costs time and memory. So the tools of a file that only defines things are remembered beside its
    bytecode, and its process starts at its first call.
    """

    def __init__(self, source: Source, around: Surroundings) -> None:
        self.source, self.path, self._around = source, source.path, around
        self.started = time.monotonic()
        self.tools: list[Tool] = []
        self.failure: Failure | None = None
        self.settings = {wanted.name: wanted for wanted in source.settings}
        self._values: dict[str, str] = {}
        self.packages: tuple[str, ...] = ()
        self._process: Process | None = None
        self._called = self._closed = False
        self.loading = asyncio.create_task(self._load())

    async def _load(self) -> None:
        try:
            self.tools = [self._tool(secrets.redact_values(one)) for one in await self._describe()]
        except PannierError as error:
            self.failure = Failure(self.path, str(error))
        except Crash as crash:
            reason, traceback = (secrets.redact(text, strict=True) for text in (_advised(crash), crash.traceback))
            self.failure = Failure(self.path, reason, crash.line, "" if crash.kind == "ToolError" else traceback)
        if self.failure or not self.tools:
            self._let_go()

    async def _describe(self) -> Any:
        if self.source.problem:
            raise Crash.of(self.source.problem, self.path)
        for wanted in self.source.settings:
            self._learn(wanted, settings.find(wanted.name, self.path.parent)[0])
        self.packages = packages.requirements(self.source.data)
        if not packages.are_there(self.packages):
            raise PannierError(f"it needs {', '.join(self.packages)}; press Install under Tools › Plugins")
        if not self.source.only_defines:
            return await self._start()
        remembered = Path(cache_from_source(self.path)).with_suffix(".json")
        if not os.access(self.path.parent, os.W_OK):
            remembered = paths.home() / "cache" / remembered.name
        version = hashlib.sha256(self.source.data + _our_version()).hexdigest()
        with suppress(OSError, ValueError, KeyError):
            return json.loads(remembered.read_bytes())[version]
        described = await self._start_in_turn()
        with suppress(OSError):
            remembered.parent.mkdir(exist_ok=True)
            remembered.write_text(json.dumps({version: described}))
        asyncio.get_running_loop().call_later(UNUSED_SECONDS, self._let_go_if_unused)
        return described

    async def _start_in_turn(self) -> Any:
        """Started all at once, many files would share the cores until each had run out of time."""
        self.started = math.inf
        async with self._around.slots:
            self.started = time.monotonic()
            with suppress(TimeoutError):
                return await asyncio.wait_for(self._start(), SLOT_SECONDS)
        return await self._start()  # waits on for the same process

    async def _start(self) -> Any:
        """Returns the tools' descriptions, once a process is ready to run them."""
        if self._process is None or self._process.retired:
            start = {
                "path": str(self.path),
                "source": self.source.data.decode("latin-1"),  # the text that was read, whatever was saved since
                "packages": [str(packages.folder(self.packages))] if self.packages else [],
                "folders": list(map(str, self._around.folders)),
                "workspace": self._around.workspace(),
            }
            process = self._process = Process(start, self._learn)
            self._around.processes.add(process)
            process.task.add_done_callback(lambda _: self._around.processes.discard(process))
        answer = await asyncio.shield(self._process.loaded)
        if "crash" in answer:
            self._let_go()
            raise Crash(**answer["crash"] | {"fatal": False})
        return answer["tools"]

    def _learn(self, wanted: Setting, value: str) -> None:
        secrets.remember_named({wanted.name: value})
        if wanted.secret:
            secrets.remember(value, wanted.default if isinstance(wanted.default, str) else "")
        self.settings = self.settings | {wanted.name: wanted}  # replaced whole, as pages read it
        self._values[wanted.name] = value

    def has_new_settings(self) -> bool:
        with suppress(PannierError):
            return any(settings.find(name, self.path.parent)[0] != value for name, value in self._values.items())
        return True

    def _tool(self, described: Message) -> Tool:
        place = f"shipped:{self.path.name}" if self.path.parent == SHIPPED else f"file:{self.path}"
        return Tool(
            **described["tool"] | {"examples": tuple(described["tool"]["examples"])},
            run=partial(self._run, described),
            prepare=self._prepare,
            source=self.path.name,
            path=self.path,
            key=f"{place}:{described['tool']['name']}",
        )

    async def _prepare(self) -> None:
        self._called = True
        try:
            await asyncio.wait_for(self._start(), RESTART_SECONDS)
        except TimeoutError:
            self._let_go()
            raise ToolError(f"The plugin did not start within {RESTART_SECONDS:g} s, so nothing was run.") from None

    async def _run(self, described: Message, arguments: dict[str, Any]) -> Result:
        while self._process is None or self._process.retired or not self._process.loaded.done():
            await self._prepare()
        tool = described["tool"]
        message = {"tool": tool["name"], "timeout": tool["timeout"], "workspace": self._around.workspace()}
        try:
            answer = await self._process.call(message | {"arguments": arguments}, is_async=described["is_async"])
        finally:
            if self._closed:  # a turn that began before the file was saved again
                self._let_go()
        if "crash" in answer:
            raise Crash(**answer["crash"])
        if "refusal" in answer:
            raise ToolError(answer["refusal"])
        made = [Output(**one | {"data": base64.b64decode(one["data"])}) for one in answer.get("outputs", ())]
        return Result(answer["text"], made)

    def _let_go(self) -> None:
        if self._process:
            self._process.retire()

    def _let_go_if_unused(self) -> None:
        if not self._called:
            self._let_go()

    def close(self) -> None:
        self._closed = True
        self.loading.cancel()
        self._let_go()


@cache
def _our_version() -> bytes:
    """Changes with the code that describes a tool."""
    files = [Path(__file__).with_name(f"{name}.py") for name in ("declare", "schema", "signature")]
    return repr([sys.version, *(file.stat().st_mtime_ns for file in files)]).encode()


def _advised(crash: Crash) -> str:
    if crash.kind in ("SyntaxError", "ValueError") and any(word in crash.said for word in ("null bytes", "utf-8")):
        return f"{crash}; save the file as UTF-8"
    if crash.kind == "ModuleNotFoundError":
        return f"{crash}; name its package in a `# /// script` header, and the Plugins tab will offer to install it"
    return str(crash)
