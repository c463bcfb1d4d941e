"""One plugin file: its tools, or why it did not load."""

import inspect
import sys
import time
import traceback
import uuid
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import pydantic_core

from pannier.core import paths
from pannier.tools.declare import MARK, Declaration
from pannier.tools.folders import chosen_workspace
from pannier.tools.isolation import Crash, Workers
from pannier.tools.signature import Signature
from pannier.tools.tool import Tool

SHIPPED = paths.APP / "plugins"


@dataclass(frozen=True)
class Failure:
    path: Path
    reason: str
    line: int | None = None
    traceback: str = ""

    def __str__(self) -> str:
        return f"{self.path.name} did not load{f' (line {self.line})' if self.line else ''}: {self.reason}"


class Plugin:
    """Starts loading as it is made."""

    def __init__(self, path: Path, workspace: Callable[[], Path | None]) -> None:
        self.path = path
        self.started = time.monotonic()
        self.tools: list[Tool] = []
        self.failure: Failure | None = None
        self._workspace = workspace
        self._module = ModuleType(f"pannier_plugin_{uuid.uuid4().hex}")
        self._workers = Workers()
        self.loading: Future[None] = self._workers.submit(self._load)

    def _load(self) -> None:
        chosen_workspace.set(self._workspace)
        # The built-in `exit` closes standard input, which `pannier ask` still needs.
        vars(self._module).update(__file__=str(self.path), exit=sys.exit, quit=sys.exit)
        sys.modules[self._module.__name__] = self._module  # dataclasses and pydantic look for it there
        line = None
        try:
            # Compiled afresh: Python's cache would miss an edit that keeps the size within one second.
            exec(compile(self.path.read_bytes(), self.path, "exec", dont_inherit=True), vars(self._module))
            tools = []
            for function in self._marked():
                line = getattr(getattr(inspect.unwrap(function), "__code__", None), "co_firstlineno", None)
                tools.append(self._tool(function))
            self.tools = tools
        except BaseException as error:
            self.failure = self._failure(error, line)

    def _marked(self) -> list[Callable[..., Any]]:
        """Leaves out a tool imported from the file next door, which that file already offers."""

        def is_own(function: Any) -> bool:
            file = getattr(sys.modules.get(function.__module__), "__file__", None)
            return not file or Path(file) == self.path or Path(file).parent != self.path.parent

        values = [value for value in vars(self._module).values() if callable(value)]
        marked = [value for value in values if isinstance(getattr(value, MARK, None), Declaration)]
        return list(dict.fromkeys(filter(is_own, marked)))

    def _tool(self, function: Callable[..., Any]) -> Tool:
        declared: Declaration = getattr(function, MARK)
        signature = Signature(function)

        def call(arguments: dict[str, Any]) -> str | Awaitable[str]:
            chosen_workspace.set(self._workspace)
            result = signature.call(arguments)
            return (
                _awaited_text(result, declared.writes)
                if inspect.isawaitable(result)
                else _as_text(result, declared.writes)
            )

        async def run(arguments: dict[str, Any]) -> str:
            return str(await self._workers.run(lambda: call(arguments)))

        place = f"shipped:{self.path.name}" if self.path.parent == SHIPPED else f"file:{self.path}"
        return Tool(
            name=function.__name__,
            description=signature.description,
            parameters=signature.schema,
            run=run,
            source=self.path.name,
            writes=declared.writes,
            examples=declared.examples,
            timeout=declared.timeout,
            path=self.path,
            key=f"{place}:{function.__name__}",
        )

    def _failure(self, error: BaseException, line: int | None) -> Failure:
        crash = Crash(error)
        reason = str(crash)
        for frame in traceback.extract_tb(error.__traceback__):
            line = frame.lineno if frame.filename == str(self.path) else line
        if isinstance(error, SyntaxError):
            reason = f"{type(error).__name__}: {error.msg}"
            line = error.lineno if error.filename == str(self.path) else line
        if isinstance(error, SyntaxError | ValueError) and ("null bytes" in reason or "utf-8" in reason.lower()):
            reason += "; save the file as UTF-8"
        if isinstance(error, ModuleNotFoundError):
            reason += f"; install it in {sys.prefix}, then reload the plugins"
        return Failure(self.path, reason, line, crash.traceback)

    def close(self) -> None:
        self._workers.close()
        sys.modules.pop(self._module.__name__, None)


async def _awaited_text(result: Awaitable[Any], writes: bool) -> str:
    return _as_text(await result, writes)


def _as_text(result: Any, writes: bool) -> str:
    if result is None:
        return "Done." if writes else "Nothing was found."
    if isinstance(result, bytes):  # most often a command's output
        return result.decode(errors="backslashreplace")
    plain = pydantic_core.to_jsonable_python(result, fallback=_plain, bytes_mode="base64")
    return plain if isinstance(plain, str) else pydantic_core.to_json(plain).decode()


def _plain(value: Any) -> Any:
    # The printed form of a table or an array leaves out rows.
    if hasattr(value, "to_csv"):
        return value.to_csv()
    if hasattr(value, "keys"):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
