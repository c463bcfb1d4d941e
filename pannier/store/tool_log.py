"""The tool log: every call that reached the gate, with its whole result."""

import json
import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from pannier.core.messages import Call
from pannier.core.secrets import redact, redact_values
from pannier.search.words import normalized
from pannier.store.database import Database

Row = dict[str, Any]
# A call that is "waiting" or "running" stays so if Pannier is killed meanwhile.
LogStatus = Literal["waiting", "running", "ok", "error", "denied", "stopped", "off"]

PAGE_ROWS = 50
EXPORT_BATCH = 500
SEARCHED_CHARACTERS = 10_000  # of a result

_COLUMNS = """tool_calls.id, time, chat_id, coalesce(title, '') AS chat, message_id, model, tool, origin,
              status, approval, repairs, seconds, size"""
_CHATS = "LEFT JOIN chats ON chats.id = chat_id"
_WHOLE = f"""SELECT {_COLUMNS}, arguments, coalesce(result, '') AS result, coalesce(traceback, '') AS traceback
             FROM tool_calls LEFT JOIN tool_results ON tool_results.id = tool_calls.id {_CHATS}"""
_RESULT_START = "coalesce((SELECT substr(result, 1, {}) FROM tool_results WHERE id = tool_calls.id), '')"
_SEARCHED = f"normalized(arguments || ' ' || {_RESULT_START.format(SEARCHED_CHARACTERS)})"


@dataclass(frozen=True)
class Place:
    """Where a call was made. One made by hand has no chat."""

    chat_id: str | None = None
    message_id: int | None = None
    model: str = ""


@dataclass(frozen=True)
class Filter:
    tool: str | None = None
    status: str | None = None
    model: str | None = None
    since: float | None = None
    text: str = ""  # in the arguments, the start of the result or the chat's title


@dataclass(frozen=True)
class Figures:
    tool: str
    calls: int
    errors: int
    denied: int
    p50: float | None  # seconds, by nearest rank, of the calls that ran
    p95: float | None


class ToolLog:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, call: Call, place: Place, status: LogStatus) -> int | None:
        """Returns the row's id, or None if the chat has been purged."""
        arguments = json.dumps(redact_values(call.arguments), ensure_ascii=False)
        where = place.chat_id, place.message_id, place.model
        what = call.name, call.origin, status, redact("\n".join(call.repairs)), arguments, call.approval
        with suppress(sqlite3.IntegrityError):
            sql = "INSERT INTO tool_calls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL, 0, ?, ?, ?)"
            return self._db.insert(sql, time.time(), *where, *what)
        return None

    def update(self, row: int, call: Call, status: LogStatus, traceback: str = "") -> None:
        """Does nothing if the call was purged with its chat meanwhile."""
        sql = "UPDATE tool_calls SET status = ?, approval = ?, seconds = ?, size = ? WHERE id = ?"
        with self._db.transaction():
            found = self._db.run(sql, status, call.approval, call.seconds or None, len(call.result), row).rowcount
            if found and call.result:
                self._db.run("INSERT INTO tool_results VALUES (?, ?, ?)", row, traceback, call.result)

    def calls(self, wanted: Filter | None = None) -> "LoggedCalls":
        return LoggedCalls(self._db, wanted or Filter())


class LoggedCalls:
    """The calls that pass a filter. Those of a deleted chat are hidden with it."""

    def __init__(self, db: Database, wanted: Filter) -> None:
        self._db, text = db, normalized(wanted.text.strip())
        as_json = json.dumps(text, ensure_ascii=False)[1:-1]  # where a backslash or a quote is escaped
        spellings = [text] if text == as_json else [text, as_json]
        titled = "chat_id IN (SELECT id FROM chats WHERE instr(normalized(title), ?))"
        tests: dict[str, tuple[Any, ...]] = {
            "tool = ?": (wanted.tool,),
            "status = ?": (wanted.status,),
            "model = ?": (wanted.model,),
            "time >= ?": (wanted.since,),
            f"({titled}{f' OR instr({_SEARCHED}, ?)' * len(spellings)})": (text, *spellings),
        }
        tests = {test: values for test, values in tests.items() if values[0]}
        deleted = "SELECT id FROM chats WHERE listed IN (0, 1) AND deleted > 0"
        if self._db.value(deleted):
            tests[f"coalesce(chat_id, '') NOT IN ({deleted})"] = ()
        self._where = " AND ".join(tests) or "1"
        self._values = [value for values in tests.values() for value in values]

    def choices(self, column: Literal["tool", "model"]) -> list[str]:
        """Returns the values that a filter can take, with one step through the index for each."""
        sql = f"""WITH RECURSIVE found (name) AS (
                      SELECT '' UNION ALL
                      SELECT (SELECT min({column}) FROM tool_calls WHERE {column} > name)
                      FROM found WHERE name NOT NULL)
                  SELECT name FROM found WHERE name > ''"""
        return [row[0] for row in self._db.rows(sql)]

    def page(self, before: int | None = None) -> list[Row]:
        """Returns the newest calls below an id, and one more if there are more. The cost is that of one page."""
        # Left to itself, SQLite would sort all of a tool's calls to find the newest.
        sql = f"""SELECT {_COLUMNS}, substr(arguments, 1, 300) AS arguments, {_RESULT_START.format(300)} AS result
                  FROM tool_calls NOT INDEXED {_CHATS}
                  WHERE {self._where} AND tool_calls.id < ? ORDER BY tool_calls.id DESC LIMIT {PAGE_ROWS + 1}"""
        return [dict(row) for row in self._db.rows(sql, *self._values, before or 2**62)]

    def call(self, call_id: int) -> Row | None:
        rows = self._db.rows(f"{_WHOLE} WHERE tool_calls.id = ?", call_id)
        return dict(rows[0]) if rows else None

    def figures(self) -> list[Figures]:
        """Returns the figures of each tool, the most called first."""
        sql = f"""SELECT tool, count(*) AS calls, sum(status = 'error'), sum(status = 'denied'), count(seconds)
                  FROM tool_calls INDEXED BY tool_calls_by_duration WHERE {self._where} GROUP BY tool
                  ORDER BY calls DESC"""
        return [
            Figures(tool, calls, errors, denied, self._percentile(tool, ran, 50), self._percentile(tool, ran, 95))
            for tool, calls, errors, denied, ran in self._db.rows(sql, *self._values)
        ]

    def _percentile(self, tool: str, ran: int, percent: int) -> float | None:
        sql = f"""SELECT seconds FROM tool_calls INDEXED BY tool_calls_by_duration
                  WHERE {self._where} AND tool = ? AND seconds NOT NULL ORDER BY seconds DESC LIMIT 1 OFFSET ?"""
        seconds: float | None = self._db.value(sql, *self._values, tool, ran - math.ceil(ran * percent / 100))
        return seconds

    def whole(self) -> Iterator[Row]:
        """Yields every call, oldest first. Reads in batches, as a running turn waits for the same connection."""
        sql = f"""{_WHOLE.replace("FROM tool_calls", "FROM tool_calls NOT INDEXED")}
                  WHERE {self._where} AND tool_calls.id > ? ORDER BY tool_calls.id LIMIT {EXPORT_BATCH}"""
        after = 0
        while rows := self._db.rows(sql, *self._values, after):
            after = rows[-1]["id"]
            yield from map(dict, rows)
