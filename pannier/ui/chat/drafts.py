"""Takes the text in the chat box to the engine as it is typed. A route of its own spares the page a rerun per key."""

import secrets
import weakref
from dataclasses import dataclass, field

import streamlit as st
from pydantic import BaseModel, Field, ValidationError
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pannier.chat.dialogue import Dialogue
from pannier.engine import Engine
from pannier.ui import session

MAX_CHARACTERS = 20_000
MAX_BYTES = 8 * MAX_CHARACTERS


class Draft(BaseModel):
    key: str
    text: str = Field(max_length=MAX_CHARACTERS)


@dataclass
class Reader:
    """Ties a tab's drafts to the chat that it shows. The key is known to that tab alone."""

    engine: Engine
    key: str = field(default_factory=secrets.token_urlsafe)
    dialogue: Dialogue | None = None


_readers: weakref.WeakValueDictionary[str, Reader] = weakref.WeakValueDictionary()


def reader() -> Reader:
    found: Reader = st.session_state.setdefault("reader", Reader(session.engine()))
    _readers[found.key] = found
    return found


def expect_message(dialogue: Dialogue | None, draft: str = "") -> None:
    """Starts to read what the tab's next message will follow. None says that no message is expected now."""
    reader().dialogue = dialogue
    if dialogue:
        _read_ahead(reader().engine, dialogue, draft)


def _read_ahead(engine: Engine, dialogue: Dialogue, draft: str) -> None:
    engine.loop.call_soon_threadsafe(engine.read_ahead.want, dialogue, draft)


async def _receive(request: Request) -> Response:
    if not 0 < int(request.headers.get("content-length", 0)) <= MAX_BYTES:
        return Response(status_code=413)
    try:
        draft = Draft.model_validate_json(await request.body())
    except ValidationError:
        return Response(status_code=400)
    found = _readers.get(draft.key)
    if found and found.dialogue:
        _read_ahead(found.engine, found.dialogue, draft.text)
    return Response(status_code=204)


DRAFT_ROUTE = Route("/api/draft", _receive, methods=["POST"])
