"""Takes a file into a chat."""

import hashlib
import re
from pathlib import PurePath

from pannier.core.errors import PannierError
from pannier.core.messages import Attachment
from pannier.core.text import shorten
from pannier.documents.passages import Content, Unreadable
from pannier.documents.read_text import read_text
from pannier.documents.shelf import Shelf
from pannier.store import Store

MAX_MEGABYTES = 50
NAME_WIDTH = 120

_IMAGE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0{4}|II\*\0|MM\0\*|....ftyp(avif|hei|mif)", re.S
)
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # also the wrapper of a .docx with a password
_BINARY_SUFFIXES = {".pdf", ".docx", ".png", ".jpg", ".jpeg", ".gif", ".webp"}


def attach(store: Store, chat_id: str, name: str, data: bytes) -> Attachment:
    """Reads, stores and indexes a file, or raises PannierError with the reason why it cannot."""
    name = shorten(name.encode(errors="replace").decode(), NAME_WIDTH) or "attachment"
    try:
        if len(data) > MAX_MEGABYTES * 2**20:
            raise Unreadable(f"is larger than the limit of {MAX_MEGABYTES} MB; attach a part of it.")
        attachment = Attachment(id=hashlib.sha256(name.encode() + b"\0" + data).hexdigest()[:16], name=name)
        shelf = Shelf(store, chat_id)
        if shelf.file(attachment.id) is None:
            shelf.add(attachment, _read(name, data))
    except Unreadable as error:
        raise PannierError(f"{name} {error}") from error
    return attachment


def _read(name: str, data: bytes) -> Content:
    """Goes by the content, since names mislead and an MCP resource may have none. Readers load only when needed."""
    suffix = PurePath(name).suffix.lower()
    if data[:1024].lstrip().startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
        from pannier.documents.read_pdf import read_pdf

        return read_pdf(data)
    if data.startswith(b"PK\x03\x04"):
        from pannier.documents.read_word import read_word

        return read_word(data)
    if _IMAGE.match(data):
        from pannier.documents.read_image import read_image

        return read_image(data)
    if data.startswith(_OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Unreadable("is encrypted; save a copy without the password and attach that.")
        raise Unreadable("is in an old Office format; save it as .docx, PDF or CSV.")
    if data and suffix in _BINARY_SUFFIXES:
        raise Unreadable(f"is damaged, or not really a {suffix} file; save or download it again.")
    content = read_text(name, data)
    if not any(passage.text.strip() for passage in content.passages):
        raise Unreadable("is empty; check that it was saved, and attach it again.")
    return content
