"""Each request that a chat sent, for Inspect."""

import hashlib
import json
import sqlite3
from typing import Any

from pannier.core.requests import Sent
from pannier.store.database import Database, to_json


def _hash(chat_id: str, text: str) -> str:
    """An imported chat has a new id, so no later request shares a piece with it from which text was left out."""
    return hashlib.sha256((chat_id + text).encode()).hexdigest()[:20]


class Requests:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, chat_id: str, message_id: int, sent: Sent) -> None:
        """Does nothing if the chat was purged while the model wrote."""
        details = to_json(sent.model_dump(exclude={"body"}))
        with self._db.transaction():
            if not self._db.value("SELECT 1 FROM messages WHERE id = ?", message_id):
                return
            link = self._add_messages(chat_id, sent.body["messages"])
            rest: dict[str, Any] = sent.body | {"messages": []}
            fields = {name: self._add_piece(chat_id, json.dumps(value)) for name, value in rest.items()}
            sql = "INSERT INTO requests VALUES (NULL, ?, ?, ?, ?, ?)"
            self._db.run(sql, chat_id, message_id, link, json.dumps(fields), details)

    def _add_piece(self, chat_id: str, piece: str) -> str:
        digest = _hash(chat_id, piece)
        self._db.run("INSERT OR IGNORE INTO request_pieces VALUES (?, ?, ?)", chat_id, digest, piece)
        return digest

    def _add_messages(self, chat_id: str, messages: list[dict[str, Any]]) -> str:
        pieces, links = [json.dumps(message) for message in messages], [""]
        for piece in pieces:
            links.append(_hash(chat_id, links[-1] + piece))
        for index in reversed(range(len(pieces))):
            values = chat_id, links[index + 1], links[index], self._add_piece(chat_id, pieces[index])
            if not self._db.run("INSERT OR IGNORE INTO request_links VALUES (?, ?, ?, ?)", *values).rowcount:
                break  # all before it are stored too
        return links[-1]

    def strike_out(self, chat_id: str, text: str, mark: str) -> None:
        """Puts a mark in place of a text, in all of a chat's requests."""
        sql = "UPDATE request_pieces SET json = replace(json, ?2, ?3) WHERE chat_id = ?1 AND instr(json, ?2)"
        self._db.run(sql, chat_id, json.dumps(text)[1:-1], json.dumps(mark)[1:-1])

    def of(self, message_id: int) -> list[Sent]:
        rows = self._db.rows("SELECT * FROM requests WHERE message_id = ? ORDER BY id", message_id)
        return [self._load(row) for row in rows]

    def before(self, chat_id: str, message_id: int, limit: int) -> list[Sent]:
        """Returns the chat's last requests before a reply's, on any branch, oldest first."""
        sql = """SELECT * FROM requests WHERE chat_id = ? AND id < (SELECT min(id) FROM requests WHERE message_id = ?)
                 ORDER BY id DESC LIMIT ?"""
        return [self._load(row) for row in reversed(self._db.rows(sql, chat_id, message_id, limit))]

    def _load(self, row: sqlite3.Row) -> Sent:
        def piece(digest: str) -> Any:
            sql = "SELECT json FROM request_pieces WHERE chat_id = ? AND hash = ?"
            return json.loads(self._db.value(sql, row["chat_id"], digest) or "null")

        body = {name: piece(digest) for name, digest in json.loads(row["fields"]).items()}
        # Keyed by link, so that a damaged import whose links form a ring still ends.
        messages: dict[str, Any] = {}
        link, sql = row["link"], "SELECT earlier, piece FROM request_links WHERE chat_id = ? AND hash = ?"
        while link not in messages and (found := self._db.rows(sql, row["chat_id"], link)):
            messages[link] = piece(found[0]["piece"])
            link = found[0]["earlier"]
        body["messages"] = list(reversed(messages.values()))
        return Sent.model_validate(json.loads(row["details"]) | {"body": body})
