"""The `@tool` decorator, and how a tool fails. A marked function can still be called and tested as it is."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, overload

F = TypeVar("F", bound=Callable[..., Any])

MARK = "_pannier_tool"
DEFAULT_TIMEOUT = 30.0


class ToolError(Exception):
    """A tool's own account of why it failed. The model reads the message."""


@dataclass(eq=False)
class Crash(Exception):
    """Whatever else a tool raised, as text that can pass between processes."""

    kind: str
    said: str
    traceback: str = ""
    line: int | None = None  # in the plugin's file
    fatal: bool = False  # its process ended, at a point that nobody knows

    def __str__(self) -> str:
        return self.said

    @classmethod
    def of(cls, error: BaseException, path: Path | None = None) -> "Crash":
        report = traceback.TracebackException.from_exception(error)
        # The traceback starts at the tool's own code.
        ours = Path(__file__).parent, Path(traceback.__file__).with_name("asyncio")
        while report.stack and Path(report.stack[0].filename).parent in ours:
            del report.stack[0]
        lines = [frame.lineno for frame in report.stack if frame.filename == str(path)]
        said = "".join(report.format_exception_only()).strip()
        if isinstance(error, SyntaxError):
            said = f"{type(error).__name__}: {error.msg}"
            lines += [error.lineno] * (error.filename == str(path))
        elif isinstance(error, SystemExit | ToolError):
            said = f"it called sys.exit({error.code!r})" if isinstance(error, SystemExit) else str(error)
        return cls(type(error).__name__, said, "".join(report.format()), lines[-1] if lines else None)


@dataclass(frozen=True)
class Declaration:
    writes: bool = False
    examples: tuple[str, ...] = ()
    timeout: float = DEFAULT_TIMEOUT
    sends_to: str = ""


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *, writes: bool = ..., examples: Sequence[str] = ..., timeout: float = ..., sends_to: str = ...
) -> Callable[[F], F]: ...
def tool(
    function: Any = None,
    /,
    *,
    writes: bool = False,
    examples: Sequence[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
    sends_to: str = "",
) -> Any:
    """Offers a function to the model.

    Args:
        writes: The function changes something, so the user is asked before each call.
        examples: Requests that this tool answers, as a user would type them.
        timeout: Seconds to wait for a result.
        sends_to: The address that the function sends its arguments to, the parameter that holds it, or a setting
            as in "${NAME:-default}". Such a tool is off until the user switches it on, and each site is approved.
    """
    requests = (examples,) if isinstance(examples, str) else tuple(examples)
    if not all(isinstance(request, str) for request in requests):
        raise TypeError('examples must be requests as text, such as examples=["Where is parcel AB12?"]')
    if not timeout > 0:
        raise ValueError("timeout must be a number of seconds above 0")

    def mark(function: F) -> F:
        if not callable(function) or isinstance(function, type):
            raise TypeError("@tool goes above a function; its options have names, as in @tool(writes=True)")
        setattr(function, MARK, Declaration(writes, requests, timeout, sends_to))
        return function

    return mark if function is None else mark(function)
