"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

MAX_CELL_CHARACTERS = 32_000  # a spreadsheet breaks the row of a longer cell


def to_csv(header: Iterable[Any], rows: Iterable[Iterable[Any]]) -> bytes:
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    return out.getvalue().encode("utf-8-sig", "replace")  # without the mark, Excel assumes another encoding


def _cell(value: Any) -> Any:
    """Keeps text from being run as a formula, also by a spreadsheet that splits at semicolons or tabs."""
    if not isinstance(value, str):
        return value
    if len(value) > MAX_CELL_CHARACTERS:
        value = value[:MAX_CELL_CHARACTERS] + " [cut here to fit a cell]"
    return re.sub(r'(^|[;\t\r\n])(?=[ "]*[=+\-@])', r"\1'", value)
