"""Copies the rows that a chat has beside its messages. The schema says which, so a new table needs no code."""

import sqlite3
from collections import defaultdict
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

from pannier.store.database import Database

Row = dict[str, str | int | float | None]
Records = dict[str, list[Row]]

# What the user allowed is no part of what was said, and a file from elsewhere must not be able to allow anything.
GRANTS = "grants"

_KINDS = {"TEXT": (str,), "INTEGER": (int,), "REAL": (int, float)}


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
        sql = f"SELECT * FROM {self.name} WHERE {self.of_chat or '? IS NULL'} {order}"
        return [dict(row) for row in db.rows(sql, chat_id)]

    def content(self, row: Row) -> Row:
        return {name: row[name] for name in self.columns if name != self.serial}

    def insert(self, db: Database, row: Row, verb: str = "INSERT") -> sqlite3.Cursor:
        content = self.content(row)
        names, marks = ", ".join(f'"{name}"' for name in content), ", ".join("?" * len(content))
        return db.run(f"{verb} INTO {self.name} ({names}) VALUES ({marks})", *content.values())


def tables(db: Database) -> list[Table]:
    """Returns every plain table but chats and messages, each after those that it refers to."""
    listed = db.rows("SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY 1")
    keys = {name: db.rows("SELECT * FROM pragma_foreign_key_list(?)", name) for (name,) in listed}
    parents = {name: {key["table"] for key in keys[name]} - {name} for name in keys}
    found: dict[str, Table] = {}
    for name in TopologicalSorter(parents).static_order():
        info = db.rows("SELECT * FROM pragma_table_info(?)", name)
        columns = {row["name"]: row["type"] for row in info}
        points_to = {key["from"]: key["table"] for key in keys[name] if columns[key["from"]] == "INTEGER"}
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


def read_records(db: Database, schema: list[Table], chat_id: str) -> Records:
    return {table.name: rows for table in schema if table.of_chat and (rows := table.rows(db, chat_id))}


def write_records(db: Database, schema: list[Table], chat_id: str, records: Records, messages: dict[int, int]) -> None:
    """Adds rows to a chat, given its messages' new ids. Raises ValueError for a row that does not fit."""
    if records.keys() - {table.name for table in schema if table.of_chat}:
        raise ValueError("it has records of an unknown kind")
    new_ids = defaultdict[str, dict[Any, Any]](dict, messages=messages)
    for table in schema:
        for given in records.get(table.name, []):
            _check(table, given)
            row = given | {"chat_id": chat_id}
            for column, parent in table.points_to.items():
                # Left as it is, the number would name a row of some other chat.
                row[column] = new_ids[parent].get(given[column])
                if row[column] is None and (given[column] is not None or "chat_id" not in table.columns):
                    raise ValueError(f"a record in {table.name} belongs to nothing in the chat")
            added = table.insert(db, row)
            if table.serial:
                new_ids[table.name][given[table.serial]] = added.lastrowid


def _check(table: Table, row: Row) -> None:
    fits = row.keys() == table.columns.keys() and all(
        isinstance(value, _KINDS[table.columns[name]]) or (value is None and name != table.serial)
        for name, value in row.items()
    )
    if not fits:
        raise ValueError(f"a record in {table.name} has the wrong fields")


def add_missing(target: Database, source: Database, schema: list[Table]) -> int:
    """Copies the rows that belong to no chat. Returns how many gave way to a different row of the same name."""
    new_ids, clashes = defaultdict[str, dict[Any, Any]](dict), 0
    with target.transaction():
        for table in schema:
            serial = table.serial or ""
            present = {tuple(table.content(row).values()): row.get(serial) for row in table.rows(target, None)}
            for given in table.rows(source, None):
                row = given | {column: new_ids[parent].get(given[column]) for column, parent in table.points_to.items()}
                content = tuple(table.content(row).values())
                if content not in present:
                    added = table.insert(target, row, "INSERT OR IGNORE")
                    clashes += not added.rowcount
                    present[content] = added.lastrowid if added.rowcount else None
                if serial:
                    new_ids[table.name][given[serial]] = present[content]
    return clashes
