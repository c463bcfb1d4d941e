"""Reads the text, tables, chart figures and speaker's notes of a PowerPoint file."""

import io
from collections.abc import Iterator
from typing import Any

import pptx
from pptx.oxml.ns import qn

from pannier.documents.content import Content, Unreadable, check_length
from pannier.documents.read_marks import lowered, raised, table_row
from pannier.search.passages import Passage, cite, pack


def read_slides(data: bytes) -> Content:
    slides, passages, pictured = pptx.Presentation(io.BytesIO(data)).slides, list[Passage](), []
    for number, slide in enumerate(slides, 1):
        lines = list(_shapes(slide.shapes))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text.strip():
            lines.append((f"Notes: {notes.text}\n", ""))
        passages += pack(Passage(number, number, *line) for line in lines)
        if any(link.reltype.endswith(("image", "diagramData", "Object")) for link in slide.part.rels.values()):
            pictured.append((number, number))
    if not passages:
        raise Unreadable("has no text; if it holds scans or pictures, attach those as images.")
    check_length(sum(len(passage.text) for passage in passages))
    remark = f"Pictures or diagrams on {cite('slide', pictured)} were not read." if pictured else ""
    return Content("slide", len(slides), passages, remark=remark)


def _shapes(shapes: Any) -> Iterator[tuple[str, str]]:
    """Yields each line from the top of the slide down, with the header of its table."""
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        rows = []
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif getattr(shape, "has_table", False):
            rows = [table_row(" ".join(_lines(cell._tc)) for cell in row.cells) for row in shape.table.rows]
        elif getattr(shape, "has_chart", False):
            rows = _chart(shape.chart)
        else:
            yield from ((f"{line}\n", "") for line in _lines(shape.element))
        yield from ((row, rows[0]) for row in rows)


def _chart(chart: Any) -> list[str]:
    title = " ".join(line for title in chart.element.xpath("c:chart/c:title") for line in _lines(title))
    rows = []
    for plot in chart.plots:
        rows.append(table_row([f"Chart {title}", *plot.categories]))
        for series in plot.series:
            rows.append(table_row([series.name, *("" if one is None else f"{one:.15g}" for one in series.values)]))
    return rows


def _lines(element: Any) -> Iterator[str]:
    for paragraph in element.iter(qn("a:p")):
        if line := "".join(map(_run, paragraph)).strip():
            yield line


def _run(run: Any) -> str:
    text = "\n" if run.tag == qn("a:br") else run.findtext(qn("a:t")) or ""
    height = next((float(one.get("baseline", "0").rstrip("%")) for one in run.findall(qn("a:rPr"))), 0)
    return raised(text) if height > 0 else lowered(text) if height < 0 else text
