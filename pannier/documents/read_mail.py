"""Reads a saved e-mail: its main headers, its body and its attachments."""

import email
import email.policy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pannier.core.text import decode, shorten, storable
from pannier.documents.content import Content, Unreadable
from pannier.documents.read_html import page_text
from pannier.documents.read_text import as_lines

HEADERS = ("From", "To", "Cc", "Date", "Subject")


def read_mail(data: bytes, read: Callable[[str, bytes], Content]) -> Content:
    """`read` reads an attached file."""
    remarks: list[str] = []
    message = email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default)
    text = storable(_part(message, read, remarks)).replace("\r\n", "\n")
    return replace(as_lines(text), remark=" ".join(remarks))


def _part(part: Any, read: Callable[[str, bytes], Content], remarks: list[str]) -> str:
    headers = "".join(f"{name}: {part[name]}\n" for name in HEADERS if part[name])
    if part.get_content_type() == "multipart/alternative" and part.is_multipart():
        # The last is the fullest; the plain one may only say that there is another.
        shown = [one for one in part.get_payload() if one.get_content_subtype() != "calendar"]
        body = "".join(_part(one, read, remarks) for one in shown[-1:])
    elif part.is_multipart():
        body = "\n".join(_part(one, read, remarks) for one in part.get_payload())
    elif part.get_content_maintype() == "text" and not part.get_filename():
        body = _text(part)
        body = page_text(body) if part.get_content_subtype() == "html" else body
    else:
        body = _attachment(shorten(part.get_filename() or part.get_content_type(), 80), part, read, remarks)
    return f"{headers}\n{body}" if headers else body


def _text(part: Any) -> str:
    with suppress(LookupError):  # a character set such as unknown-8bit
        if part.get_content_charset():
            return str(part.get_content())
    return decode(part.get_payload(decode=True)) or ""


def _attachment(name: str, part: Any, read: Callable[[str, bytes], Content], remarks: list[str]) -> str:
    try:
        content = read(name, part.get_payload(decode=True))
    except Unreadable:
        content = Content()
    if content.remark or not content.passages:
        remarks.append(f"{name}: {content.remark}" if content.passages else f"Its attachment {name} was not read.")
    return f"Attachment: {name}\n{''.join(passage.text for passage in content.passages)}"
