"""Reads a PDF page by page: its text, its tables, and what was typed into it."""

import io
import logging
import re
from collections import defaultdict
from itertools import pairwise
from statistics import median_low
from typing import Any

from pypdf import PageObject, PasswordType, PdfReader, PdfWriter
from pypdf.errors import LimitReachedError

from pannier.core.text import storable
from pannier.documents.content import Content, Unreadable, check_length
from pannier.documents.read_columns import lines_with_tables
from pannier.search.passages import Passage, cite, pack

MAX_PAGES = 2000
MARGIN = 0.13  # of a page's height, at the top and at the bottom
CELL_POINTS = 110

_LOSSES = {
    "blank": "No text was found on {} (scanned or blank).",
    "damaged": "Damage kept {} from being read.",
    "pictures": "Pictures on {} were not read.",
}

# pypdf reports each flaw that it works around, which would clutter the terminal.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def read_pdf(data: bytes) -> Content:
    pages = _open(data)
    passages: list[Passage] = []
    losses, characters = defaultdict[str, list[tuple[int, int]]](list), 0
    for number, page in enumerate(pages, 1):
        try:
            lines, loss = _Page(page).read()
        except LimitReachedError as error:
            raise Unreadable("has a page that is too large once unpacked; print it to a new PDF.") from error
        except Exception:
            lines, loss = [], "damaged"
        losses[loss].append((number, number))
        characters += sum(len(line) for line, _ in lines)
        check_length(characters)
        passages += pack(Passage(number, number, line, header) for line, header in lines)
    if not passages and (losses["damaged"] or not pages):
        raise Unreadable("is damaged: none of its pages can be read; save or download it again.")
    if not passages:
        raise Unreadable("has no text, so it is probably a scan; run it through OCR, or attach its pages as images.")
    remarks = [remark.format(cite("page", losses[loss])) for loss, remark in _LOSSES.items() if losses[loss]]
    return Content("page", len(pages), passages, remark=" ".join(remarks))


def _open(data: bytes) -> list[PageObject]:
    try:
        reader = PdfReader(io.BytesIO(data))
        # A PDF that is only locked against editing opens with the empty password.
        if reader.is_encrypted and reader.decrypt("") == PasswordType.NOT_DECRYPTED:
            raise Unreadable("is encrypted; save a copy without the password and attach that.")
        if len(reader.pages) > MAX_PAGES:
            raise Unreadable(f"has {len(reader.pages):,} pages and the limit is {MAX_PAGES:,}; attach a part of it.")
        return list(reader.pages)
    except Unreadable:
        raise
    except NotImplementedError as error:
        raise Unreadable("is encrypted in a way that Pannier cannot open; attach an unprotected copy.") from error
    except Exception as error:  # pypdf meets a broken file with errors of many kinds
        raise Unreadable("is damaged and cannot be opened as a PDF; save or download it again.") from error


