"""The tool log as a file to download."""

import json
from collections.abc import Iterator
from datetime import datetime

from pannier.store.tool_log import LoggedCalls, Row
from pannier.tools.spreadsheet import to_csv

_EXPORTED = "time chat chat_id model tool arguments status origin repairs seconds size result traceback approval"


def _exported(calls: LoggedCalls) -> Iterator[Row]:
    for row in calls.whole():
        when = datetime.fromtimestamp(row["time"]).astimezone().isoformat(timespec="seconds")
        yield {name: row[name] for name in _EXPORTED.split()} | {"time": when}


def as_jsonl(calls: LoggedCalls) -> bytes:
    parsed = (
        row | {"arguments": json.loads(row["arguments"]), "repairs": row["repairs"].splitlines()}
        for row in _exported(calls)
    )
    return "".join(json.dumps(row) + "\n" for row in parsed).encode()


def as_csv(calls: LoggedCalls) -> bytes:
    return to_csv(_EXPORTED.split(), (row.values() for row in _exported(calls)))
