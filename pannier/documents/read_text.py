"""Reads text, code and logs, and gives the rows of a table as text that can be searched."""

import io
from collections.abc import Iterator, Sequence

from pannier.core.text import counted
from pannier.documents.content import Content, Unreadable, check_length
from pannier.search.passages import Passage, pack
from pannier.tables.sheets import Sheet, layout_of, rows_of

MAX_LINES = 1_000_000
TABLE_CHARACTERS = 2_000_000  # the rest of a larger table is left to queries, as indexing it would take minutes


def as_lines(text: str) -> Content:
    check_length(len(text))
    if text.count("\n") > MAX_LINES:
        raise Unreadable(f"has more than {MAX_LINES:,} lines; attach the part that matters.")
    if not text.strip():
        raise Unreadable("is empty; check that it was saved, and attach it again.")
    lines, broken = io.StringIO(text).readlines(), text.count("\ufffd")
    remark = f"{counted(broken, 'character')} could not be read." if broken else ""
    return Content("line", len(lines), pack(Passage(at, at, line) for at, line in enumerate(lines, 1)), remark=remark)


def as_rows(sheets: Sequence[Sheet]) -> Content:
    share = TABLE_CHARACTERS // len(sheets)
    passages = [passage for sheet in sheets for passage in pack(_rows(sheet, share))]
    is_cut = any(len(sheet.text) > share for sheet in sheets)
    remark = "Only its first rows can be searched as text; a query sees them all." if is_cut else ""
    extent = sum(sheet.text.removesuffix("\n").count("\n") + 1 for sheet in sheets)
    return Content("row", extent, passages, remark=remark)


def _rows(sheet: Sheet, characters: int) -> Iterator[Passage]:
    text = sheet.text if len(sheet.text) <= characters else sheet.text[: sheet.text.rfind("\n", 0, characters) + 1]
    lines, (separator, header_at), done = io.StringIO(text).readlines(), layout_of(sheet), 0
    header = title = f"Sheet {sheet.name}\n" if sheet.name else ""
    yield Passage(1, 1, title, header)
    for at, (_, end) in enumerate(rows_of(text, separator)):
        row = "".join(lines[done:end])
        header = title + row if at == header_at else header
        yield Passage(done + 1, end, row, header)
        done = end
