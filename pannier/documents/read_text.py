"""Reads text, code, logs and CSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath

from pannier.core.text import decode
from pannier.documents.passages import Content, Passage, Unreadable, check_length, pack

MAX_LINES = 1_000_000
TABLE_SUFFIXES = {".csv", ".tsv", ".tab"}
DELIMITERS = ",;\t|"
SAMPLE_LINES = 200

# A terminal's colour codes would cost tokens, and stick to the words that a search looks for.
_COLOUR_CODE = re.compile(rb"\x1b\[[0-9;]*[mK]")


def read_text(name: str, data: bytes) -> Content:
    text = decode(_COLOUR_CODE.sub(b"", data))
    if text is None:
        raise Unreadable("is not a kind of file that Pannier reads; attach text, code, CSV, PDF, Word or an image.")
    check_length(len(text))
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise Unreadable(f"has more than {MAX_LINES:,} lines; attach the part that matters.")
    lines = io.StringIO(text, newline=None).readlines()
    table = _find_table(PurePath(name).suffix.lower(), lines[:SAMPLE_LINES])
    blocks = _rows(lines, *table) if table else (Passage(at, at, line) for at, line in enumerate(lines, 1))
    return Content("line", len(lines), pack(blocks))


def _records(lines: list[str], delimiter: str) -> Iterator[tuple[list[str], Passage]]:
    """Yields each row's cells and its text, which a quoted cell may spread over several lines."""
    reader, done = csv.reader(lines, delimiter=delimiter), 0
    while done < len(lines):
        try:
            cells = next(reader)
        except csv.Error:  # a stray quote or a huge cell; the lines still count as text
            cells = []
        yield cells, Passage(done + 1, reader.line_num, "".join(lines[done : reader.line_num]))
        done = reader.line_num


def _find_table(suffix: str, sample: list[str]) -> tuple[str, Passage] | None:
    """Returns the delimiter and the header row, which may stand below a title."""
    if suffix not in TABLE_SUFFIXES | {"", ".txt"}:
        return None
    found = []
    for delimiter in DELIMITERS:
        records = [(cells, row) for cells, row in _records(sample, delimiter) if any(cells) and row.text[:4] != "sep="]
        widths = Counter(len(cells) for cells, _ in records if len(cells) > 1)
        for width, rows in widths.most_common(1):
            # Prose has commas too, so a file that is not named as a table must look like one throughout.
            if suffix in TABLE_SUFFIXES or rows >= max(5, 0.9 * len(records)):
                filled = [(sum(map(bool, cells)), row) for cells, row in records]
                fullest = min(width, max(count for count, _ in filled))
                header = next(row for count, row in filled if count > fullest / 2)
                found.append(((rows, width), delimiter, header))
    return max(found)[1:] if found else None


def _rows(lines: list[str], delimiter: str, header: Passage) -> Iterator[Passage]:
    for _, row in _records(lines, delimiter):
        yield row._replace(header=header.text) if row.first >= header.first else row