class _Page:
    """Notes where things are drawn while pypdf reads the text, since a second reading would double the time."""

    def __init__(self, page: PageObject) -> None:
        self._page, self._size, self._picture_area = page, 10.0, 0.0
        self._runs = defaultdict[int, list[tuple[float, float]]](list)  # on each baseline: where text starts and ends
        self._labels: list[tuple[float, float, str]] = []
        self._upright = 0  # pieces of text that run from left to right, less those that do not

    def read(self) -> tuple[list[tuple[str, str]], str]:
        """Returns each line with the header of its table, and the kind of loss if there is one."""
        page, box = self._page, self._page.mediabox
        see_text = self._see_text if page.annotations else None
        text = _clean(page.extract_text(visitor_operand_after=self._see, visitor_text=see_text))
        if page.rotation and self._upright < 0:  # a landscape page, drawn on its side; columns show only upright
            page = PdfWriter().add_page(page)
            page.transfer_rotation_to_content()
            return _Page(page).read()
        pictured = self._picture_area / abs(box.width * box.height or 1)
        is_stamp = len(text) < 300 and not any(MARGIN < (y - box.bottom) / box.height < 1 - MARGIN for y in self._runs)
        lines = [] if pictured > 0.5 and is_stamp else [(f"{line}\n", "") for line in text.splitlines()]
        if lines and self._has_columns():
            lines = lines_with_tables(self._layout(), text) or lines
        loss = "blank" if not lines else "pictures" if pictured > 0.03 else ""
        return lines + [(f"{_clean(entry)}\n", "") for entry in dict.fromkeys(self._entries())], loss

    def _see(self, operator: bytes, operands: Any, cm: Any, tm: Any) -> None:
        if operator in (b"Tj", b"TJ", b"'") and operands:
            x, y = _place(cm, tm)
            across = tm[0] * cm[0] + tm[1] * cm[2]
            em, self._upright = self._size * abs(across), self._upright + (1 if across > 1e-6 else -1)
            for part in operands[0] if operator == b"TJ" else operands[:1]:
                if isinstance(part, (bytes, str)):  # a guess at its width; a NUL is half of a two-byte letter
                    start, x = x, x + (len(part) - (part.count(0) if isinstance(part, bytes) else 0)) * em / 2
                    if part.strip():
                        self._runs[round(y)].append((start, x + em * 0.8))
                else:
                    x -= part * em / 1000
        elif operator == b"Tf" and len(operands) > 1:
            self._size = abs(operands[1])
        elif operator in (b"Do", b"INLINE IMAGE"):
            self._picture_area += abs(cm[0] * cm[3] - cm[1] * cm[2])

    def _see_text(self, text: str, cm: Any, tm: Any, *_: Any) -> None:
        if text.strip():
            self._labels.append((*_place(cm, tm), text))

    def _has_columns(self) -> bool:
        """Looks for lines with gaps between short pieces of text; long pieces are a page's own columns."""
        counts = []
        for runs in (sorted(runs) for runs in self._runs.values() if len(runs) > 1):
            gaps = [(end, start) for (_, end), (start, _) in pairwise(runs) if end < start]
            widths = [end - start for (_, start), (end, _) in pairwise([(0, runs[0][0]), *gaps, (runs[-1][1], 0)])]
            counts += [len(widths)] if gaps and median_low(widths) < CELL_POINTS else []
        return len(counts) > 1 and max(counts) > 2

    def _layout(self) -> str:
        try:
            return _clean(self._page.extract_text(extraction_mode="layout", layout_mode_space_vertically=False))
        except Exception:  # the plain text will do
            return ""

    def _entries(self) -> list[str]:
        """Returns the filled form fields and the notes, which are no part of the page's text."""
        entries = []
        for note in filter(None, (one.get_object() for one in self._page.annotations or [])):
            if note.get("/Subtype") != "/Widget":
                entries += [f"Note: {note['/Contents']}"] if note.get("/Contents") and "/A" not in note else []
                continue
            value, name = note.get_inherited("/V"), note.get_inherited("/TU") or note.get_inherited("/T", "")
            if note.get_inherited("/FT") == "/Btn":
                state = str(note.get("/AS") or value or "/Off")[1:]
                value = "not ticked" if state == "Off" else f"ticked ({state})"
            elif isinstance(value, list):
                value = ", ".join(map(str, value))
            elif value and not isinstance(value, str):
                value = "signed"
            if value:
                # A field's own name is often a code, such as f1_07[0].
                label = self._label(note["/Rect"]) if re.search(r"\d|^$", name) else ""
                entries.append(f"Form field {name}{f' (beside “{label}”)' if label else ''}: {value}")
        return entries

    def _label(self, rectangle: Any) -> str:
        """Returns the nearest text to the left of a field, or else above it."""
        (left, right), (bottom, top) = sorted(rectangle[::2]), sorted(rectangle[1::2])
        beside = [(left - x, text) for x, y, text in self._labels if bottom - 2 <= y <= top and x < left]
        above = [(y - top, text) for x, y, text in self._labels if top < y < top + 15 and left - 10 < x < right]
        return " ".join(min(beside or above, default=(0, ""))[1].split()).strip(" .:_")[:80]


def _place(cm: Any, tm: Any) -> tuple[float, float]:
    return tm[4] * cm[0] + tm[5] * cm[2] + cm[4], tm[4] * cm[1] + tm[5] * cm[3] + cm[5]


def _clean(text: str) -> str:
    """A faulty font can yield half of a surrogate pair, which SQLite refuses."""
    return storable(text).replace("\0", "").rstrip().lstrip("\n")
