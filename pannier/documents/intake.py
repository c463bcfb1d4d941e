"""Takes a file into a chat. Each reader loads only when it is needed."""

import hashlib
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath

from pannier.core.errors import PannierError
from pannier.core.messages import Attachment
from pannier.core.text import plain_text, shorten, storable
from pannier.documents.content import Content, Unreadable
from pannier.documents.read_text import as_lines, as_rows, with_doubt
from pannier.store import Store
from pannier.tables.process import JobFailed
from pannier.tables.sheets import Sheet, find_sheets, layout_of, sample

MAX_MEGABYTES = 100
MAX_UNPACKED_MEGABYTES = 200
MAX_XML_MEGABYTES = 50  # parsed, it takes about ten times as much memory
MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 5_000_000, 2000, 100_000_000
NAME_WIDTH = 120

_IMAGE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0{4}|II\*\0|MM\0\*|....ftyp(avif|hei|mif)", re.S
)
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # also the wrapper of any Office file with a password
_BINARY_SUFFIXES = {".pdf", ".docx", ".pptx", ".xlsx", ".png", ".jpg", ".jpeg", ".gif", ".webp"}
_KINDS = "attach text, code, a table, a web page, an e-mail, PDF, Word, PowerPoint or an image."


def attach(store: Store, chat_id: str, name: str, data: bytes) -> Attachment:
    """Reads, stores and indexes a file, or raises PannierError with the reason why it cannot."""
    name = shorten(storable(name), NAME_WIDTH) or "attachment"
    attachment = Attachment(id=hashlib.sha256(name.encode() + b"\0" + data).hexdigest()[:16], name=name)
    if store.attachments.file(chat_id, attachment.id) is None:
        try:
            sheets = read_sheets(name, data)
            content = _content(name, data, sheets)
        except Unreadable as error:
            raise PannierError(f"{name} {error}") from error
        with store.transaction():
            facts = content.unit, content.extent, content.remark, content.image
            store.attachments.add(chat_id, attachment, content.passages, *facts)
            store.table_files.add(chat_id, attachment.id, sheets)
    return attachment


def read(name: str, data: bytes) -> Content:
    """Raises Unreadable with the reason why a file cannot be read."""
    return _content(name, data, read_sheets(name, data))


def _content(name: str, data: bytes, sheets: list[Sheet]) -> Content:
    return with_doubt(as_rows(sheets), data) if sheets else _read_document(name, data)


def read_sheets(name: str, data: bytes) -> list[Sheet]:
    """Returns nothing for a file that is no table."""
    if len(data) > MAX_MEGABYTES * 2**20:
        raise Unreadable(f"is larger than the limit of {MAX_MEGABYTES} MB; attach a part of it.")
    if data.startswith(_OLD_OFFICE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise Unreadable("is encrypted; save a copy without the password and attach that.")
    try:
        sheets = find_sheets(name, data)
    except JobFailed as error:
        cause = shorten(str(error), 120).rstrip(".")
        raise Unreadable(f"cannot be read as a workbook ({cause}); save it again, or its sheets as CSV.") from error
    for sheet in sheets:
        columns = max(map(len, sample(sheet.text, layout_of(sheet).separator)))
        if columns > MAX_COLUMNS or sheet.text.count("\n") > min(MAX_ROWS, MAX_CELLS / max(columns, 1)):
            limits = f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
            raise Unreadable(f"has more than {limits}; attach the part that matters.")
    return sheets


def _read_document(name: str, data: bytes) -> Content:
    """Goes by the content, since names mislead and an MCP resource may have none."""
    suffix = PurePath(name).suffix.lower()
    if data[:1024].lstrip().startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
        from pannier.documents.read_pdf import read_pdf

        return read_pdf(data)
    if data.startswith(b"PK\x03\x04"):
        with _opened_as("an Office file"):
            return _read_office(data)
    if _IMAGE.match(data):
        from pannier.documents.read_image import read_image

        return read_image(data)
    if data.startswith(_OLD_OFFICE):
        raise Unreadable("is in an old Office format; save it as .docx, .pptx, .eml or PDF.")
    if data and suffix in _BINARY_SUFFIXES:
        raise Unreadable(f"is damaged, or not really a {suffix} file; save or download it again.")
    if suffix in (".eml", ".mht", ".mhtml"):
        from pannier.documents.read_mail import read_mail

        with _opened_as("an e-mail"):
            return read_mail(data, read)
    if (text := plain_text(data)) is None:
        raise Unreadable(f"is not a kind of file that Pannier reads; {_KINDS}")
    if suffix in (".html", ".htm", ".xhtml") or (not suffix and re.match(r"\s*<(!doctype )?html", text, re.I)):
        from pannier.documents.read_html import read_html

        with _opened_as("a web page"):
            return read_html(text)
    return with_doubt(as_lines(text), data)


@contextmanager
def _opened_as(kind: str) -> Iterator[None]:
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:  # each library meets a broken file with errors of many kinds
        raise Unreadable(f"is damaged and cannot be opened as {kind}; save or download it again.") from error


def _read_office(data: bytes) -> Content:
    members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    xml = [member for member in members if member.filename.endswith((".xml", ".rels"))]
    for what, counted, limit in (("content", members, MAX_UNPACKED_MEGABYTES), ("markup", xml, MAX_XML_MEGABYTES)):
        if sum(member.file_size for member in counted) > limit * 2**20:
            raise Unreadable(f"unpacks to more than {limit} MB of {what}; attach a part of it.")
    folders = {member.filename.partition("/")[0] for member in members}
    if "word" in folders:
        from pannier.documents.read_word import read_word

        return read_word(data)
    if "ppt" in folders:
        from pannier.documents.read_slides import read_slides

        return read_slides(data)
    if "xl" in folders:
        raise Unreadable("is empty; check that it was saved, and attach it again.")
    raise Unreadable(f"is an archive, or another kind of file that Pannier does not read; {_KINDS}")
