"""Lists, reads and searches the workspace: the one folder that the user chose. Nothing here writes."""

import codecs
import io
import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from pannier import ToolError, tool, workspace
from pannier.core.text import decode
from pannier.documents.folder import KEY_REFUSAL, is_key_file, is_open, walk
from pannier.search.ranking import scores
from pannier.search.words import normalized, terms

MAX_FILE_BYTES = 50_000_000
MAX_SEARCH_BYTES = 200_000_000
MAX_SEARCHED_FILES = 5000
MAX_LISTED = 200
MAX_MATCHES = 40
MAX_RANKED, MAX_CLOSEST = 5000, 6  # lines that hold only some of the words
PAGE_LINES = 200
MATCH_WIDTH = 240
BLOCK = 1_000_000  # bytes that are in memory at a time
DOCUMENTS = (".pdf", ".docx", ".xlsx", ".pptx", ".eml")
DOCUMENT_COST = 20  # times as slow to read as text of the same size


@tool(examples=["Which files are there?"])
def list_files(folder: str = "") -> str:
    """Lists the user's files."""
    place = _find(folder)
    if not place.is_dir():
        raise ToolError(f"{folder} is a file. Use read_file.")
    names = [_name(path) + "/" * path.is_dir() for path in _children(place)]
    more = [f"[{len(names) - MAX_LISTED:,} more are not shown.]"] * (len(names) > MAX_LISTED)
    return "\n".join(names[:MAX_LISTED] + more) or "The folder is empty."


@tool(examples=["What does report.txt say?"])
def read_file(path: str, first_line: int | None = None, last_line: int | None = None) -> str:
    """Reads a file."""
    file = _find(path)
    count = sum(map(len, _blocks(file)))
    if not count:
        return f"{path} is empty."
    first = first_line or 1
    first = max(1, count + first + 1) if first < 0 else first  # -20 reads the last twenty
    last = min(count, last_line if last_line and last_line > 0 else first + PAGE_LINES - 1, first + 100 * PAGE_LINES)
    if first > last:
        raise ToolError(f"There are no such lines. {path} has lines 1 to {count}.")
    text = "\n".join(islice(chain.from_iterable(_blocks(file)), first - 1, last))
    return text if (first, last) == (1, count) else f"[Lines {first} to {last} of {count}]\n{text}"


@tool(examples=["Which files mention invoices?"])
def search_files(text: str, path: str = "") -> str:
    """Finds a text in the user's files."""
    if not text.strip():
        raise ToolError("Give a text to look for.")
    wanted, stems = normalized(text), {term for term in terms(text) if len(term) > 1 or not term.isascii()}
    exact: list[str] = []
    near: list[str] = []
    skipped: list[str] = []
    matches = 0
    for name, number, line in _lines_below(_find(path), skipped):
        if wanted in (plain := normalized(line)):
            matches += 1
            exact += [f"{name}:{number}: {_around(line, wanted)}"] if matches <= MAX_MATCHES else []
        elif not matches and len(near) < MAX_RANKED and (stem := next((one for one in stems if one in plain), "")):
            near.append(f"{name}:{number}: {_around(line, stem)}")
    more = [f"[The first {len(exact)} of {matches:,} matching lines.]"] * (matches > len(exact))
    found = exact + more or _closest(text, near)
    if skipped:
        found.append(f"[Not searched: {', '.join(skipped[:5])}{', and more' * (len(skipped) > 5)}.]")
    return "\n".join(found)


def _closest(text: str, lines: list[str]) -> list[str]:
    ranked = sorted(zip(scores(text, lines), lines, strict=True), key=lambda pair: -pair[0])
    best = [line for score, line in ranked[:MAX_CLOSEST] if score]
    return [f"No line holds {text}.{' The closest:' * bool(best)}", *best]


def _lines_below(place: Path, skipped: list[str]) -> Iterator[tuple[str, int, str]]:
    """Yields each line with its file's name and its number. Adds to `skipped` what was not read."""
    cost = 0
    for count, (path, facts) in enumerate(walk(place, _root()) if place.is_dir() else [(str(place), place.stat())]):
        if count == MAX_SEARCHED_FILES or cost > MAX_SEARCH_BYTES:
            skipped.insert(0, f"all after the first {count:,} files (give a narrower path)")
            return
        name = _name(Path(path))
        try:
            yield from ((name, *one) for one in enumerate(chain.from_iterable(_blocks(Path(path))), 1))
            cost += facts.st_size * (DOCUMENT_COST if path.lower().endswith(DOCUMENTS) else 1)
        except ToolError:
            skipped.append(name)


def _root() -> Path:
    return workspace().resolve()


def _name(path: Path) -> str:
    return path.relative_to(_root()).as_posix()


def _find(given: str) -> Path:
    """Returns the file or folder that the model means. One that is out of bounds looks like one that is not there."""
    root, typed = _root(), given.strip().replace("\\", "/")
    if not root.is_dir():
        raise ToolError("The workspace folder is gone. The user can choose another on the Tools page.")
    # `..` is settled by name first, so a path on another drive or machine is never touched.
    place = Path(os.path.normpath(root / (typed if typed != "/" else "")))
    if place.is_relative_to(root) and is_open(place, root):
        return place
    if place.parent.is_relative_to(root) and is_open(place.parent, root):
        same = [path for path in _children(place.parent) if path.name.casefold() == place.name.casefold()]
        if len(same) == 1:
            return same[0]
    known = ", ".join(path.name for path in islice(_children(root), 10)) or "nothing"
    raise ToolError(f"There is no {given} in the workspace. It holds: {known}.")


def _children(folder: Path) -> list[Path]:
    root = _root()
    try:
        return [path for path in sorted(folder.iterdir()) if is_open(path, root)]
    except OSError:
        return []


def _blocks(file: Path) -> Iterator[list[str]]:
    """Yields a file's lines, a block at a time."""
    if file.is_dir():
        raise ToolError("That is a folder. Use list_files.")
    try:
        if is_key_file(file):
            raise ToolError(f"{_name(file)} {KEY_REFUSAL}")
        if file.stat().st_size > MAX_FILE_BYTES:
            raise ToolError(f"{_name(file)} is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
        for text in filter(None, _document(file) if file.suffix.lower() in DOCUMENTS else _texts(file)):
            # `splitlines` also breaks at form feeds, which would put the numbers out of step with an editor's.
            yield text.removesuffix("\n").split("\n")
    except OSError as error:
        raise ToolError(f"{_name(file)} cannot be read: {error.strerror}.") from None


def _texts(file: Path) -> Iterator[str]:
    with file.open("rb") as opened:
        is_wide = opened.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # its line ends take two bytes
        # As text, a block can end at any kind of line end. Latin-1 gives every byte back as it was.
        lines = io.TextIOWrapper(opened, "utf-16" if is_wide else "latin-1", "replace")
        while block := lines.read(BLOCK) + lines.readline():
            if (text := block if is_wide else decode(block.encode("latin-1"))) is None:
                raise ToolError(f"{_name(file)} is not a text file.")
            yield text


def _document(file: Path) -> Iterator[str]:
    from pannier.documents.content import Unreadable
    from pannier.documents.library import read_document

    try:
        yield "".join(passage.text for passage in read_document(file).passages)
    except Unreadable as error:
        raise ToolError(f"{_name(file)} {error}") from None


def _around(line: str, wanted: str) -> str:
    start = max(0, normalized(line).find(wanted) - MATCH_WIDTH // 2) if len(line) > MATCH_WIDTH else 0
    return "…" * (start > 0) + line[start : start + MATCH_WIDTH] + "…" * (len(line) > start + MATCH_WIDTH)
