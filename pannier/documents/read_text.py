"""Reads text, code and logs, and gives the rows of a table as text that can be searched."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from pannier.core.text import counted, shorten
from pannier.documents.content import MAX_CHARACTERS, Content, Unreadable, check_length
from pannier.search.passages import Passage, pack
from pannier.tables.sheets import Sheet, layout_of, rows_of

MAX_LINES = 1_000_000
SEARCHED_ROWS = 10_000  # the rest of a larger table is left to queries, as indexing it would take minutes
FEW_LETTERS = 40  # beyond ASCII; so few cannot tell one code page from another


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
    share = MAX_CHARACTERS // len(sheets)
    searched = [Sheet(name, "".join(islice(io.StringIO(text[:share]), SEARCHED_ROWS))) for name, text in sheets]
    remark = "" if searched == list(sheets) else "Only its first rows can be searched as text; a query sees them all."
    extent = sum(sheet.text.count("\n", 0, -1) + 1 for sheet in sheets)
    return Content("row", extent, [passage for sheet in searched for passage in pack(_rows(sheet))], remark=remark)


def with_doubt(content: Content, data: bytes) -> Content:
    """Shows the user a word of a text whose code page was guessed from only a few letters."""
    if b"\0" in data or not 0 < len(data.translate(None, bytes(range(128)))) <= FEW_LETTERS:  # NULs: UTF-16, a workbook
        return content
    words = (word for one in content.passages if not one.text.isascii() for word in re.split(r"[\s,;|]", one.text))
    guessed = [
        shorten(word, 30) for word in words if not word.replace("\ufffd", "").isascii() and word.encode() not in data
    ]
    doubt = f"Its encoding is a guess: if “{' '.join(guessed[:3])}” looks wrong, save it as UTF-8."
    return replace(content, remark=f"{content.remark} {doubt}".lstrip()) if guessed else content


def _rows(sheet: Sheet) -> Iterator[Passage]:
    lines, (separator, header_at), done = io.StringIO(sheet.text).readlines(), layout_of(sheet), 0
    header = title = f"Sheet {sheet.name}\n" if sheet.name else ""
    yield Passage(1, 1, title, header)
    for at, (_, end) in enumerate(rows_of(sheet.text, separator)):
        row = "".join(lines[done:end])
        header = title + row if at == header_at else header
        yield Passage(done + 1, end, row, header)
        done = end
