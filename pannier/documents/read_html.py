"""Reads a web page as a browser shows it."""

import re
import warnings
from dataclasses import replace
from typing import Any

from bs4 import BeautifulSoup, UnusualUsageWarning
from markdownify import MarkdownConverter

from pannier.documents.content import Content
from pannier.documents.read_marks import lowered, raised
from pannier.documents.read_text import as_lines

_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_OPTIONS: dict[str, Any] = {
    "heading_style": "atx",
    "escape_asterisks": False,
    "escape_underscores": False,
    "table_infer_header": True,
}

warnings.filterwarnings("ignore", category=UnusualUsageWarning)


def read_html(source: str) -> Content:
    """A page that only its scripts would fill is read as source."""
    text = page_text(source)
    remark = "It was read as a browser shows it, without markup or pictures; name it .txt for its source."
    return replace(as_lines(text), remark=remark) if text.strip() else as_lines(source)


def page_text(source: str) -> str:
    page = BeautifulSoup(source, "lxml")
    for element in [*page(["script", "style", "template", "svg"]), *page(hidden=True), *page(style=_HIDDEN)]:
        element.extract()
    for element in page(["sup", "sub"]):
        element.replace_with((raised if element.name == "sup" else lowered)(element.get_text()))
    for table in page("table"):
        _fill_spans(page, table)
    # Addresses would cost more tokens than the text.
    return MarkdownConverter(strip=["a", "img", "b", "strong", "i", "em"], **_OPTIONS).convert_soup(page).strip() + "\n"


def _fill_spans(page: BeautifulSoup, table: Any) -> None:
    """Repeats a cell in each row that it spans, so that the values after it stay under their headings."""
    rows = [row for row in table("tr") if row.find_parent("table") is table]
    for at, row in enumerate(rows):
        for place, cell in enumerate(row(["td", "th"], recursive=False)):
            span = cell.get("rowspan", "")
            for below in rows[at + 1 : at + int(span[:3])] if span.isdecimal() else []:
                copy, cells = page.new_tag("td", string=cell.get_text()[:200]), below(["td", "th"], recursive=False)
                cells[place].insert_before(copy) if place < len(cells) else below.append(copy)
