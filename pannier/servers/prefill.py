"""Makes a prompt that ends with the start of its reply, from a server's own renderings."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from pannier.servers.base import Request

MARK = "PannierEndOfMessage"


async def with_prefill(request: Request, render: Callable[[Request], Awaitable[str]]) -> str:
    if request.prefill is None:
        return await render(request)
    plain = replace(request, prefill=None, think=False, format=None)
    if not (request.think and "thinking" in request.model.capabilities):
        return await render(plain) + request.prefill
    # Some templates say at their top whether to think. That top is cached, so only the end may say not to.
    last = request.messages[-1].copy()
    text = last["content"].rstrip()
    last["content"] = text + MARK + last["content"][len(text) :]
    marked = replace(plain, messages=[*request.messages[:-1], last])
    start = (await render(replace(marked, think=True))).rpartition(MARK)[0]
    return start + (await render(marked)).rpartition(MARK)[2] + request.prefill
