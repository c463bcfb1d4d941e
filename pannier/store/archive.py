"""Whole chats, taken out of a database and put into one. The schema says what a chat has: a new table needs no code."""

import base64
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Any

from pannier.core.messages import Chat, Message, Note
from pannier.core.text import shorten
from pannier.store.chats import Chats
from pannier.store.database import Database
from pannier.store.messages import Messages
from pannier.store.requests import Requests

Row = dict[str, str | int | float | None]  # a BLOB is in base64
Records = dict[str, list[Row]]

# Rows that are made again when they are needed.
_NOT_COPIED = {"message_vectors", "passage_vectors"}
_KINDS = {"TEXT": (str,), "BLOB": (str,), "INTEGER": (int,), "REAL": (int, float)}
_INDEX_PARTS = ("data", "idx", "content", "docsize", "config")
_ERASED = "From a chat that was deleted for good"


@dataclass(frozen=True)
class WholeChat:
    chat: Chat
    messages: list[Message]
    records: Records = field(default_factory=dict)  # its rows in the other tables
    pinned: bool = False
    folder: str = ""


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, str]  # the declared type of each
    serial: str | None  # the column that SQLite numbers, which a copy gets anew
    points_to: dict[str, str]  # columns that hold another table's serial
    of_chat: str  # the condition that picks one chat's rows; empty if the table has none

    def rows(self, db: Database, chat_id: str | None) -> list[Row]:
        """Returns a chat's rows, or with None those of no chat."""
        order = f"ORDER BY {self.serial}" if self.serial else ""
        found = db.rows(f"SELECT * FROM {self.name} WHERE {self.of_chat or '? IS NULL'} {order}", chat_id)
        return [{name: _as_text(row[name]) for name in self.columns} for row in found]

    def content(self, row: Row) -> Row:
        return {name: row[name] for name in self.columns if name != self.serial}

    def insert(self, db: Database, row: Row, verb: str = "INSERT") -> sqlite3.Cursor:
        content = self.content(row)
        names, marks = ", ".join(f'"{name}"' for name in content), ", ".join("?" * len(content))
        values = (
            base64.b64decode(value, validate=True) if isinstance(value, str) and self.columns[name] == "BLOB" else value
            for name, value in content.items()
        )
        return db.run(f"{verb} INTO {self.name} ({names}) VALUES ({marks})", *values)

    def check(self, row: Row) -> None:
        fits = row.keys() == self.columns.keys() and all(
            isinstance(value, _KINDS[self.columns[name]]) or (value is None and name != self.serial)
            for name, value in row.items()
        )
        if not fits:
            raise ValueError(f"a record in {self.name} has the wrong fields")


def _as_text(value: Any) -> Any:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


