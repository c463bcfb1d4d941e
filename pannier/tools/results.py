"""Turns what a function returns into text for the model and outputs for the user.

Libraries are known by what their objects offer, so that none of them is imported here.
"""

import csv
import importlib
import io
import json
from pathlib import Path
from typing import Any

import pydantic_core

from pannier.core import outputs
from pannier.core.outputs import MAX_OUTPUT_BYTES, Output, Result, Table
from pannier.core.text import storable
from pannier.tools.declare import ToolError

MAX_TOLD_ROWS = 50
_PICTURE_STARTS = {b"\x89PNG": "picture.png", b"\xff\xd8\xff": "picture.jpg"}


def as_result(value: Any, *, writes: bool) -> Result:
    if value is None:
        return Result("Done." if writes else "Nothing was found.")
    if isinstance(value, str):
        return Result(value if type(value) is str else str(_plain(value)))
    if shown := _shown(value):
        return shown
    if isinstance(value, bytes):  # most often a command's output
        return Result(value.decode(errors="backslashreplace"))
    if isinstance(value, tuple) and any(found := [_shown(part) for part in value]):
        parts = [one or as_result(part, writes=writes) for one, part in zip(found, value, strict=True)]
        return Result("\n".join(part.text for part in parts), [output for part in parts for output in part.outputs])
    made: list[Output] = []
    plain = _plain(value, made)
    if isinstance(plain, list) and plain and not made and all(isinstance(item, dict) and item for item in plain):
        made.append(_records(plain).as_output(""))
    return Result(
        plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False, separators=(",", ":")), made
    )


def _plain(value: Any, made: list[Output] | None = None) -> Any:
    """Returns JSON values. A table or a figure among them is added to `made`, and its description takes its place."""

    def convert(item: Any) -> Any:
        if made is not None and (shown := _shown(item)):
            made.extend(shown.outputs)
            return shown.text
        if hasattr(item, "keys"):
            return dict(item)
        return item.tolist() if hasattr(item, "tolist") else str(item)  # a printed array leaves out values

    return pydantic_core.to_jsonable_python(value, fallback=convert, bytes_mode="base64")


def _shown(value: Any) -> Result | None:
    libraries = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    if libraries & {"pandas", "polars"} and (hasattr(value, "to_frame") or hasattr(value, "columns")):
        return _told(_frame(value), "")
    if "altair" in libraries and hasattr(value, "save"):
        return _altair(value)
    if "plotly" in libraries and hasattr(value, "to_html"):
        return _plotly(value)
    if libraries & {"matplotlib", "seaborn"} and getattr(value, "figure", None):
        return _matplotlib(value.figure)
    if "PIL" in libraries and hasattr(value, "save"):
        picture = io.BytesIO()
        (value if value.mode in ("1", "L", "RGB") else value.convert("RGBA")).save(picture, "PNG")
        return _file("picture.png", picture.getvalue(), f" It is {value.width} × {value.height} pixels.")
    return _contents(value)


def _contents(value: Any) -> Result | None:
    if isinstance(value, Path) and value.is_file():
        with value.open("rb") as opened:
            return _file(value.name, opened.read(MAX_OUTPUT_BYTES + 1))
    if isinstance(value, io.IOBase):
        stream: Any = value
        data = stream.getvalue() if hasattr(stream, "getvalue") else stream.read(MAX_OUTPUT_BYTES + 1)
        data = storable(data).encode() if isinstance(data, str) else data
        return _file(str(getattr(value, "name", "")) or _picture_name(data) or "file", data)
    return _file(name, value) if isinstance(value, bytes) and (name := _picture_name(value)) else None


def _picture_name(data: bytes) -> str:
    return next((name for start, name in _PICTURE_STARTS.items() if data.startswith(start)), "")


def _file(name: str, data: bytes, more: str = "") -> Result:
    if len(data) > MAX_OUTPUT_BYTES:
        raise ToolError(f"The tool ran, but its file is over {MAX_OUTPUT_BYTES // 10**6} MB and was dropped.")
    output = outputs.file(name, data)
    # A picture that had to be scaled down or converted can still be had as it was.
    original = [] if output.data == data else [Output.of("file", output.name, "application/octet-stream", data)]
    return Result(outputs.describe(output) + more, [output, *original])


def _told(table: Table, name: str) -> Result:
    """The model reads a short table whole, and of a long one only the start, which it is told."""
    output, text = table.as_output(name), io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([table.columns, *table.rows[:MAX_TOLD_ROWS]])
    part = f"Only the first {MAX_TOLD_ROWS} follow" if len(table.rows) > MAX_TOLD_ROWS else "They are"
    return Result(outputs.describe(output) + f" {part}:\n{text.getvalue().strip()}" * bool(table.rows), [output])


def _records(records: list[dict[str, Any]], **drawing: Any) -> Table:
    columns = list(dict.fromkeys(name for record in records for name in record))
    return Table(columns=columns, rows=[[record.get(name) for name in columns] for record in records], **drawing)


def _frame(frame: Any) -> Table:
    frame = frame.data if type(frame).__name__ == "Styler" else frame
    frame = frame.to_frame() if type(frame).__name__ != "DataFrame" and hasattr(type(frame), "to_frame") else frame
    if not hasattr(frame, "iloc"):
        return Table(columns=frame.columns, rows=_plain(frame.rows()))
    if any(frame.index.names) or frame.index.dtype.kind != "i":  # more than the rows' numbers
        frame = frame.reset_index(allow_duplicates=True)
    columns = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in frame.columns]
    return Table(columns=columns, rows=_plain(frame.astype(object).where(frame.notna(), None).to_numpy().tolist()))


def _altair(chart: Any) -> Result:
    import altair

    with altair.data_transformers.enable("default", max_rows=None), altair.theme.enable("none"):
        spec = _plain(chart.to_dict())
    datasets, own = spec.get("datasets", {}), spec.get("data", {})
    records = own.get("values") or datasets.get(own.get("name")) or [row for rows in datasets.values() for row in rows]
    is_rows = isinstance(records, list) and all(isinstance(record, dict) for record in records)
    title = spec.get("title", "")
    title = title.get("text", "") if isinstance(title, dict) else title
    return _told(_records(records if is_rows else [], vega_lite=spec), str(title))


def _plotly(figure: Any) -> Result:
    drawing, records = json.loads(figure.to_json()), []
    drawing["layout"].pop("template", None)  # the page's own look takes its place
    for trace in figure.data:
        arrays = {name: trace[name] for name in ("labels", "values", "x", "y") if name in trace}
        arrays = {name: _plain(array) for name, array in arrays.items() if array is not None}
        series = {"series": trace.name} if len(figure.data) > 1 else {}
        records += [series | dict(zip(arrays, row, strict=True)) for row in zip(*arrays.values(), strict=False)]
    return _told(_records(records, plotly=drawing), figure.layout.title.text or "")


def _matplotlib(figure: Any) -> Result:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=144, bbox_inches="tight")
    labels = [figure.get_suptitle()]
    for axes in figure.axes:
        labels += [axes.get_title(), axes.get_xlabel(), axes.get_ylabel()]
    if figure.canvas.manager:  # or pyplot would draw the next call's chart on top of this one
        importlib.import_module("matplotlib.pyplot").close(figure)
    said = "; ".join(filter(None, labels))
    return _file("chart.png", picture.getvalue(), f" It is a chart, labelled: {said}." if said else " It is a chart.")
