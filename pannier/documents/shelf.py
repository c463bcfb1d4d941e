"""The stored attachments of one chat."""

import base64
import unicodedata
from dataclasses import dataclass

from pannier.core.messages import Attachment
from pannier.documents.passages import Content, Passage
from pannier.store import Store
from pannier.store.search import indexable

_OF_FILE = "FROM attachment_passages WHERE chat_id = ? AND attachment_id = ?"


@dataclass(frozen=True)
class File:
    id: str
    name: str
    unit: str  # line, page or paragraph; empty for an image
    extent: int
    characters: int
    remark: str

    @property
    def is_image(self) -> bool:
        return not self.unit


def _terms(passage: Passage) -> str | None:
    """Returns what to index if that is not the plain text. NFKC undoes the ligatures that PDFs are full of."""
    plain = f"{passage.header} {passage.text}"
    terms = plain if plain.isascii() else indexable(unicodedata.normalize("NFKC", plain))
    return None if terms == plain else terms


class Shelf:
    def __init__(self, store: Store, chat_id: str) -> None:
        self._db, self._chat_id = store.db, chat_id

    @property
    def is_empty(self) -> bool:
        return not self._db.value("SELECT 1 FROM attachments WHERE chat_id = ? LIMIT 1", self._chat_id)

    def add(self, attachment: Attachment, content: Content) -> None:
        key = self._chat_id, attachment.id
        characters = sum(len(passage.text) for passage in content.passages)
        image = base64.b64encode(content.image).decode()
        facts = attachment.name, content.unit, content.extent, characters, content.remark, image
        rows = [(*key, number, *passage, _terms(passage)) for number, passage in enumerate(content.passages)]
        with self._db.transaction() as connection:
            if self._db.run("INSERT OR IGNORE INTO attachments VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *key, *facts).rowcount:
                sql = """INSERT INTO attachment_passages
                         (chat_id, attachment_id, number, first, last, text, header, terms)
                         VALUES (?, ?, ?, ?, ?, ?, ?, ?)"""
                connection.executemany(sql, rows)

    def file(self, file_id: str) -> File | None:
        sql = "SELECT id, name, unit, extent, characters, remark FROM attachments WHERE chat_id = ? AND id = ?"
        return next((File(*row) for row in self._db.rows(sql, self._chat_id, file_id)), None)

    def image(self, file_id: str) -> str | None:
        """Returns an image in base64."""
        sql = "SELECT image FROM attachments WHERE chat_id = ? AND id = ?"
        return self._db.value(sql, self._chat_id, file_id) or None

    def count(self, file: File) -> int:
        """Returns how many passages a file has."""
        return int(self._db.value(f"SELECT count(*) {_OF_FILE}", self._chat_id, file.id))

    def passages(self, file: File, start: int = 0, limit: int = -1) -> list[Passage]:
        sql = f"SELECT first, last, text, header {_OF_FILE} AND number >= ? ORDER BY number LIMIT ?"
        return [Passage(*row) for row in self._db.rows(sql, self._chat_id, file.id, start, limit)]

    def numbers_at(self, file: File, first: int, last: int, limit: int) -> list[int]:
        """Returns the numbers of the passages that touch a range of lines or pages."""
        sql = f"SELECT number {_OF_FILE} AND last >= ? AND first <= ? ORDER BY number LIMIT ?"
        return [row[0] for row in self._db.rows(sql, self._chat_id, file.id, first, last, limit)]

    def matches(self, query: str) -> list[tuple[str, int, float]]:
        """Returns the file's id, the number and the BM25 score of each passage that matches an FTS5 query."""
        sql = """SELECT attachment_id, number, -rank FROM attachment_search
                 CROSS JOIN attachment_passages ON id = attachment_search.rowid WHERE body MATCH ? AND chat_id = ?"""
        return [tuple(row) for row in self._db.rows(sql, query, self._chat_id)]

    def summary(self, digest: str) -> str | None:
        sql = "SELECT text FROM attachment_summaries WHERE chat_id = ? AND digest = ?"
        return self._db.value(sql, self._chat_id, digest) or None

    def keep_summary(self, digest: str, text: str) -> None:
        """Does nothing if the chat was purged meanwhile."""
        sql = "INSERT OR REPLACE INTO attachment_summaries SELECT id, ?, ? FROM chats WHERE id = ?"
        self._db.run(sql, digest, text, self._chat_id)
