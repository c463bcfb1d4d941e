"""The `@tool` decorator."""

from typing import Any


def tool(function: Any = None, *, writes: bool = False) -> Any:
    return function or (lambda function: function)
