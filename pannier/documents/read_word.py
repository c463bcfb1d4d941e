"""Reads the paragraphs, tables and notes of a Word file."""

import io
from collections.abc import Callable, Iterator
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from pannier.documents.content import Content, Unreadable, check_length
from pannier.documents.read_marks import lowered, raised, table_row
from pannier.search.passages import Passage, pack

_SIDE_PARTS = (
    RELATIONSHIP_TYPE.FOOTNOTES,
    RELATIONSHIP_TYPE.ENDNOTES,
    RELATIONSHIP_TYPE.COMMENTS,
    RELATIONSHIP_TYPE.HEADER,
    RELATIONSHIP_TYPE.FOOTER,
)
_PARAGRAPH, _TABLE, _ROW, _CELL, _RUN, _VALUE = map(qn, ("w:p", "w:tbl", "w:tr", "w:tc", "w:r", "w:val"))
_TEXT = {qn("w:t"), qn("m:t")}
_MARKS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
# Formatting, tracked removals, and the second copy that Word keeps of each text box.
_SKIPPED = {
    *map(qn, ("w:pPr", "w:del", "w:moveFrom")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
_UNREAD = {"image": "pictures", "chart": "charts", "diagramData": "diagrams", "oleObject": "embedded files"}
_UNREAD |= {"package": "embedded files", "aFChunk": "embedded files"}


def read_word(data: bytes) -> Content:
    document = docx.Document(io.BytesIO(data))
    links = document.part.rels.values()
    sides = [parse_xml(link.target_part.blob) for kind in _SIDE_PARTS for link in links if link.reltype == kind]
    styles = {style.get(qn("w:styleId")): style.find(qn("w:rPr")) for style in document.styles.element}
    hidden = [run for root in (document.element, *sides) for run in root.iter(_RUN) if _apply_format(run, styles)]
    for run in hidden:
        run.getparent().remove(run)
    blocks = [block for root in (document.element, *sides) for block in _blocks(root)]
    if not blocks:
        raise Unreadable("has no text; if it holds scans or pictures, attach those as images.")
    check_length(sum(len(text) for text, _ in blocks))
    passages = pack(Passage(at, at, text, header) for at, (text, header) in enumerate(blocks, 1))
    unread = {_UNREAD.get(link.reltype.rpartition("/")[2], "") for link in links}
    unread |= {"hidden text" if hidden else "", "automatic numbering" if _is_numbered(document) else ""}
    remark = f"Not read: its {', '.join(sorted(filter(None, unread)))}." if any(unread) else ""
    return Content("paragraph", len(blocks), passages, remark=remark)


def _apply_format(run: Any, styles: dict[str, Any]) -> bool:
    """Writes into a run's text the formatting that changes its meaning. Says whether the run is hidden text."""
    names = run.getparent().find(f"{qn('w:pPr')}/{qn('w:pStyle')}"), run.find(f"{qn('w:rPr')}/{qn('w:rStyle')}")
    sources = [*(styles.get(name.get(_VALUE)) for name in names if name is not None), run.find(qn("w:rPr"))]
    given = {one.tag: one.get(_VALUE, "on") for source in sources if source is not None for one in source}
    on = {tag: value for tag, value in given.items() if value not in ("0", "false", "off")}
    shift = {"superscript": raised, "subscript": lowered}.get(on.get(qn("w:vertAlign"), ""), str)
    texts = [text for text in run.findall(qn("w:t")) if text.text]
    for text in texts:
        text.text = f"~~{text.text}~~" if qn("w:strike") in on or qn("w:dstrike") in on else shift(text.text)
    return bool(texts) and qn("w:vanish") in on


def _is_numbered(document: Any) -> bool:
    """Says whether Word puts a number, and not a bullet, before any paragraph."""
    used = set(document.element.xpath("//w:pStyle/@w:val"))
    styles = [style for style in document.styles.element if style.get(qn("w:styleId")) in used]
    lists = {one.get(_VALUE) for root in (document.element, *styles) for one in root.iter(qn("w:numId"))} - {"0"}
    for link in document.part.rels.values():
        if link.reltype == RELATIONSHIP_TYPE.NUMBERING:
            root = link.target_part.element
            shapes = {one.abstractNumId.val for one in root.num_lst if str(one.numId) in lists}
            formats = "w:abstractNum[@w:abstractNumId={}]/w:lvl[1]/w:numFmt/@w:val"
            return any(root.xpath(formats.format(shape)) != ["bullet"] for shape in shapes)
    return False


def _within(element: Any, *tags: str) -> Iterator[Any]:
    """Yields the outermost elements with these tags. python-docx's own lists miss form fields and tracked changes."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in _SKIPPED:
            yield from _within(child, *tags)


def _blocks(root: Any) -> Iterator[tuple[str, str]]:
    """Yields the text of each paragraph and table row, with the header of its table."""
    for element in _within(root, _PARAGRAPH, _TABLE):
        if element.tag == _TABLE:
            rows = [_row(row) for row in _within(element, _ROW)]
            yield from ((row, rows[0]) for row in rows if row.strip("| \n"))
        elif text := _text(element).strip():
            yield f"{text}\n", ""


def _row(row: Any) -> str:
    # A merged cell keeps its width, so that the values after it stay under their headings.
    spans = ([_text(cell)] + [""] * (min(cell.grid_span, 64) - 1) for cell in _within(row, _CELL))
    return table_row([""] * min(row.grid_before, 64) + [cell for span in spans for cell in span])


def _text(element: Any) -> str:
    return "".join(map(_piece, _within(element, _PARAGRAPH, *_TEXT, *_MARKS, *_FORMULAS)))


def _piece(element: Any) -> str:
    if element.tag in _FORMULAS:
        return _FORMULAS[element.tag](element)
    return f"{_text(element)}\n" if element.tag == _PARAGRAPH else _MARKS.get(element.tag) or element.text or ""


def _term(formula: Any, tag: str) -> str:
    text = "".join(map(_text, formula.findall(qn(tag))))
    return text if text.isdigit() or len(text) < 2 else f"({text})"


def _sign(formula: Any, tag: str, usual: str) -> str:
    return next((str(one.get(qn("m:val"))) for one in formula.findall(f"*/{qn(tag)}")), usual)


def _bracketed(formula: Any) -> str:
    inside = _sign(formula, "m:sepChr", "|").join(map(_text, formula.findall(qn("m:e"))))
    return _sign(formula, "m:begChr", "(") + inside + _sign(formula, "m:endChr", ")")


_FORMULAS: dict[str, Callable[[Any], str]] = {
    qn("m:f"): lambda one: f"({_term(one, 'm:num')}/{_term(one, 'm:den')})",
    qn("m:sup"): lambda one: raised(_text(one)),
    qn("m:sub"): lambda one: lowered(_text(one)),
    qn("m:rad"): lambda one: f"{raised(_term(one, 'm:deg'))}√{_term(one, 'm:e')}",
    qn("m:nary"): lambda one: _sign(one, "m:chr", "∫") + _text(one),
    qn("m:d"): _bracketed,
    qn("m:mr"): lambda one: f"[{', '.join(map(_text, one))}]",
}
