"""Finds the sheets in a file, and each one's separator and header. Every sheet is CSV text from here on."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

from pannier.core.text import plain_text
from pannier.tables.process import run_job
from pannier.tables.values import is_value, read_number

TEXT_SUFFIXES = {".csv", ".tsv", ".tab"}
WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
WORKBOOK_SECONDS = 120
SAMPLE_CHARACTERS = 200_000
SAMPLE_ROWS = 200
MOST_TITLE_ROWS = 30

_WORKBOOK_PART = re.compile(rb"xl/workbook\.(xml|bin)|mimetypeapplication/vnd.oasis.opendocument.spreadsheet")


class Sheet(NamedTuple):
    name: str  # empty for a CSV file
    text: str


class Layout(NamedTuple):
    separator: str
    header: int | None  # its index among the rows; None if the first row is data


def find_sheets(name: str, data: bytes) -> list[Sheet]:
    """Returns nothing for a file that is no table. Raises JobFailed for a workbook that cannot be read."""
    suffix = PurePath(name).suffix.lower()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        if suffix not in WORKBOOK_SUFFIXES and (suffix in (".docx", ".pptx") or not _WORKBOOK_PART.search(data)):
            return []
        sheets = run_job("workbook", {"file": "book"}, {"book": data}, WORKBOOK_SECONDS)
        return [Sheet(title, text.replace("\r", "")) for title, text in sheets if text.strip(',"\n')]
    if suffix not in {*TEXT_SUFFIXES, "", ".txt"} or data.startswith(b"%PDF-"):
        return []
    sheet = Sheet("", plain_text(data) or "")
    return [sheet] if sheet.text.strip() and (suffix in TEXT_SUFFIXES or _is_table_throughout(sheet)) else []


def rows_of(text: str, separator: str) -> Iterator[tuple[list[str], int]]:
    """Yields each row's cells, and how many lines have been read; a quoted cell may hold line breaks."""
    lines, done = tuple(io.StringIO(text)), 0
    while done < len(lines):
        start, rest = done, map(lines.__getitem__, range(done, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                done = start + reader.line_num
                yield cells, done
        except csv.Error:  # a stray quote must not swallow the rows below it
            line, done = lines[done].rstrip("\n"), done + 1
            is_huge = len(line) > csv.field_size_limit()
            yield line.split(separator) if is_huge else next(csv.reader([line], delimiter=separator)), done


def sample(text: str, separator: str) -> list[list[str]]:
    rows = islice(rows_of(text[:SAMPLE_CHARACTERS], separator), SAMPLE_ROWS)
    return [[cell.strip() for cell in cells] for cells, _ in rows]


def layout_of(sheet: Sheet) -> Layout:
    separator = "," if sheet.name else max("\t;|,", key=lambda mark: _regularity(sample(sheet.text, mark)))
    return Layout(separator, _header(sample(sheet.text, separator)))


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """Scores a separator by the rows that it cuts equally. In a tie the comma loses, as it may be a decimal mark."""
    if not any(len(row) > 1 for row in rows[:1] + rows[2:]) or (len(rows[0]) == 1 and _is_one_column(rows)):
        return 0, 0
    width, count = Counter(len(row) for row in rows if len(row) > 1).most_common(1)[0]
    return count, any(len(row) == width and is_labels(row) for row in rows[:MOST_TITLE_ROWS])


def _is_one_column(rows: list[list[str]]) -> bool:
    """Says whether the separator only cuts up a list's values, such as 12,5."""
    cut = [row for row in rows if len(row) > 1]
    return len(cut) < len(rows) / 4 or all(is_value(",".join(row)) for row in cut)


def is_labels(row: Sequence[str]) -> bool:
    """A year can head a column too."""
    years = [cell for cell in row if re.fullmatch(r"(19|20)\d\d", cell)]
    return all(not is_value(cell) or (cell in years and len(set(years)) > 1) for cell in row if cell)


def _header(rows: list[list[str]]) -> int | None:
    """Returns the row of labels that covers the most columns, above the first run of data."""
    uses = Counter(at for row in rows for at, cell in enumerate(row) if cell)
    columns = {at for at, count in uses.items() if count >= max(uses.values()) / 2}
    cover = [sum(bool(cell) and at in columns for at, cell in enumerate(row)) for row in rows]
    is_data = [count > len(columns) * 2 / 3 and not is_labels(row) for row, count in zip(rows, cover, strict=True)]
    top = range(min(len(rows), MOST_TITLE_ROWS))
    end = next((at for at in top if all(is_data[at : at + 3])), len(top))
    labelled = [at for at in top[:end] if any(rows[at]) and cover[at] >= len(columns) / 2 and is_labels(rows[at])]
    if not labelled:
        # Dates may head columns of numbers.
        pairs = zip(*rows[end : end + 2], strict=False) if end + 1 < len(rows) else ()
        return end if any(upper and not _is_number(upper) and _is_number(lower) for upper, lower in pairs) else None
    if sum(is_data[end:]) > 0.8 * sum(map(bool, cover[end:])):
        # A title can be as wide as the header. But a label that comes again in its column is data.
        seen = Counter(cell for row in set(map(tuple, rows)) for cell in enumerate(row) if cell[1])
        fresh = [at for at in labelled if all(seen[cell] < 2 for cell in enumerate(rows[at]))] or labelled[:1]
        return rows.index(rows[max(fresh, key=lambda at: (cover[at], at))])
    # Among words, only a gap can set a wide title apart. The corner of a header may be empty.
    full = [at for at in labelled if cover[at] + (not rows[at][0]) >= max(cover[one] for one in labelled)]
    return next((at for at in full[:2] if any(cover[at + 1 : at + 2])), full[0])


def _is_number(cell: str) -> bool:
    return bool(read_number(cell, ".") or read_number(cell, ","))


def _is_table_throughout(sheet: Sheet) -> bool:
    """Prose and logs have commas too, so a file that is not named as a table must be regular, under short labels."""
    separator, header = layout_of(sheet)
    rows = [row for row in sample(sheet.text, separator)[header:] if any(row)]
    if header is None or len(rows) < 5 or len(rows[0]) < 2 or any(len(cell.split()) > 4 for cell in rows[0]):
        return False
    is_regular = sum(len(row) == len(rows[0]) for row in rows) >= 0.9 * len(rows)
    return is_regular and not re.search(r"\d\d:\d\d", " ".join(rows[0]))
