"""Reads the tool log: pages of calls, figures by tool, and exports."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pannier.store import Store
from pannier.tools.spreadsheet import to_csv

Row = dict[str, Any]

PAGE_ROWS = 50
EXPORT_BATCH = 500

_COLUMNS = """tool_calls.id, time, chat_id, coalesce(title, '') AS chat, message_id, model, tool, origin,
              status, repairs, seconds, size"""
_CHATS = "LEFT JOIN chats ON chats.id = chat_id"
_WHOLE = f"""SELECT {_COLUMNS}, arguments, coalesce(result, '') AS result, coalesce(traceback, '') AS traceback
             FROM tool_calls LEFT JOIN tool_results ON tool_results.id = tool_calls.id {_CHATS}"""
_EXPORTED = "time chat chat_id model tool arguments status origin repairs seconds size result traceback".split()  # noqa: SIM905


@dataclass(frozen=True)
class Filter:
    tool: str | None = None
    status: str | None = None
    model: str | None = None
    since: float | None = None
    text: str = ""  # in the arguments, or in the chat's title


@dataclass(frozen=True)
class Figures:
    tool: str
    calls: int
    errors: int
    denied: int
    p50: float | None  # seconds, by nearest rank, of the calls that ran
    p95: float | None


class History:
    """The calls that pass a filter. Those of a deleted chat are hidden with it."""

    def __init__(self, store: Store, wanted: Filter | None = None) -> None:
        self._db, wanted = store.db, wanted or Filter()
        tests: dict[str, tuple[Any, ...]] = {
            "tool = ?": (wanted.tool,),
            "status = ?": (wanted.status,),
            "model = ?": (wanted.model,),
            "time >= ?": (wanted.since,),
            "(instr(lower(arguments), lower(?)) OR chat_id IN "
            "(SELECT id FROM chats WHERE instr(lower(title), lower(?))))": (wanted.text.strip(),) * 2,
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
        sql = f"""SELECT {_COLUMNS}, substr(arguments, 1, 300) AS arguments FROM tool_calls NOT INDEXED {_CHATS}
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

    def _exported(self) -> Iterator[Row]:
        """Reads in batches, as a running turn waits for the same connection."""
        sql = f"""{_WHOLE.replace("FROM tool_calls", "FROM tool_calls NOT INDEXED")}
                  WHERE {self._where} AND tool_calls.id > ? ORDER BY tool_calls.id LIMIT {EXPORT_BATCH}"""
        after = 0
        while rows := self._db.rows(sql, *self._values, after):
            after = rows[-1]["id"]
            for row in rows:
                when = datetime.fromtimestamp(row["time"]).astimezone().isoformat(timespec="seconds")
                yield {name: row[name] for name in _EXPORTED} | {"time": when}

    def as_jsonl(self) -> bytes:
        parsed = (
            row | {"arguments": json.loads(row["arguments"]), "repairs": row["repairs"].splitlines()}
            for row in self._exported()
        )
        return "".join(json.dumps(row) + "\n" for row in parsed).encode()

    def as_csv(self) -> bytes:
        return to_csv(_EXPORTED, (row.values() for row in self._exported()))
