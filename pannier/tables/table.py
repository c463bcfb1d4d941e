"""Turns the sheets of a file into typed tables, without their titles, totals and repeated headers."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import PurePath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pannier.core.text import counted, shorten
from pannier.search.passages import cite
from pannier.tables.columns import Column, read_column
from pannier.tables.extras import extra_rows
from pannier.tables.grid import read_grid, rows_at
from pannier.tables.sheets import Sheet, is_labels, layout_of, sample
from pannier.tables.values import is_value

MOST_TABLES_IN_SHEET = 30

# The model is likelier to write these as they stand than in quotes.
_RESERVED = re.compile(
    "all|and|any|array|asc?|at|both|by|case|cast|check|column|cross|default|desc|do|end|for|foreign|from|full|group|in"
    "|inner|is|join|left|like|limit|natural|not|null|offset|on|or|order|outer|primary|references|returning|right|select"
    "|show|table|to|true|false|union|unique|when|where|window|with"
)


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[Column]
    rows: int
    parquet: list[bytes]  # twice if a column can be read two ways
    remarks: list[str]  # on rows that were left out
    warnings: list[str]  # what every result must mention


@dataclass
class _Block:
    """The rows under one header, as a text array for each column."""

    sheet: str
    names: list[str]
    cells: list[Any]
    remarks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_tables(file_name: str, sheets: Sequence[Sheet]) -> list[Table]:
    """Sheets with the same columns, such as one for each month, become one table with a column that names the sheet."""
    alike: dict[tuple[str, ...], list[_Block]] = {}
    marks = ""
    for sheet in sheets:
        separator, header = layout_of(sheet)
        own = _decimal_marks(sheet.text, separator)
        # A workbook's numbers are written with a point, but its text cells may have a decimal comma.
        marks = own if not sheet.name else ",." if "," in own or "," in marks else "."
        for block in _blocks(sheet, separator, header):
            if block.names:
                alike.setdefault(tuple(block.names), []).append(block)
    stem = PurePath(file_name).stem
    return [_typed(blocks[0].sheet or stem if len(alike) > 1 else stem, blocks, marks) for blocks in alike.values()]


def identifier(label: str, fallback: str) -> str:
    """Returns a name that needs no quotes in SQL."""
    label = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", label))
    label = label.replace("%", " percent ").replace("#", " number ")
    kept = (letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in label.lower())
    name = "_".join("".join(kept).split())[:60] or fallback
    return f"{fallback.partition('_')[0]}_{name}" if name[0].isdigit() or _RESERVED.fullmatch(name) else name


def distinct(names: Sequence[str]) -> list[str]:
    found: dict[str, None] = {}
    for name in names:
        numbered = (f"{name}_{number}" for number in range(2, len(names) + 2))
        found[name if name not in found else next(one for one in numbered if one not in found)] = None
    return list(found)


def _decimal_marks(text: str, separator: str) -> str:
    """Returns the marks that a file may mean by 1.234 or 1,234, judging by its other numbers."""
    cells = "\n".join(cell for row in sample(text, separator) for cell in row if re.fullmatch(r"\W*[\d., ]+\D*", cell))
    seen = [mark for mark in ".," if re.search(rf"(?m)^[^{mark}\n]*\d[{mark}](\d\d?|\d{{4,}})[^\d.,\n]*$", cells)]
    return seen[0] if len(seen) == 1 else "." if separator == "," else ".,"


def _blocks(sheet: Sheet, separator: str, header: int | None) -> Iterator[_Block]:
    """Yields each table of a sheet: below a gap, a row of labels above values starts a new one."""
    grid = read_grid(sheet.text, separator)
    filled: Any = sum(np.asarray(pc.not_equal(cells, ""), np.int32) for cells in grid)
    starts = [-1 if header is None else header]
    gaps = np.flatnonzero((filled[:-2] <= 1) & (filled[1:-1] > 1)) + 1
    gaps = gaps[gaps > max(starts[0], 0) + 1]
    names = rows_at(grid, [max(starts[0], 0)])[0]
    for at, row, above, below in zip(gaps, *(rows_at(grid, gaps + step) for step in (0, -2, 1)), strict=True):
        heads_values = any(label and value and is_value(value) for label, value in zip(row, below, strict=True))
        if row != names and is_labels(row) and heads_values and not (any(above) and is_labels(above)):
            starts.append(at)
    # So many would be groups of one table.
    for start, end in pairwise([*(starts if len(starts) <= MOST_TABLES_IN_SHEET else starts[:1]), len(filled)]):
        block = _block(sheet.name, grid, filled, start, end)
        if start == header and filled[:start].any():
            block.remarks.insert(0, f"The header{f' of {sheet.name}' if sheet.name else ''} is row {start + 1}.")
        yield block


def _block(sheet: str, grid: list[Any], filled: Any, header: int, end: int) -> _Block:
    labels = rows_at(grid, [header])[0] if header >= 0 else [""] * len(grid)
    body = np.flatnonzero(filled[header + 1 : end]) + header + 1
    others = extra_rows(grid, filled, labels, body) if len(body) > 1 else {}
    kept = pa.array(np.setdiff1d(body, list(others), assume_unique=True))
    every = [cells.take(kept) for cells in grid]
    used = [at for at, cells in enumerate(every) if labels[at] or pc.any(pc.not_equal(cells, "")).as_py()]
    names = _names(labels, rows_at(grid, [header - 1])[0] if header > 0 else [""] * len(grid))
    block = _Block(sheet, distinct([names[at] for at in used]), [every[at] for at in used])
    of_sheet = f" of {sheet}" if sheet else ""
    for reason in dict.fromkeys(others.values()):
        places = cite("row", [(at + 1, at + 1) for at, why in others.items() if why == reason])
        block.remarks.append(f"Left out as {reason}: {shorten(places, 60)}{of_sheet}.")
    if header >= 0 and used and not labels[used[-1]] and not sheet:
        row = kept[pc.index(pc.not_equal(block.cells[-1], ""), True).as_py()].as_py() + 1
        block.warnings.append(f"Row {row} has more cells than the header, so its values may be in the wrong columns.")
    if used and _names_groups(block.cells[0]):
        block.cells[0] = pc.fill_null_forward(pc.if_else(pc.equal(block.cells[0], ""), None, block.cells[0]))
        block.warnings.append(f"An empty {block.names[0]} counts as the one above it.")
    return block


def _names_groups(cells: Any) -> bool:
    """Says whether a column names each group only in its first row, as a pivot table does."""
    labels = cells.filter(pc.not_equal(cells, ""))
    if not 1 < len(labels) <= len(cells) * 2 / 3 or not cells[0].as_py():
        return False
    return len(labels.unique()) == len(labels) and not pc.any(pc.match_substring_regex(labels, r"\d")).as_py()


def _names(labels: list[str], above: list[str]) -> list[str]:
    """A label that is missing or repeated takes that of its group, from the row above."""
    names, group = [], ""
    for at, (label, upper) in enumerate(zip(labels, above, strict=True), 1):
        group = upper or group
        name = f"{group} {label}" if label and labels.count(label) > 1 else label or upper
        names.append(identifier(name, f"column_{at}"))
    return names


def _typed(name: str, blocks: list[_Block], decimal_marks: str) -> Table:
    names = blocks[0].names
    cells = [pa.concat_arrays([block.cells[at] for block in blocks]) for at in range(len(names))]
    remarks = [remark for block in blocks for remark in block.remarks]
    warnings = [warning for block in blocks for warning in block.warnings]
    if len(sheets := dict.fromkeys(block.sheet for block in blocks)) > 1:
        names = distinct([*names, "sheet"])
        cells.append(pa.concat_arrays([pa.repeat(block.sheet, len(block.cells[0])) for block in blocks]))
        warnings.append(f"The table joins {counted(len(sheets), 'sheet')}: {shorten(', '.join(sheets), 80)}.")
    columns, values = zip(*(read_column(*pair, decimal_marks) for pair in zip(names, cells, strict=True)), strict=True)
    files = []
    for reading in range(max(map(len, values))):
        file = pa.BufferOutputStream()
        pq.write_table(pa.table([ways[reading % len(ways)] for ways in values], names), file, row_group_size=2**17)
        files.append(file.getvalue().to_pybytes())
    return Table(identifier(name, "table"), list(columns), len(cells[0]), files, remarks, warnings)
