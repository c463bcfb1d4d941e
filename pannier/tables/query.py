"""Runs a model's SQL, and says what its result does not show."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pannier.core.text import shorten
from pannier.search.words import stem
from pannier.tables.mending import DERIVED, mend
from pannier.tables.process import MAX_MEGABYTES, JobFailed, run_job
from pannier.tables.table import Table
from pannier.tools.tool import ToolError

SECONDS = 10
MAX_ROWS = 10_000

_MISSING_COLUMN = re.compile(r'(?:Referenced column|does not have a column named) "([^"]+)"')


class NotThere(Exception):
    """The tables do not hold what was asked for. That is an answer: a second try would swap in something else."""


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    rows: list[list[Any]]
    count: int  # past MAX_ROWS, more than there are in `rows`


@dataclass
class Answer:
    results: dict[str, Rows] = field(default_factory=dict)  # under the reading that gives each, if readings differ
    remarks: list[str] = field(default_factory=list)


def run_query(tables: Mapping[str, Table], sql: str, question: str = "") -> Answer:
    mentioned = set(re.split(r"[\s!-/:-@`]+", sql.lower()))
    used = {name: table for name, table in tables.items() if name in mentioned} or tables
    columns = {column.name: column for table in used.values() for column in table.columns}
    is_star = re.search(r"(select|,|\.)\s*\*", sql, re.I)
    read = [column for name, column in columns.items() if name in mentioned or is_star]
    answer = Answer(remarks=[warning for table in used.values() for warning in table.warnings])
    answer.remarks += [remark for column in read for remark in column.remarks]
    sql, remarks = mend(sql, list(used.values()), question)
    answer.remarks += remarks
    doubts = [column.readings for column in read if column.readings]
    try:
        results = [_run(used, sql, reading) for reading in range(2 if doubts else 1)]
    except JobFailed as error:
        raise _explained(str(error), list(tables), list(columns), answer.remarks) from error
    if results[0] == results[-1]:
        answer.results[""] = results[0]
    else:
        answer.results = dict(zip(map(" and ".join, zip(*doubts, strict=True)), results, strict=True))
    return answer


def _run(tables: Mapping[str, Table], sql: str, reading: int) -> Rows:
    files = {name: f"{at}.parquet" for at, name in enumerate(tables)}
    data = {files[name]: table.parquet[reading % len(table.parquet)] for name, table in tables.items()}
    arguments = {"sql": sql, "files": files, "max_rows": MAX_ROWS, "megabytes": MAX_MEGABYTES // 2}
    return Rows(**run_job("query", arguments, data, SECONDS))


def _explained(error: str, tables: list[str], columns: list[str], remarks: list[str]) -> Exception:
    listed = f"The columns are: {', '.join(columns)}."
    if missing := _MISSING_COLUMN.search(error):
        parts = {stem(part) for part in missing[1].lower().split("_")}
        known = {stem(part) for name in columns for part in name.split("_")}
        is_slip = parts <= {*DERIVED, *known}
        return (ToolError if is_slip else NotThere)(f"The table has no column {missing[1]}. {listed}")
    if missing := re.search(r"Table with name (\S+) does not exist", error):
        return ToolError(f"There is no table {missing[1]}. The tables are: {', '.join(tables)}.")
    cause = re.split(r"\n\s*(?:Candidate|LINE|Possible solutions)", error)[0]
    return ToolError(" ".join([shorten(cause, 300), *remarks]))
