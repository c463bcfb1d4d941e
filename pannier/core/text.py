"""Small helpers for text that several parts share."""

import re

# Colours and cursor moves, window titles and links, and the character set that `tput sgr0` selects.
_TERMINAL_CODE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-B]|[78=>DEMc])")
# The bell, a letter struck over by the next, and the end of `tput sgr0` on a console.
_TYPEWRITER_CODE = re.compile(r"[\0\a\x0f]|.?\x08")


def decode(data: bytes) -> str | None:
    """Returns a file's text, whatever its encoding, or None if it is not text."""
    # Other encodings hardly ever form valid UTF-8, so a few stray bytes must not send the whole file to a code page.
    text = data.decode("utf-8-sig", "replace")
    beyond_ascii, start = len(text) - len(text.encode("ascii", "ignore")), text[:50_000]
    is_printable = len(printable(re.sub("[\a\b\f\r\x0f]", " ", start))) >= 0.95 * len(start)
    if 2 * text.count("\ufffd") <= beyond_ascii and is_printable:
        return text
    import chardet

    found = chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) + 1, prefer_superset=True
    )
    return data.decode(found["encoding"], "replace") if found["encoding"] else None


def plain_text(data: bytes) -> str | None:
    """Decodes a file for a model to read: with one kind of line end, and no terminal codes or padding of NULs."""
    text = decode(re.sub(rb"\0\0{7,}", b"", _TERMINAL_CODE.sub(b"", data)))
    if text and any(code in text for code in "\0\a\b\x0f"):  # far quicker than the pattern, on a large file
        text = _TYPEWRITER_CODE.sub("", text)
    return text and text.replace("\r\n", "\n").replace("\r", "\n")


def shorten(text: str, width: int) -> str:
    """Returns the text on one line of at most `width` characters."""
    line = " ".join(text[: width * 8].split())
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def printable(text: str) -> str:
    """Drops the characters that a terminal would obey, with which a model or a tool could rewrite the screen."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)


def storable(text: str) -> str:
    """Replaces half a surrogate pair, as from a cut emoji or an odd file name, which can be neither stored nor sent."""
    return text.encode(errors="replace").decode()
