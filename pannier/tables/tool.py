"""The built-in tool that computes on a chat's tables."""

import asyncio
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from pannier.core import outputs
from pannier.core.outputs import Output, Result
from pannier.core.text import counted, shorten
from pannier.tables import prompt
from pannier.tables.query import MAX_ROWS, SECONDS, NotThere, Rows, run_query
from pannier.tables.table import Table, distinct
from pannier.tools.tool import Tool

NAME = "query_tables"
TOLD_ROWS, TOLD_CHARACTERS = 15, 1200  # reading is most of the wait, and the user sees the rest
CELL_WIDTH = 300
MOST_BARS = 30

_PARAMETERS = {"type": "object", "properties": {"sql": {"type": "string", "maxLength": 10_000}}, "required": ["sql"]}


def query_tool(tables: Sequence[Table], question: str = "") -> Tool:
    named = dict(zip(distinct([table.name for table in tables]), tables, strict=True))

    async def run(arguments: dict[str, Any]) -> Result:
        return await asyncio.to_thread(_answer, named, arguments["sql"], question)

    description, recipe = prompt.describe(named), prompt.recipe(named)
    return Tool(NAME, description, _PARAMETERS, run, source="tables", key=NAME, timeout=3 * SECONDS, recipe=recipe)


def _answer(tables: Mapping[str, Table], sql: str, question: str) -> Result:
    try:
        answer = run_query(tables, sql, question)
    except NotThere as absence:
        return Result(str(absence))
    if "" in answer.results:
        return Result("\n".join([*answer.remarks, _told(answer.results[""])]), _shown(answer.results[""]))
    both = [f"If {reading}:\n{_told(rows)}" for reading, rows in answer.results.items()]
    text = "\n".join(["The file can be read in two ways. Give both answers, and ask which is meant.", *both])
    shown = [outputs.table(rows.columns, rows.rows, f"If {reading}") for reading, rows in answer.results.items()]
    return Result("\n".join([*answer.remarks, text]), shown)


def _told(result: Rows) -> str:
    lines = [
        ", ".join(f"{name}: {_cell(value)}" for name, value in zip(result.columns, row, strict=True))
        for row in result.rows[:TOLD_ROWS]
    ]
    del lines[max(sum(total <= TOLD_CHARACTERS for total in accumulate(map(len, lines))), 1) :]
    if result.count > len(lines):
        shown = "all of them" if result.count <= MAX_ROWS else f"the first {MAX_ROWS:,}"
        lines.insert(0, f"{counted(result.count, 'row')} match. The user sees {shown}. The first {len(lines)} are:")
    return "\n".join(lines) or "No row matches."


def _cell(value: Any) -> str:
    if isinstance(value, float):
        # An average has many digits; money keeps its cents.
        return f"{value:.2f}".removesuffix(".00") if abs(value) >= 100 else f"{value:.6g}"
    return "none" if value is None else shorten(str(value), CELL_WIDTH)


def _shown(result: Rows) -> list[Output]:
    """A figure for each of several labels reads better as bars, and along time as a line."""
    shown = [outputs.table(result.columns, result.rows)] if result.rows else []
    if len(set(result.columns)) != 2 or len(result.columns) != 2 or len(result.rows) < 3:
        return shown
    order = -1 if isinstance(result.rows[0][1], str) else 1
    labels, figures = [*zip(*result.rows, strict=True)][::order]
    if len(set(map(str, labels))) < len(labels) or not all(isinstance(one, int | float) for one in figures):
        return shown
    label, figure = ({"field": outputs.field(name), "title": name} for name in result.columns[::order])
    figure["type"] = "quantitative"
    if all(str(one)[:4].isdigit() and str(one)[4:5] == "-" for one in labels):
        time = {"type": "temporal", "scale": {"type": "utc"}}
        spec = {"mark": {"type": "line", "point": True, "tooltip": True}, "encoding": {"x": label | time, "y": figure}}
    elif len(labels) <= MOST_BARS:
        encoding = {"y": label | {"type": "nominal", "sort": None}, "x": figure}
        spec = {"mark": {"type": "bar", "tooltip": True}, "encoding": encoding}
    else:
        return shown
    return [outputs.chart(result.columns, result.rows, spec), *shown]
