"""The tool log: every call that reached the gate, with its whole result."""

import json
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from pannier.core.messages import Call
from pannier.core.secrets import redact_values
from pannier.store import Store


@dataclass(frozen=True)
class Place:
    """Where a call was made. One made by hand has no chat."""

    chat_id: str | None = None
    message_id: int | None = None
    model: str = ""


class ToolLog:
    def __init__(self, store: Store) -> None:
        self._db = store.db

    def record(
        self, row: int | None, call: Call, place: Place, traceback: str = "", redact: Callable[[str], str] = str
    ) -> int | None:
        """Adds a call, or brings its row up to date, and returns the row's id."""
        arguments = json.dumps(redact_values(call.arguments), ensure_ascii=False)
        repairs = redact("\n".join(call.repairs))
        where = place.chat_id, place.message_id, place.model
        # The chat may have been purged while the tool ran, and then its calls go with it.
        with suppress(sqlite3.IntegrityError), self._db.transaction():
            row = self._db.value(
                """INSERT INTO tool_calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
                   SET status = excluded.status, seconds = excluded.seconds, size = excluded.size RETURNING id""",
                *(row, time.time(), *where, call.name, call.origin, call.status),
                *(None if row is None else call.seconds, len(call.result), repairs, arguments),
            )
            if call.result:
                self._db.run("INSERT INTO tool_results VALUES (?, ?, ?)", row, redact(traceback), call.result)
        return row
