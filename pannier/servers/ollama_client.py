"""The `ollama` package's client, held to the same rules as Pannier's own requests."""

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pannier.servers.http import Connection

if TYPE_CHECKING:
    import ollama


def connect(connection: Connection) -> "ollama.AsyncClient":
    # Importing the package makes a default client, which fails on OLLAMA_HOST=::1 and on a SOCKS proxy.
    with _environment(OLLAMA_HOST="", no_proxy="*"):
        import ollama

    # Given no such header, it would send OLLAMA_API_KEY to any host. The connection replaces or removes this one.
    return ollama.AsyncClient(connection.url, headers={"Authorization": "none"}, **connection.options)


@contextlib.contextmanager
def _environment(**values: str) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)
