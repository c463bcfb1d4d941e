"""Finds tables in text that is laid out with spaces, so that each value stays under its heading."""

import re
from dataclasses import dataclass, field

from pannier.documents.read_marks import table_row

PROSE_WIDTH = 32  # two such runs of text side by side are a page's columns

_CELL = re.compile(r"\S+(?: {1,2}\S+)*")


@dataclass(eq=False)
class _Column:
    start: int
    end: int
    cells: dict[int, str] = field(default_factory=dict)  # by line


def lines_with_tables(layout: str, plain: str) -> list[tuple[str, str]]:
    """Returns a page's lines, each with the header of its table, or nothing if it has no table."""
    rows = [cells for line in layout.splitlines() if (cells := list(_CELL.finditer(line)))]
    lines = [(" ".join(row[0].string.split()) + "\n", "") for row in rows]
    is_prose = [sum(len(cell[0]) > PROSE_WIDTH for cell in row) > 1 for row in rows]
    for columns in _tables(rows):
        numbers = sorted({at for column in columns for at in column.cells})
        if len(columns) > 2 and len(numbers) > 1 and sum(is_prose[at] for at in numbers) < len(numbers) / 2:
            texts = [table_row(column.cells.get(at, "") for column in columns) for at in numbers]
            for at, text in zip(numbers, texts, strict=True):
                lines[at], is_prose[at] = (text, texts[0]), False
    tabled = [line for line in lines if line[1]]
    # The layout leaves out turned and embedded text, and reads across a page's columns.
    if tabled and (sum(is_prose) > 3 or len("".join(layout.split())) < len("".join(plain.split()))):
        return [(f"{line}\n", "") for line in plain.splitlines()] + tabled
    return lines if tabled else []


def _tables(rows: list[list[re.Match[str]]]) -> list[list[_Column]]:
    tables: list[list[_Column]] = []
    lone: list[int] = []  # lines of one cell, which are rows only if the table goes on below them
    for at, row in enumerate(rows):
        if len(row) == 1:
            lone.append(at)
            continue
        if tables and len(lone) < 4 and _add(tables[-1], row, at, least=len(row) // 2 + 1 if lone else 0):
            for number in lone:
                _add(tables[-1], rows[number], number, least=1)
        else:
            tables.append([_Column(*cell.span(), {at: cell[0]}) for cell in row])
        lone = []
    return [_joined(columns) for columns in tables]


def _add(columns: list[_Column], row: list[re.Match[str]], at: int, least: int) -> bool:
    """Files a row's cells under the columns that they overlap, if `least` do, and none straddles or shares one."""
    homes = [[one for one in columns if one.start < cell.end() and cell.start() < one.end] for cell in row]
    taken = [one for home in homes for one in home]
    if any(len(home) > 1 for home in homes) or len(set(taken)) < len(taken) or len(taken) < least:
        return False
    for cell, home in zip(row, homes, strict=True):
        column = home[0] if home else _Column(*cell.span())
        column.start, column.end = min(column.start, cell.start()), max(column.end, cell.end())
        column.cells[at] = cell[0]
        columns += [] if home else [column]
    return True


def _joined(columns: list[_Column]) -> list[_Column]:
    """A heading set to the left may not overlap its numbers, which are set to the right."""
    top, joined = min(min(column.cells) for column in columns), list[_Column]()
    for column in sorted(columns, key=lambda column: column.start):
        pair = sorted([*joined[-1:], column], key=lambda one: top in one.cells)
        if joined and top not in pair[0].cells and list(pair[1].cells) == [top]:
            joined[-1].cells |= column.cells
        else:
            joined.append(column)
    return joined
