"""A function of the program that uses Pannier as a library. Unlike a plugin's, it has to run in this process."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any

from pannier.core.outputs import Result
from pannier.tools.declare import Crash, ToolError
from pannier.tools.results import as_result
from pannier.tools.signature import Signature
from pannier.tools.tool import Tool


def function_tool(function: Callable[..., Any]) -> Tool:
    """The function may be sync or async, with or without `@tool`. Past its time limit it runs on, unwatched."""
    signature = Signature(function)

    def call(arguments: dict[str, Any]) -> Result:
        try:
            value = signature.call(arguments)
            value = asyncio.run(value) if inspect.iscoroutine(value) else value
            return as_result(value, writes=signature.declared.writes)
        except ToolError:
            raise
        except BaseException as error:  # SystemExit itself would stop the loop that it reached
            raise Crash.of(error) from None

    async def run(arguments: dict[str, Any]) -> Result:
        return await asyncio.to_thread(call, arguments)

    return Tool(**signature.described()["tool"], run=run, key=f"function:{function.__name__}")