class Archive:
    def __init__(self, db: Database) -> None:
        self._db, self._chats, self._messages = db, Chats(db), Messages(db)

    def _indexes(self) -> list[str]:
        sql = "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE % USING fts5(%'"
        return [name for (name,) in self._db.rows(sql)]

    @cached_property
    def tables(self) -> list[Table]:
        """The tables that are copied row by row, each after those that it refers to."""
        db = self._db
        left_out = _NOT_COPIED | {f"{index}_{part}" for index in self._indexes() for part in _INDEX_PARTS}
        listed = db.rows("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage AND name NOT LIKE 'sqlite%'")
        keys = {name: db.rows("SELECT * FROM pragma_foreign_key_list(?)", name) for (name,) in listed}
        parents = {name: {key["table"] for key in keys[name]} - {name} for name in sorted(keys.keys() - left_out)}
        found: dict[str, Table] = {}
        for name in TopologicalSorter(parents).static_order():
            info = db.rows("SELECT * FROM pragma_table_info(?)", name)
            columns = {row["name"]: row["type"] for row in info}
            points_to = {
                key["from"]: key["table"] for key in keys[name] if columns[key["from"]] == "INTEGER" and not key["seq"]
            }
            primary = [row["name"] for row in info if row["pk"]]
            is_serial = len(primary) == 1 and columns[primary[0]] == "INTEGER" and primary[0] not in points_to
            through = (
                f"{column} IN (SELECT rowid FROM {parent} WHERE {found[parent].of_chat})"
                for column, parent in points_to.items()
                if parent != name and found[parent].of_chat
            )
            of_chat = "chat_id IS ?" if "chat_id" in columns else next(through, "")
            found[name] = Table(name, columns, primary[0] if is_serial else None, points_to, of_chat)
        return [table for name, table in found.items() if name not in ("chats", "messages")]

    def chat_ids(self) -> list[str]:
        """Lists every chat, deleted and unlisted ones too, oldest first."""
        return [chat_id for (chat_id,) in self._db.rows("SELECT id FROM chats ORDER BY created")]

    def take(self, chat_id: str) -> WholeChat | None:
        with self._db.transaction():
            if (chat := self._chats.get(chat_id)) is None:
                return None
            records = {one.name: rows for one in self.tables if one.of_chat and (rows := one.rows(self._db, chat_id))}
            pinned, folder = self._db.rows("SELECT pinned, folder FROM chats WHERE id = ?", chat_id)[0]
            return WholeChat(chat, self._messages.all(chat_id), records, bool(pinned), folder)

    def put(self, whole: WholeChat) -> Chat:
        """Adds all of the chat or none of it. Raises ValueError if its parts do not fit together."""
        chat, added = whole.chat.model_copy(update={"head_id": None}), dict[int, Message]()
        with self._db.transaction():
            self._chats.add(chat)
            for message in whole.messages:
                parent = added.get(message.parent_id or 0)
                role = "assistant" if parent and parent.role == "user" else "user"
                if message.id in added or bool(parent) != (message.parent_id is not None) or message.role != role:
                    raise ValueError(f"message {message.id} is out of place")
                copy = message.model_copy(deep=True, update={"chat_id": chat.id, "parent_id": parent and parent.id})
                added[message.id] = self._messages.add(_settled(copy))
            if whole.chat.head_id is not None:
                if whole.chat.head_id not in added:
                    raise ValueError("its last message is missing")
                chat.head_id = added[whole.chat.head_id].id
                self._chats.move_head(chat.id, chat.head_id, at=chat.updated)
            if whole.pinned or whole.folder:
                self._chats.pin(chat.id, whole.pinned)
                self._chats.move_to_folder(chat.id, whole.folder)
            try:
                self._put_records(chat.id, whole.records, {old: new.id for old, new in added.items()})
            except sqlite3.IntegrityError as error:
                raise ValueError(str(error)) from error
        return chat

    def _put_records(self, chat_id: str, records: Records, message_ids: dict[int, int]) -> None:
        if records.keys() - {table.name for table in self.tables if table.of_chat}:
            raise ValueError("it has records of an unknown kind")
        new_ids = defaultdict[str, dict[Any, Any]](dict, messages=message_ids)
        for table in self.tables:
            for given in records.get(table.name, []):
                table.check(given)
                row = given | {"chat_id": chat_id}
                for column, parent in table.points_to.items():
                    # Left as it is, the number would name a row of some other chat.
                    row[column] = new_ids[parent].get(given[column])
                    if row[column] is None and (given[column] is not None or "chat_id" not in table.columns):
                        raise ValueError(f"a record in {table.name} belongs to nothing in the chat")
                added = table.insert(self._db, row)
                if table.serial:
                    new_ids[table.name][given[table.serial]] = added.lastrowid

    def add_missing(self, source: "Archive") -> None:
        """Copies the rows that belong to no chat, but for preferences. One whose key is taken is left out."""
        new_ids = defaultdict[str, dict[Any, Any]](dict)
        with self._db.transaction():
            for table in (table for table in self.tables if table.name != "preferences"):
                serial = table.serial or ""
                present = {tuple(table.content(row).values()): row.get(serial) for row in table.rows(self._db, None)}
                for given in table.rows(source._db, None):
                    row = given | {name: new_ids[parent].get(given[name]) for name, parent in table.points_to.items()}
                    content = tuple(table.content(row).values())
                    if content not in present:
                        added = table.insert(self._db, row, "INSERT OR IGNORE")
                        present[content] = added.lastrowid if added.rowcount else None
                    if serial:
                        new_ids[table.name][given[serial]] = present[content]

    def erase(self, chat_ids: Iterable[str]) -> None:
        """Removes the chats from every table, what other chats quoted of them, and their words from the files."""
        with self._db.transaction():
            chats = list(filter(None, map(self._chats.get, chat_ids)))
            for chat in chats:
                self._chats.purge(chat.id)
            # A note from before notes named their chat has only its title.
            ids, labels = {chat.id for chat in chats}, tuple(f"From your chat “{chat.title}”" for chat in chats)
            for holder_id, note in self._messages.recalled_notes():
                if note.chat_id in ids if note.chat_id else note.label.startswith(labels):
                    self._erase_quote(holder_id, note)
            # A full-text index only marks an entry as deleted, and keeps its words until it is merged.
            for index in self._indexes():
                self._db.run(f"INSERT INTO {index} ({index}) VALUES ('optimize')")
        self._db.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def _erase_quote(self, chat_id: str, quote: Note) -> None:
        Requests(self._db).strike_out(chat_id, quote.text, f"[{_ERASED}]")
        for message in self._messages.all(chat_id):
            traced = [figure for figure in message.figures if figure.source == shorten(quote.label, 80)]
            for figure in traced:
                figure.source, figure.quote = _ERASED, ""
            if traced or quote in message.notes:
                stub = Note(source="recalled", label=_ERASED, text="")
                message.notes = [stub if note == quote else note for note in message.notes]
                self._messages.save(message)


def upgraded(whole: WholeChat, version: int) -> WholeChat:
    """Returns a chat from an older schema as it is after the migrations that a database of then goes through."""
    with closing(Database(None, version)) as db:
        Archive(db).put(WholeChat(whole.chat, whole.messages, whole.records))
        db.migrate()
        return Archive(db).take(whole.chat.id) or whole


def _settled(message: Message) -> Message:
    """No turn runs in a copy, and no call in it may wait for its chance to run."""
    if message.status == "running":
        message.status = "stopped"
    for call in message.calls:
        call.settle(is_copy=True)
    return message
