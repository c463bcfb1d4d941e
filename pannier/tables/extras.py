"""Finds the rows below a header that hold no data, and would spoil a count or a sum."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pannier.tables.columns import read_column
from pannier.tables.grid import rows_at
from pannier.tables.values import is_value

_TOTAL = (
    r"(?:grand |sub-? ?)?totals?|sum|(?:gesamt|zwischen)?summe|gesamt(?:ergebnis)?|total g[eé]n[eé]ral|totale|totaal"
    r"|suma|razem|итого|всего|合计|总计|小计|合計|小計|합계|average"
)
_RULE = re.compile(r"[-=:]{3,}")


def extra_rows(grid: list[Any], filled: Any, labels: list[str], body: Any) -> dict[int, str]:
    """Returns what each is, by its index. `filled` counts each row's cells; `body` has the indexes under the header."""
    usual, found = np.median(filled[body]), _totals(grid, filled, body)
    again = body[np.asarray(pc.equal(grid[0], labels[0]))[body] & bool(labels[0])]
    found |= {at: "a repeated header" for at, row in zip(again, rows_at(grid, again), strict=True) if row == labels}
    first, second = rows_at(grid, body[:2])
    units = [(unit, value) for unit, value in zip(first, second, strict=True) if unit]
    if len(units) < usual and all(not re.search(r"\d", unit) and value and is_value(value) for unit, value in units):
        found[body[0]] = "units"
    elif all(_RULE.fullmatch(unit) for unit, _ in units):
        found[body[0]] = "a rule"
    # A footnote, a code fence or the next table's title is one cell, set apart from the data.
    end = max((at for at in body[-30:] if filled[at] > 1 and at not in found), default=body[-1])
    return found | {at: "a note" for at in body[body > end] if at not in found and (usual > 2 or not filled[at - 1])}


def _totals(grid: list[Any], filled: Any, body: Any) -> dict[int, str]:
    """A firm can be called Total, so the word alone is not enough: the row must be sparse, or last, or add up."""
    pattern = rf"(?i)^(?:{_TOTAL})(?:\W|$)|\s(?:sub)?total:?$"
    labelled = body[np.any([np.asarray(pc.match_substring_regex(cells, pattern)) for cells in grid], axis=0)[body]]
    usual, last = np.median(filled[body]), max((at for at in body[-30:] if filled[at] > 1), default=body[-1])
    sure = set()
    for at, row in zip(labelled, rows_at(grid, labelled), strict=True):
        words = [cell for cell in row if not is_value(cell)]
        is_last = at == last and re.fullmatch(rf"({_TOTAL}):?", "".join(words), re.I)
        if len(words) == 1 and re.search(r"\d", "".join(row)) and (filled[at] < usual or is_last):
            sure.add(at)
    suspects = {*labelled, *([last] if filled[last] < usual and len(body) > 3 else [])}  # that one in any language
    if suspects - sure:
        sure |= _adding_up(grid, body, np.array(sorted(suspects)))
    return dict.fromkeys(sorted(sure), "a total")


def _adding_up(grid: list[Any], body: Any, suspects: Any) -> set[int]:
    """Returns the suspects that hold a column's sum, from the top or from the suspect before."""
    places, found = np.searchsorted(body, suspects), set()
    for cells in (cells for cells in grid if any(cell and is_value(cell) for cell in cells.take(suspects).to_pylist())):
        column, (values, *_) = read_column("", cells.take(body), ".,")
        if column.type in ("INTEGER", "DECIMAL"):
            numbers = np.array(values.cast(pa.float64(), safe=False).fill_null(0))
            stated, numbers[places] = numbers[places], 0
            sums = numbers.cumsum()[places]
            is_sum = (abs(stated - sums) < 0.005) | (abs(stated - np.diff(sums, prepend=0)) < 0.005)
            # Among very many suspects, some would add up by chance.
            is_sum[:-1] &= is_sum.mean() >= 0.5
            found |= set(suspects[is_sum & (stated != 0)])
    return found
