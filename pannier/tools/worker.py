"""The program that runs one plugin. It talks to process.py in lines of JSON, and imports little, to start quickly."""

import faulthandler
import inspect
import json
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO

from pannier.core import processes
from pannier.tools import folders, settings
from pannier.tools.declare import MARK, Crash, Declaration, ToolError

Message = dict[str, Any]

# Should Pannier be killed during a runaway, the process ends itself this long after the call's limit.
SPARE_SECONDS = 5


def main() -> None:
    # What the plugin or its children print goes to standard error, and they read nothing.
    incoming, outgoing = os.fdopen(os.dup(0), encoding="ascii"), os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C in the terminal is for Pannier to act on
    faulthandler.enable()
    if first := incoming.readline():
        Worker(outgoing).serve(json.loads(first), incoming)


class Worker:
    """A call goes to the first free thread.

    So a connection opened at import is used on the thread and loop that made it, and a slow call holds up no other.
    """

    def __init__(self, outgoing: TextIO) -> None:
        self._outgoing, self._lock = outgoing, threading.Lock()
        self._threads = [_Thread()]
        self._module = ModuleType("pannier_plugin")  # kept, or Python would not close its files at the end
        self._functions: dict[str, Any] = {}
        self._deadlines: dict[int, float] = {}
        self._mark = os.environ[processes.MARK]

    def serve(self, start: Message, incoming: TextIO) -> None:
        threading.Thread(target=self._listen, args=[incoming], daemon=True).start()
        self._send(self._load(start))
        self._work(self._threads[0])

    def _send(self, message: Message) -> None:
        with self._lock, suppress(BrokenPipeError):  # `_listen` cleans up when Pannier is gone
            print(json.dumps(message), file=self._outgoing, flush=True)

    def _listen(self, incoming: TextIO) -> None:
        for message in map(json.loads, incoming):
            if "end" in message:
                break
            if "cancel" in message:
                for thread in self._threads:
                    thread.cancel(message["cancel"])
                continue
            self._watch(message["id"], message["timeout"])
            free = next((thread for thread in self._threads if thread.call_id is None), None)
            if free is None:
                self._threads.append(free := _Thread())
                threading.Thread(target=self._work, args=[free], daemon=True).start()
            free.call_id = message["id"]
            free.inbox.put(message)
        else:  # Pannier was killed, so it cannot do this
            processes.end_marked(self._mark)
        # An idle plugin gets a moment to close its files.
        if not self._deadlines:
            self._threads[0].inbox.put(None)
            time.sleep(1)
        os._exit(0)

    def _watch(self, call_id: int, seconds: float | None) -> None:
        """faulthandler's timer works even while C code keeps the interpreter's lock."""
        with self._lock:
            self._deadlines.pop(call_id, None)
            if seconds:
                self._deadlines[call_id] = time.monotonic() + min(seconds, 10**6) + SPARE_SECONDS
            faulthandler.cancel_dump_traceback_later()
            if self._deadlines:
                faulthandler.dump_traceback_later(max(max(self._deadlines.values()) - time.monotonic(), 1), exit=True)

    def _work(self, thread: "_Thread") -> None:
        while message := thread.inbox.get():
            folders.chosen_workspace = message["workspace"]
            answer = self._call(thread, self._functions[message["tool"]], message["arguments"])
            thread.call_id = None
            self._watch(message["id"], None)
            self._send(answer | {"id": message["id"]})

    def _call(self, thread: "_Thread", signature: Any, arguments: dict[str, Any]) -> Message:
        try:
            value = signature.call(arguments)
            value = thread.wait_for(value) if inspect.isawaitable(value) else value
            return {"text": value} if type(value) is str else _converted(value, signature.declared.writes)
        except ToolError as error:
            return {"refusal": str(error)}
        except BaseException as error:
            return {"crash": vars(Crash.of(error))}

    def _load(self, start: Message) -> Message:
        path, line = Path(start["path"]), None
        # At the end of the path, a plugin can import the file next to it but cannot hide a library.
        sys.path[:] = [*start["packages"], *sys.path, *start["folders"]]
        from pannier.tools.signature import Signature

        folders.chosen_workspace = start["workspace"]
        settings.plugin_folder, settings.on_read = path.parent, self._report
        module = sys.modules[self._module.__name__] = self._module  # dataclasses look for it there
        module.__file__ = str(path)
        try:
            exec(compile(start["source"].encode("latin-1"), path, "exec", dont_inherit=True), vars(module))
            for function in _marked(module, path):
                line = getattr(getattr(inspect.unwrap(function), "__code__", None), "co_firstlineno", None)
                self._functions[function.__name__] = Signature(function)
        except BaseException as error:
            crash = Crash.of(error, path)
            return {"id": 0, "crash": vars(crash) | {"line": crash.line or line}}
        return {"id": 0, "tools": [signature.described() for signature in self._functions.values()]}

    def _report(self, wanted: settings.Setting, value: str) -> None:
        default = {} if wanted.default is ... else {"default": str("" if wanted.default is None else wanted.default)}
        told = {"name": wanted.name, "secret": wanted.secret, "description": wanted.description} | default
        self._send({"setting": told, "value": value})


def _marked(module: ModuleType, path: Path) -> list[Callable[..., Any]]:
    """Leaves out a tool imported from the file next door, which that file already offers."""

    def is_own(function: Any) -> bool:
        file = getattr(sys.modules.get(function.__module__), "__file__", None)
        return not file or Path(file) == path or Path(file).parent != path.parent

    values = [value for value in vars(module).values() if callable(value)]
    return [value for value in values if isinstance(getattr(value, MARK, None), Declaration) and is_own(value)]


def _converted(value: Any, writes: bool) -> Message:
    import base64

    from pannier.tools.results import as_result

    result = as_result(value, writes=writes)
    made = [one.model_dump() | {"data": base64.b64encode(one.data).decode()} for one in result.outputs]
    return {"text": result.text, "outputs": made}


class _Thread:
    """One thread's inbox, and its event loop once it has run an async function."""

    def __init__(self) -> None:
        self.inbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self.call_id: int | None = None
        self._task: Any = None

    def wait_for(self, work: Awaitable[Any]) -> Any:
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        loop = self._task.get_loop() if self._task else asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        loop.set_default_executor(executor := ThreadPoolExecutor())
        self._task = asyncio.ensure_future(work, loop=loop)
        try:
            return loop.run_until_complete(self._task)
        finally:
            if self._task.cancelled():  # the call is not over while its `asyncio.to_thread` runs on
                executor.shutdown()

    def cancel(self, call_id: int) -> None:
        if call_id == self.call_id and self._task:
            self._task.get_loop().call_soon_threadsafe(self._task.cancel)
