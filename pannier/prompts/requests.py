"""The record of each request, for Inspect."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import httpx
from pydantic import BaseModel

from pannier.core.messages import Message
from pannier.servers.base import Chunk, Ending, Json, Request
from pannier.store.database import Database

if TYPE_CHECKING:
    from pannier.chat.dialogue import Dialogue


@dataclass(frozen=True)
class Exchange:
    purpose: str
    request: Request
    sources: dict[str, int]
    answer: Chunk  # has no ending if the request failed or was stopped
    seconds: float


class Sent(BaseModel):
    """A stored request and what came back."""

    purpose: str
    url: str
    model: str
    context: int
    sources: dict[str, int]
    seconds: float
    ending: Ending | None
    text: str
    thinking: str
    calls: list[Json]
    body: Json = {}


def record(dialogue: Dialogue, reply: Message, exchange: Exchange) -> None:
    """Stores one request of a turn. A key travels in a header or in the address, and neither part is stored."""
    db, request, answer = dialogue.user.store.db, exchange.request, exchange.answer
    body = dialogue.server.body(request)
    sent = Sent(
        purpose=exchange.purpose,
        url=str(httpx.URL(dialogue.server.chat_url).copy_with(userinfo=b"", query=None)),
        model=request.model.id,
        context=request.context,
        sources=exchange.sources,
        seconds=exchange.seconds,
        ending=answer.ending,
        text=answer.text,
        thinking=answer.thinking,
        calls=answer.calls,
    )
    details = json.dumps(sent.model_dump(exclude={"body"}))
    with db.transaction():
        if not db.value("SELECT 1 FROM messages WHERE id = ?", reply.id):
            return  # the chat was purged while the model wrote
        link = _store_messages(db, reply.chat_id, body["messages"])
        rest: Json = body | {"messages": []}
        fields = {name: _store(db, reply.chat_id, json.dumps(value)) for name, value in rest.items()}
        sql = "INSERT INTO requests VALUES (NULL, ?, ?, ?, ?, ?)"
        db.run(sql, reply.chat_id, reply.id, link, json.dumps(fields), details)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _store(db: Database, chat_id: str, piece: str) -> str:
    digest = _hash(piece)
    db.run("INSERT OR IGNORE INTO request_pieces VALUES (?, ?, ?)", chat_id, digest, piece)
    return digest


def _store_messages(db: Database, chat_id: str, messages: list[Json]) -> str:
    pieces, links = [json.dumps(message) for message in messages], [""]
    for piece in pieces:
        links.append(_hash(links[-1] + piece))
    for index in reversed(range(len(pieces))):
        values = chat_id, links[index + 1], links[index], _store(db, chat_id, pieces[index])
        if not db.run("INSERT OR IGNORE INTO request_links VALUES (?, ?, ?, ?)", *values).rowcount:
            break  # all before it are stored too
    return links[-1]


def requests_of(db: Database, reply: Message) -> list[Sent]:
    return [_load(db, row) for row in db.rows("SELECT * FROM requests WHERE message_id = ? ORDER BY id", reply.id)]


def requests_before(db: Database, reply: Message, limit: int) -> list[Sent]:
    """Returns the chat's last requests before this reply's, on any branch, oldest first."""
    sql = """SELECT * FROM requests WHERE chat_id = ? AND id < (SELECT min(id) FROM requests WHERE message_id = ?)
             ORDER BY id DESC LIMIT ?"""
    return [_load(db, row) for row in reversed(db.rows(sql, reply.chat_id, reply.id, limit))]


def _load(db: Database, row: sqlite3.Row) -> Sent:
    def piece(digest: str) -> Any:
        sql = "SELECT json FROM request_pieces WHERE chat_id = ? AND hash = ?"
        return json.loads(db.value(sql, row["chat_id"], digest) or "null")

    body = {name: piece(digest) for name, digest in json.loads(row["fields"]).items()}
    # Keyed by link, so that a damaged import whose links form a ring still ends.
    messages: dict[str, Json] = {}
    link, sql = row["link"], "SELECT earlier, piece FROM request_links WHERE chat_id = ? AND hash = ?"
    while link not in messages and (found := db.rows(sql, row["chat_id"], link)):
        messages[link] = piece(found[0]["piece"])
        link = found[0]["earlier"]
    body["messages"] = list(reversed(messages.values()))
    return Sent.model_validate(json.loads(row["details"]) | {"body": body})
