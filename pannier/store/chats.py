"""The list of chats."""

import sqlite3
import time
from typing import NamedTuple

from pannier.core.messages import Chat
from pannier.core.settings import Settings
from pannier.core.text import shorten
from pannier.search.words import normalized, words
from pannier.store.database import Database, from_json, to_json
from pannier.store.search import typed_words


class Listing(NamedTuple):
    id: str
    title: str
    updated: float
    pinned: bool = False
    folder: str = ""


_LISTED = "SELECT id, title, updated, pinned, folder FROM chats WHERE listed = 1 AND deleted IS NULL"
MAX_FOLDER_LENGTH = 40


def _chat(row: sqlite3.Row) -> Chat:
    return Chat.model_validate(dict(row) | {"settings": from_json(row["settings"])})


class Chats:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, chat: Chat) -> Chat:
        fields = chat.model_dump() | {"settings": to_json(chat.settings.model_dump())}
        self._db.run(
            f"INSERT INTO chats ({', '.join(fields)}) VALUES ({', '.join('?' * len(fields))})", *fields.values()
        )
        return chat

    def get(self, chat_id: str) -> Chat | None:
        rows = self._db.rows("SELECT * FROM chats WHERE id = ?", chat_id)
        return _chat(rows[0]) if rows else None

    def listing(self, chat_id: str) -> Listing | None:
        return next((Listing(*row) for row in self._db.rows(f"{_LISTED} AND id = ?", chat_id)), None)

    def recent(self, limit: int, folder: str | None = None) -> list[Listing]:
        """Returns the pinned chats and then the others, newest first: all, or one folder's."""
        where, values = ("", []) if folder is None else ("AND folder = ?", [folder])
        sql = f"{_LISTED} {where} ORDER BY pinned DESC, updated DESC LIMIT ?"
        return [Listing(*row) for row in self._db.rows(sql, *values, limit)]

    def folders(self) -> dict[str, int]:
        """Returns each folder's name with its number of chats."""
        sql = "SELECT folder, count(*) FROM chats WHERE listed = 1 AND deleted IS NULL AND folder > '' GROUP BY folder"
        return dict(sorted(map(tuple, self._db.rows(sql)), key=lambda row: row[0].casefold()))

    def search(self, text: str, limit: int) -> list[Listing]:
        """Returns the chats that hold each of the words: in the title, a message or the name of a file."""
        found = self._db.rows(f"{_LISTED} ORDER BY updated DESC")
        sql = """SELECT DISTINCT one.chat_id FROM message_search found CROSS JOIN messages one
                 ON one.id = found.rowid WHERE body MATCH ?"""
        for word, query in zip(words(text), typed_words(text), strict=False):
            holders = {row[0] for row in self._db.rows(sql, query)} if found else set()
            found = [row for row in found if row["id"] in holders or word in normalized(row["title"])]
        if not words(text):  # an emoji, say
            found = [row for row in found if text.strip() in row["title"]]
        return [Listing(*row) for row in found[:limit]]

    def deleted(self, limit: int) -> list[Listing]:
        sql = "SELECT id, title, deleted FROM chats WHERE listed = 1 AND deleted > 0 ORDER BY deleted DESC LIMIT ?"
        return [Listing(*row) for row in self._db.rows(sql, limit)]

    def rename(self, chat_id: str, title: str) -> None:
        self._db.run("UPDATE chats SET title = ? WHERE id = ?", title, chat_id)

    def pin(self, chat_id: str, pinned: bool) -> None:
        self._db.run("UPDATE chats SET pinned = ? WHERE id = ?", pinned, chat_id)

    def move_to_folder(self, chat_id: str, folder: str) -> None:
        """An empty name takes the chat out of its folder. Letter case does not make a second folder."""
        name = shorten(folder, MAX_FOLDER_LENGTH)
        name = next((known for known in self.folders() if known.casefold() == name.casefold()), name)
        self._db.run("UPDATE chats SET folder = ? WHERE id = ?", name, chat_id)

    def save_settings(self, chat_id: str, settings: Settings) -> None:
        self._db.run("UPDATE chats SET settings = ? WHERE id = ?", to_json(settings.model_dump()), chat_id)

    def move_head(self, chat_id: str, head_id: int, at: float | None = None) -> None:
        updated = time.time() if at is None else at
        self._db.run("UPDATE chats SET head_id = ?, updated = ? WHERE id = ?", head_id, updated, chat_id)

    def delete(self, chat_id: str) -> None:
        """Hides the chat until it is restored or purged."""
        self._db.run("UPDATE chats SET deleted = ? WHERE id = ?", time.time(), chat_id)

    def restore(self, chat_id: str) -> None:
        """Puts a deleted or unlisted chat in the list."""
        self._db.run("UPDATE chats SET deleted = NULL, listed = 1 WHERE id = ?", chat_id)

    def purge(self, chat_id: str) -> None:
        """Deletes the chat for good. Every table that holds a part of it cascades from this row."""
        self._db.run("DELETE FROM chats WHERE id = ?", chat_id)

    def purge_unlisted(self, id_prefix: str, before: float) -> None:
        self._db.run("DELETE FROM chats WHERE listed = 0 AND instr(id, ?) = 1 AND updated < ?", id_prefix, before)
