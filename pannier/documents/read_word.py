"""Reads the paragraphs, tables and notes of a Word file."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from pannier.documents.passages import Content, Passage, Unreadable, check_length, pack

MAX_UNPACKED_MEGABYTES = 200
MAX_XML_MEGABYTES = 50  # parsed, it takes about ten times as much memory

_SIDE_PARTS = (
    RELATIONSHIP_TYPE.FOOTNOTES,
    RELATIONSHIP_TYPE.ENDNOTES,
    RELATIONSHIP_TYPE.COMMENTS,
    RELATIONSHIP_TYPE.HEADER,
    RELATIONSHIP_TYPE.FOOTER,
)
_PARAGRAPH, _TABLE, _ROW, _CELL = qn("w:p"), qn("w:tbl"), qn("w:tr"), qn("w:tc")
_TEXT = {qn("w:t"), qn("m:t")}
_MARKS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
# Formatting, tracked removals, and the second copy that Word keeps of each text box.
_SKIPPED = {
    *map(qn, ("w:pPr", "w:del", "w:moveFrom")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}


def read_word(data: bytes) -> Content:
    try:
        _check_archive(zipfile.ZipFile(io.BytesIO(data)))
        document = docx.Document(io.BytesIO(data))
        links = document.part.rels.values()
        sides = [parse_xml(link.target_part.blob) for kind in _SIDE_PARTS for link in links if link.reltype == kind]
        blocks = [block for root in (document.element, *sides) for block in _blocks(root)]
    except Unreadable:
        raise
    except Exception as error:  # the archive, its XML and python-docx each have errors of their own
        raise Unreadable("is damaged and cannot be opened as a Word file; save or download it again.") from error
    if not blocks:
        raise Unreadable("has no text; if it holds scans or pictures, attach those as images.")
    check_length(sum(len(text) for text, _ in blocks))
    passages = pack(Passage(at, at, text, header) for at, (text, header) in enumerate(blocks, 1))
    has_pictures = any(link.reltype == RELATIONSHIP_TYPE.IMAGE for link in links)
    return Content("paragraph", len(blocks), passages, remark="Its pictures were not read." if has_pictures else "")


def _check_archive(archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    if not any(member.filename.startswith("word/") for member in members):
        raise Unreadable("is an archive or an office file other than Word's .docx; attach it as PDF, CSV or text.")
    xml = [member for member in members if member.filename.endswith((".xml", ".rels"))]
    for what, counted, limit in (("content", members, MAX_UNPACKED_MEGABYTES), ("markup", xml, MAX_XML_MEGABYTES)):
        if sum(member.file_size for member in counted) > limit * 2**20:
            raise Unreadable(f"unpacks to more than {limit} MB of {what}; attach a part of it.")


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
    cells = [" ".join(_text(cell).split()) + " |" * (min(cell.grid_span, 64) - 1) for cell in _within(row, _CELL)]
    return f"| {' | '.join(cells)} |\n"


def _text(element: Any) -> str:
    return "".join(
        f"{_text(one)}\n" if one.tag == _PARAGRAPH else _MARKS.get(one.tag) or one.text or ""
        for one in _within(element, _PARAGRAPH, *_TEXT, *_MARKS)
    )
