"""Gives a column of text its type. Each distinct cell is read once."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pannier.core.text import counted, shorten
from pannier.tables.values import MISSING, plain, read_date, read_number

TYPED_SHARE = 0.8  # of the filled cells, for a column to count as numbers or dates
SAMPLE = 500
MOST_CATEGORIES = 2000
MOST_LISTED = 12
PROSE_CHARACTERS = 80

_CODE = re.compile(r"0\d+|\d{16,}|\+\d[\d ]{7,}|[A-Z]{1,2}-?\d+|\d+[A-Z]")  # digits that no one adds up
_SCALES = {"%", "k", "K", "M", "B", "bn", "Mio", "Mio.", "万"}
_DATE_NAME = re.compile(r"(^|_)(date|fecha|data)($|_)|datum|_on$|_at$")
_SERIAL = re.compile(r"([2-5]\d{4}(\.\d+)?|(19|20)\d{6})?")  # days since the day below, or as in 20260131
_SPREADSHEET_DAY_ZERO = datetime(1899, 12, 30)


@dataclass
class Column:
    name: str
    type: str = "TEXT"
    hint: str = ""  # its values, for the model
    categories: list[str] | None = None  # every value of a text column, if they are few
    is_prose: bool = False
    remarks: list[str] = field(default_factory=list)  # what a result that uses it must mention
    readings: tuple[str, ...] = ()  # if its cells can be read two ways, each way in words


def read_column(name: str, cells: Any, decimal_marks: str) -> tuple[Column, list[Any]]:
    """Returns a column and its values, twice if they are ambiguous. `decimal_marks` are those that the file allows."""
    encoded = cells.dictionary_encode()
    texts = [text if text.isascii() else plain(text) for text in encoded.dictionary.to_pylist()]
    counts = pc.value_counts(encoded.indices).field("counts").to_pylist()
    column = Column(name)
    values = _dates(column, texts, counts) or _numbers(column, texts, counts, decimal_marks)
    return column, [one.take(encoded.indices) for one in values or [_text(column, texts, counts)]]


def _best_readings(
    texts: list[str], counts: list[int], read: Callable[[str, str], Any], ways: Sequence[str]
) -> dict[str, list[Any]]:
    """Returns the cells as read in each of the ways that read the most, or nothing if none reads enough."""

    def share(values: Sequence[Any]) -> float:
        cells = list(zip(values, texts, counts, strict=False))
        good = sum(count for value, _, count in cells if value)
        return good and good / (good + sum(n for value, text, n in cells if not value and not MISSING.fullmatch(text)))

    tried = {way: share([read(text, way) for text in texts[:SAMPLE]]) for way in ways}
    likely = [way for way in ways if tried[way] == max(tried.values()) >= TYPED_SHARE / 2]
    readings = {way: [read(text, way) for text in texts] for way in likely}
    shares = {way: share(values) for way, values in readings.items()}
    return {way: readings[way] for way in likely if shares[way] == max(shares.values()) >= TYPED_SHARE}


def _settle(column: Column, texts: list[str], counts: list[int], readings: list[list[Any]], kind: str) -> None:
    """Drops a second reading that changes nothing, and notes what stays in doubt or unread."""
    if len(readings) > 1 and readings[0] != readings[1]:
        text, *values = next(cell for cell in zip(texts, *readings, strict=True) if cell[1] != cell[2])
        meanings = [f"{value.day} {value:%B %Y}" if isinstance(value, datetime) else value for value in values]
        column.readings = tuple(f"{text} in {column.name} means {meaning}" for meaning in meanings)
    else:
        del readings[1:]
    cells = zip(texts, counts, readings[0], strict=True)
    if unread := [(text, count) for text, count, value in cells if not value and not MISSING.fullmatch(text)]:
        number, example = counted(sum(count for _, count in unread), "cell"), shorten(unread[0][0], 40)
        column.remarks.append(f"Left out of {column.name} as not {kind}: {number}, such as '{example}'.")


def _dates(column: Column, texts: list[str], counts: list[int]) -> list[Any]:
    is_serial = _DATE_NAME.search(column.name) and all(map(_SERIAL.fullmatch, texts))
    ways = ["day"] if is_serial or all(text[4:5] == "-" for text in texts[:SAMPLE] if text) else ["day", "month"]
    readings = list(_best_readings(texts, counts, _serial_date if is_serial else read_date, ways).values())
    if not readings:
        return []
    _settle(column, texts, counts, readings, "a date")
    has_time = any(value and value.time() != time() for value in readings[0])
    column.type, kind = ("TIMESTAMP", pa.timestamp("us")) if has_time else ("DATE", pa.date32())
    arrays = [pa.array(values, pa.timestamp("us")).cast(kind) for values in readings]
    column.hint = "{min} to {max}".format(**pc.min_max(arrays[0]).as_py())
    return arrays


def _serial_date(text: str, _: str) -> datetime | None:
    if len(text) == 8 and text.isdigit():
        return read_date(f"{text[:4]}-{text[4:6]}-{text[6:]}", "day")
    return _SPREADSHEET_DAY_ZERO + timedelta(seconds=round(float(text) * 86400)) if text else None


def _numbers(column: Column, texts: list[str], counts: list[int], decimal_marks: str) -> list[Any]:
    found = _best_readings(texts, counts, read_number, ".") if decimal_marks == "." else {}
    if not found or sum(not value for value in found["."]) > 1:
        found = _best_readings(texts, counts, read_number, ".,")
    if not found or any(map(_CODE.fullmatch, texts)):
        return []
    chosen = [found[mark] for mark in decimal_marks if mark in found] or list(found.values())
    spellings = {value[1] for value in chosen[0] if value and value[0] != "0"}
    # A bare number shares the others' unit, unless that scales them.
    units = sorted({unit or "none" for unit in spellings} if spellings & _SCALES else spellings - {""})
    if len({unit.casefold() for unit in units}) > 1:
        column.remarks.append(f"{column.name} mixes units ({', '.join(units[:5])}), so it is text and has no total.")
        return []
    readings = [[value and value[0] for value in values] for values in chosen]
    _settle(column, texts, counts, readings, "a number")
    arrays = [_exact(pa.array(values, pa.string())) for values in readings]
    column.type = "INTEGER" if pa.types.is_integer(arrays[0].type) else "DECIMAL"
    is_few = len(texts) <= min(MOST_LISTED, sum(counts) / 4)  # such as years, or ratings
    column.hint = f"in {units[0]}" if units else ", ".join(sorted(filter(None, readings[0]))) if is_few else ""
    return arrays


def _exact(numbers: Any) -> Any:
    """Decimals add up without the rounding errors of floats, where they have room."""
    kinds = [pa.int64(), *(pa.decimal128(18, places) for places in (2, 4))]
    for kind in kinds:
        try:
            numbers[:SAMPLE].cast(kind)  # a cast that fails is slow to say so
            return numbers.cast(kind)
        except pa.ArrowInvalid:
            continue
    return numbers.cast(pa.float64())


def _text(column: Column, texts: list[str], counts: list[int]) -> Any:
    filled = [text for text in texts[:SAMPLE] if text]
    column.is_prose = sum(map(len, filled)) > PROSE_CHARACTERS * len(filled)
    if len(texts) <= MOST_CATEGORIES:
        usual: dict[str, str] = {}  # "Paid." and "PAID" become the commonest spelling
        for _, text in sorted(zip(counts, texts, strict=True), key=lambda pair: -pair[0]):
            usual.setdefault(_spelling(text), text)
        texts = [usual[_spelling(text)] for text in texts]
        column.categories = filled = [text for text in usual.values() if text]
    is_all = len(filled) <= MOST_LISTED
    shown = ", ".join(f"'{shorten(text, 40)}'" for text in (sorted(filled) if is_all else filled[:2]))
    column.hint = (shown if is_all else f"such as {shown}") or "empty"
    column.remarks += (
        [] if filled else [f"{column.name} is empty; if it holds formulas, save the file in a spreadsheet."]
    )
    return pa.array([text or None for text in texts], pa.string())


def _spelling(text: str) -> str:
    return " ".join(text.casefold().split()).removesuffix(".") or text
