"""Cuts CSV text into columns of trimmed cells, with a place in each for every row."""

import io
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pannier.tables.sheets import rows_of, sample

EDGE_CHARACTERS = 20_000  # at each end of a file, where its titles and notes are
BATCH_ROWS = 2000
SPARE_COLUMNS = 20


def read_grid(text: str, separator: str) -> list[Any]:
    start, end = text.find("\n", EDGE_CHARACTERS) + 1, text.rfind("\n", 0, -EDGE_CHARACTERS) + 1
    head, tail = text[:start], text[end:]
    is_cut_cleanly = 0 < start < end and not head.count('"') % 2 and not tail.count('"') % 2
    width = max(map(len, sample(text, separator))) + SPARE_COLUMNS
    if is_cut_cleanly and (middle := _regular(text[start:end], separator, width)):
        batches = [*_irregular(head, separator, width), middle, *_irregular(tail, separator, width)]
    else:
        batches = [*_irregular(text, separator, width)]
    columns = (
        [batch[at] if at < len(batch) else pa.repeat("", len(batch[0])) for batch in batches]
        for at in range(max(map(len, batches)))
    )
    return [pc.utf8_trim_whitespace(pa.concat_arrays(parts)) for parts in columns]


def rows_at(grid: list[Any], numbers: Any) -> list[list[str]]:
    numbers = pa.array(numbers, pa.int64())
    return [list(row) for row in zip(*(cells.take(numbers).to_pylist() for cells in grid), strict=True)]


def _irregular(text: str, separator: str, width: int) -> Iterator[list[Any]]:
    """One freak row must not widen all the others, so its cells past `width` stay together."""
    rows = (
        [*cells[:width], separator.join(cells[width:])] if len(cells) > width else cells or [""]
        for cells, _ in rows_of(text, separator)
    )
    while batch := list(islice(rows, BATCH_ROWS)):
        yield [pa.array(cells, pa.string()) for cells in zip_longest(*batch, fillvalue="")]


def _regular(text: str, separator: str, width: int) -> list[Any]:
    """Arrow is ten times as fast as Python, but sure only of rows that are one line each, and equally wide."""
    names = [str(at) for at, _ in enumerate(next(rows_of(text[: text.index("\n") + 1], separator))[0])]
    if f'{separator} "' in text or len(names) > width:
        return []
    try:
        table = pyarrow.csv.read_csv(
            io.BytesIO(text.encode()),
            pyarrow.csv.ReadOptions(column_names=names or ["0"]),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names or ["0"], pa.string())),
        )
    except pa.ArrowInvalid:
        return []
    return [column.combine_chunks() for column in table.columns] if len(table) == text.count("\n") else []
