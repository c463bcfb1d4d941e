"""Reads the text of a PDF, page by page."""

import io
import logging

from pypdf import PageObject, PasswordType, PdfReader
from pypdf.errors import LimitReachedError

from pannier.documents.passages import Content, Passage, Unreadable, check_length, cite, pack

MAX_PAGES = 2000

# pypdf reports each flaw that it works around, which would clutter the terminal.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def read_pdf(data: bytes) -> Content:
    pages = _open(data)
    passages: list[Passage] = []
    blank, damaged, characters = [], [], 0
    for number, page in enumerate(pages, 1):
        text = _page_text(page)
        if text is None:
            damaged.append((number, number))
        elif not text:
            blank.append((number, number))
        else:
            characters += len(text)
            check_length(characters)
            passages += pack(Passage(number, number, f"{line}\n") for line in text.splitlines())
    if not passages and (damaged or not pages):
        raise Unreadable("is damaged: none of its pages can be read; save or download it again.")
    if not passages:
        raise Unreadable("has no text, so it is probably a scan; run it through OCR, or attach its pages as images.")
    remarks = [f"No text was found on {cite('page', blank)} (scanned or blank)."] if blank else []
    remarks += [f"Damage kept {cite('page', damaged)} from being read."] if damaged else []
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


def _page_text(page: PageObject) -> str | None:
    try:
        # A faulty font can yield half of a surrogate pair, which SQLite refuses.
        return page.extract_text().encode(errors="replace").decode().replace("\0", "").strip()
    except LimitReachedError as error:
        raise Unreadable("has a page that is too large once unpacked; print it to a new PDF.") from error
    except Exception:
        return None
