"""The `@tool` decorator. It only marks a function, which its author can still call and test as it is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, overload

from pannier.tools.tool import DEFAULT_TIMEOUT

F = TypeVar("F", bound=Callable[..., Any])

MARK = "_pannier_tool"


@dataclass(frozen=True)
class Declaration:
    writes: bool
    examples: tuple[str, ...]
    timeout: float


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(*, writes: bool = ..., examples: Sequence[str] = ..., timeout: float = ...) -> Callable[[F], F]: ...
def tool(
    function: Any = None, /, *, writes: bool = False, examples: Sequence[str] = (), timeout: float = DEFAULT_TIMEOUT
) -> Any:
    """Offers a function to the model.

    Args:
        writes: The function changes something, so the user is asked before each call.
        examples: Requests that this tool answers, as a user would type them.
        timeout: Seconds to wait for a result.
    """
    requests = (examples,) if isinstance(examples, str) else tuple(examples)
    if not all(isinstance(request, str) for request in requests):
        raise TypeError('examples must be requests as text, such as examples=["Where is parcel AB12?"]')
    if not timeout > 0:
        raise ValueError("timeout must be a number of seconds above 0")

    def mark(function: F) -> F:
        if not callable(function) or isinstance(function, type):
            raise TypeError("@tool goes above a function; its options have names, as in @tool(writes=True)")
        setattr(function, MARK, Declaration(writes, requests, timeout))
        return function

    return mark if function is None else mark(function)
