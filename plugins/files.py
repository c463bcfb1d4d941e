"""Lists, reads and searches the workspace: the one folder that the user chose. Nothing here writes."""

import io
import os
import stat
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pannier import ToolError, data_folder, tool, workspace
from pannier.core.text import decode

MAX_FILE_BYTES = 50_000_000
MAX_SEARCH_BYTES = 200_000_000
MAX_SEARCHED_FILES = 5000
MAX_LISTED = 200
MAX_MATCHES = 40
PAGE_LINES = 200
MATCH_WIDTH = 240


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
    """Reads a text file, or some of its lines."""
    lines = _lines(_find(path))
    if not lines:
        return f"{path} is empty."
    first = first_line or 1
    first = max(1, len(lines) + first + 1) if first < 0 else first  # -20 reads the last twenty
    last = min(len(lines), last_line if last_line and last_line > 0 else first + PAGE_LINES - 1)
    if first > last:
        raise ToolError(f"There are no such lines. {path} has lines 1 to {len(lines)}.")
    text = "\n".join(lines[first - 1 : last])
    return text if (first, last) == (1, len(lines)) else f"[Lines {first} to {last} of {len(lines)}]\n{text}"


@tool(examples=["Which files mention invoices?"])
def search_files(text: str, path: str = "") -> str:
    """Finds the lines that hold a text in the user's files."""
    if not text.strip():
        raise ToolError("Give a text to look for.")
    found: list[str] = []
    skipped: list[str] = []
    matches = size = 0
    for number, file in enumerate(_walk(_find(path))):
        if number == MAX_SEARCHED_FILES or size > MAX_SEARCH_BYTES:
            skipped.insert(0, f"all after the first {number:,} files (give a narrower path)")
            break
        try:
            lines = _lines(file)
        except ToolError:
            skipped.append(_name(file))
            continue
        size += sum(map(len, lines))
        hits = [(at, line) for at, line in enumerate(lines, 1) if text.casefold() in line.casefold()]
        matches += len(hits)
        found += [f"{_name(file)}:{at}: {_around(line, text)}" for at, line in hits[: MAX_MATCHES - len(found)]]
    if matches > len(found):
        found.append(f"[The first {len(found)} of {matches:,} matching lines.]")
    found = found or [f"No line holds {text}."]
    if skipped:
        found.append(f"[Not searched: {', '.join(skipped[:5])}{', and more' * (len(skipped) > 5)}.]")
    return "\n".join(found)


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
    if place.is_relative_to(root) and _is_open(place, root):
        return place
    if place.parent.is_relative_to(root) and _is_open(place.parent, root):
        same = [path for path in _children(place.parent) if path.name.casefold() == place.name.casefold()]
        if len(same) == 1:
            return same[0]
    known = ", ".join(path.name for path in islice(_children(root), 10)) or "nothing"
    raise ToolError(f"There is no {given} in the workspace. It holds: {known}.")


def _is_open(path: Path, root: Path) -> bool:
    """Holds for a plain file or folder that, with links followed, is inside the workspace and not hidden."""
    try:
        real = path.resolve(strict=True)
        parts = (*path.relative_to(root).parts, *real.relative_to(root).parts)
        facts = real.stat()
    except (OSError, ValueError, RuntimeError):
        return False
    hidden = any(part.startswith(".") for part in parts) or (
        real != root and getattr(facts, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN
    )
    # A wide workspace may take in Pannier's own data folder, with its chats and secrets.
    home = data_folder().parent.resolve()
    private = real.is_relative_to(home) and (root == home or not root.is_relative_to(home))
    return not (hidden or private) and (stat.S_ISREG(facts.st_mode) or stat.S_ISDIR(facts.st_mode))


def _children(folder: Path) -> list[Path]:
    root = _root()
    try:
        return [path for path in sorted(folder.iterdir()) if _is_open(path, root)]
    except OSError:
        return []


def _walk(place: Path) -> Iterator[Path]:
    if place.is_dir():
        for child in _children(place):
            if not (child.is_symlink() and child.is_dir()):  # a link back up would never end
                yield from _walk(child)
    else:
        yield place


def _lines(file: Path) -> list[str]:
    if file.is_dir():
        raise ToolError("That is a folder. Use list_files.")
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise ToolError(f"{_name(file)} is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
        text = decode(file.read_bytes())
    except OSError as error:
        raise ToolError(f"{_name(file)} cannot be read: {error.strerror}.") from None
    if text is None:
        raise ToolError(f"{_name(file)} is not a text file.")
    # `splitlines` also breaks at form feeds and the like, which would put the numbers out of step with an editor's.
    return [line.removesuffix("\n") for line in io.StringIO(text, newline=None)]


def _around(line: str, text: str) -> str:
    start = max(0, line.casefold().find(text.casefold()) - MATCH_WIDTH // 2) if len(line) > MATCH_WIDTH else 0
    return "…" * (start > 0) + line[start : start + MATCH_WIDTH] + "…" * (len(line) > start + MATCH_WIDTH)
