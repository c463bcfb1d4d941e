"""Notes as the model reads them, and their labels as the user does."""

from collections.abc import Sequence

from pannier.core.messages import Note
from pannier.core.text import counted, shorten
from pannier.search.passages import Passage, cite
from pannier.store.attachments import File

REMARK_WIDTH = 160  # for the model; a list of scanned pages can be long
_SUMMARIES = "These summaries of its parts cover the whole file."


def opening(file: File) -> str:
    """Returns how each note on a file starts, which is how later turns know it from a namesake."""
    return f'<file name="{file.name}" id="{file.id[:6]}">'


def quote(file: File, passages: Sequence[Passage]) -> str:
    """Puts each passage under its place in the file and, in a table, under the header."""
    quoted, header = [], ""
    for passage in passages:
        is_known = passage.header == header or passage.text.startswith(passage.header)
        header = passage.header
        text = passage.text if is_known else header + passage.text
        quoted.append(f"[{_places(file, [passage])}]\n{text.rstrip()}")
    return "\n\n".join(quoted)


def notes_on(file: File, notes: Sequence[Note]) -> list[Note]:
    return [note for note in notes if note.text.startswith(opening(file))]


def whole(file: File, passages: Sequence[Passage]) -> Note:
    pieces, page = [], 0
    for passage in passages:
        if file.unit == "page" and passage.first != page:
            page = passage.first
            pieces.append(f"[page {page}]\n")
        pieces.append(passage.text)
    return _note(file, f"the model got {_all(file)}", "".join(pieces).rstrip())


def still_whole(file: File) -> Note:
    return _note(file, f"the model still has {_all(file)} from an earlier message")


def part(file: File, new: Sequence[Passage], held: Sequence[Passage], is_guess: bool) -> Note:
    """`held` are passages that bear on the question too, but that an earlier note already shows."""
    size = counted(file.extent, file.unit)
    if not new and not held:
        return _note(file, "the model got none of it for this message")
    sources = [f"from {_places(file, new)}"] if new else []
    sources += [f"from {_places(file, held)} in an earlier message"] if held else []
    label = f"the model got only part of its {size}: text {', and '.join(sources)}"
    body = f"Only these parts are shown. Say which {file.unit} you use.\n\n{quote(file, new)}"
    if is_guess:  # said last, as it changes while the question is typed
        label, body = f"{label}, a loose match", f"{body}\n\nIf these parts do not hold the answer, say so."
    return _note(file, label, body if new else "")


def cited(file: File, passages: Sequence[Passage]) -> Note:
    """Quotes a document of a library."""
    return Note(
        source="attached",
        label=f"{file.name}, {_places(file, passages)}",
        text=f"From {file.name}:\n{quote(file, passages)}",
    )


def summarized(file: File, summaries: Sequence[Passage]) -> Note:
    label = f"the model read {_all(file)} in parts, and answers from its summaries of them"
    return _note(file, label, f"{_SUMMARIES}\n\n{quote(file, summaries)}")


def is_summary(note: Note) -> bool:
    return _SUMMARIES in note.text.splitlines()[:3]


def still_summarized(file: File) -> Note:
    return _note(file, f"the model still has its summaries of {_all(file)} from an earlier message")


def no_room(file: File) -> Note:
    return _note(file, "the model got none of it, as the window is full; raise the context size or ask about it alone")


def image(file: File) -> Note:
    note = _note(file, "the model got the image", "This file is an image that comes with this message.")
    note.images = [file.id]
    return note


def unseen_image(file: File, tell_model: bool) -> Note:
    text = "This file is an image, and you cannot see images. Say so; do not guess what it shows." * tell_model
    return _note(file, "this model cannot see images; choose a vision model", text)


def old_image(file: File, is_held: bool) -> Note:
    held, gone = "still has the image from an earlier message", "no longer has the image; name it to send it again"
    return _note(file, f"the model {held if is_held else gone}")


def _all(file: File) -> str:
    return f"all of {'the text that was read' if file.remark else 'it'} ({counted(file.extent, file.unit)})"


def _places(file: File, passages: Sequence[Passage]) -> str:
    return cite(file.unit, [(passage.first, passage.last) for passage in passages])


def _note(file: File, label: str, body: str = "") -> Note:
    text = "\n".join(filter(None, [opening(file), shorten(file.remark, REMARK_WIDTH), body, "</file>"])) if body else ""
    return Note(source="attached", label=f"{file.name}: {label}. {file.remark}".rstrip(), text=text)
