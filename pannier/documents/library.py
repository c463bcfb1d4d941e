"""A folder of documents, read into an index that follows its changes."""

import hashlib
import logging
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pannier.core.errors import PannierError
from pannier.core.messages import Attachment, Chat, Note
from pannier.core.secrets import redact
from pannier.core.settings import Settings
from pannier.core.text import storable
from pannier.documents import intake, wording
from pannier.documents.content import Content, Unreadable
from pannier.documents.folder import KEY_REFUSAL, is_key_file, walk
from pannier.documents.reader import Reader
from pannier.documents.search import choose_passages, subject
from pannier.search.finder import Found, find
from pannier.store import Store
from pannier.store.attachments import File

logger = logging.getLogger(__name__)

MAX_DOCUMENTS = 10_000
CITED_DOCUMENTS = 4
CLOSING = "If these passages help, answer from them, and name the document."
# The index is a store of its own, in which the documents are the attachments of this one chat.
_CHAT_ID = "library"
_NOT_DOCUMENTS = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".heic", ".mp3", ".mp4", ".mov")


class Library:
    def __init__(self, folder: Path, home: Path) -> None:
        self.folder = folder = folder.resolve()
        self._check()
        self._store = Store(home / "libraries" / _digest(str(folder)))
        with self._store.transaction():
            if self._store.chats.get(_CHAT_ID) is None:
                self._store.chats.add(Chat(id=_CHAT_ID, title=storable(str(folder)), settings=Settings(), listed=False))
        self.files = {file.id: file for file in self._store.attachments.files(_CHAT_ID)}
        self.index = self._store.indexes.all_files()
        self.is_over_limit = False

    def _check(self) -> None:
        if not self.folder.is_dir():
            raise PannierError(f"The library's folder {self.folder.name} is not there; choose another, or none.")

    def close(self) -> None:
        self._store.close()

    def scan(self) -> dict[str, Path]:
        """Forgets the documents that changed or went, and returns those to read, by their ids."""
        found = (one for one in walk(self.folder, self.folder) if not one[0].lower().endswith(_NOT_DOCUMENTS))
        present = {
            _digest(f"{path}\0{facts.st_size}\0{facts.st_mtime_ns}\0{facts.st_ctime_ns}"): path
            for path, facts in islice(found, MAX_DOCUMENTS)
        }
        self.is_over_limit = next(found, None) is not None
        if gone := self.files.keys() - present.keys():
            for file_id in gone:
                self._store.attachments.remove(self.files[file_id])
            self.files = {one: file for one, file in self.files.items() if one not in gone}
            self.index = self._store.indexes.all_files()
        self._check()
        return {one: Path(path) for one, path in present.items() if one not in self.files}

    def add(self, file_id: str, path: Path) -> None:
        """A file that cannot be read is kept with the reason, so that it is shown and not tried again."""
        try:
            content = read_document(path)
        except Unreadable as error:
            content = Content(remark=str(error))
        except Exception:  # one odd file must not keep the rest from being read
            logger.exception("Reading %s failed", path)
            content = Content(remark="could not be read; the terminal has the details.")
        attachment = Attachment(id=file_id, name=storable(path.relative_to(self.folder).as_posix()))
        self._store.attachments.add(
            _CHAT_ID, attachment, content.passages, content.unit, content.extent, content.remark
        )
        if file := self._store.attachments.file(_CHAT_ID, file_id):
            self.files = self.files | {file_id: file}  # a copy, as searches read it from other threads
            self.index = replace(self.index, total=self.index.total + len(content.passages))

    @property
    def unread(self) -> list[File]:
        return [file for file in self.files.values() if not file.unit]

    def search(self, question: str, nearest: Mapping[int, float]) -> Found:
        return find(self.index, subject(question), nearest)

    def notes(self, found: Found, reader: Reader, room: int) -> list[Note]:
        """Returns a note for each document that is cited."""
        files = self.files
        cited = [one for one in dict.fromkeys(hit.source for hit in found.hits) if one in files][:CITED_DOCUMENTS]
        chosen = choose_passages([hit for hit in found.hits if hit.source in cited], reader, room)
        notes = [wording.cited(files[one], passages) for one, passages in chosen.items()]
        for note in notes:  # as when a tool reads the same file
            note.text = redact(note.text)
        for last in notes[-1:]:
            last.text += f"\n\n{CLOSING}"
        return notes

    def tables(self, question: str, limit: int) -> list[Path]:
        """Returns the library's tables or, if there are more than `limit`, those that the question bears on most."""
        tables = {one: file.name for one, file in self.files.items() if file.unit == "row"}
        if len(tables) > limit:
            index = self._store.indexes.files([self.files[one] for one in tables])
            best = list(dict.fromkeys(hit.source for hit in find(index, subject(question), {}).hits))[:limit]
            tables = {one: tables[one] for one in best}
        return [self.folder / name for name in sorted(tables.values())]


def clear_out(indexes: Iterable[Path], home: Path) -> None:
    """An index is a copy of the text. It must not outlive its folder or a document, even if no chat uses it again."""
    for index in indexes:
        with suppress(PannierError, OSError):
            with closing(Store(index)) as store:
                chat = store.chats.get(_CHAT_ID)
            if chat and Path(chat.title).is_dir():
                with closing(Library(Path(chat.title), home)) as library:
                    library.scan()
            elif chat:
                shutil.rmtree(index)


def read_document(path: Path) -> Content:
    """Reads a file of a folder, or raises Unreadable."""
    try:
        if is_key_file(path):
            raise Unreadable(KEY_REFUSAL)
        if path.stat().st_size > intake.MAX_MEGABYTES * 2**20:
            raise Unreadable(f"is larger than the limit of {intake.MAX_MEGABYTES} MB.")
        content = intake.read(path.name, path.read_bytes())
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror}.") from error
    if not content.unit:
        raise Unreadable("is a picture.")
    return content


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
