"""The files that a chat holds, as passages."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass

from pannier.core.messages import Attachment
from pannier.search.passages import Passage
from pannier.store.database import Database

_FILES = "SELECT chat_id, id, name, unit, extent, characters, remark FROM attachments WHERE chat_id = ?"
_PASSAGES = "SELECT first, last, text, header FROM attachment_passages WHERE chat_id = ? AND attachment_id = ?"


@dataclass(frozen=True)
class File:
    chat_id: str
    id: str
    name: str
    unit: str  # what it is cited by, such as line or page; empty for an image
    extent: int
    characters: int
    remark: str

    @property
    def is_image(self) -> bool:
        return not self.unit


class Attachments:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(
        self,
        chat_id: str,
        attachment: Attachment,
        passages: Sequence[Passage] = (),
        unit: str = "",
        extent: int = 0,
        remark: str = "",
        image: bytes = b"",
    ) -> None:
        key, characters = (chat_id, attachment.id), sum(len(passage.text) for passage in passages)
        facts = attachment.name, unit, extent, characters, remark, base64.b64encode(image).decode()
        with self._db.transaction() as connection:
            if self._db.run("INSERT OR IGNORE INTO attachments VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *key, *facts).rowcount:
                sql = """INSERT INTO attachment_passages (chat_id, attachment_id, number, first, last, text, header)
                         VALUES (?, ?, ?, ?, ?, ?, ?)"""
                connection.executemany(sql, [(*key, number, *passage) for number, passage in enumerate(passages)])

    def remove(self, file: File) -> None:
        self._db.run("DELETE FROM attachments WHERE chat_id = ? AND id = ?", file.chat_id, file.id)

    def file(self, chat_id: str, file_id: str) -> File | None:
        return next((File(*row) for row in self._db.rows(f"{_FILES} AND id = ?", chat_id, file_id)), None)

    def files(self, chat_id: str) -> list[File]:
        return [File(*row) for row in self._db.rows(f"{_FILES} ORDER BY name", chat_id)]

    def by_question(self, chat_id: str) -> dict[int, list[File]]:
        """Returns the files of each question that has any, on all branches, oldest first."""
        sql = """SELECT id, json_extract(details, '$.attachments') FROM messages INDEXED BY messages_with_attachments
                 WHERE chat_id = ? AND role = 'user' AND json_array_length(details, '$.attachments') > 0 ORDER BY id"""
        return {
            question_id: [file for one in json.loads(attached) if (file := self.file(chat_id, one["id"]))]
            for question_id, attached in self._db.rows(sql, chat_id)
        }

    def image(self, chat_id: str, file_id: str) -> str | None:
        """Returns an image in base64."""
        return self._db.value("SELECT image FROM attachments WHERE chat_id = ? AND id = ?", chat_id, file_id) or None

    def passages(self, file: File, first: int = 0, last: int = 2**62, limit: int = -1) -> list[Passage]:
        """Returns the passages that touch a range of lines or pages; by default, all."""
        sql = f"{_PASSAGES} AND last >= ? AND first <= ? ORDER BY number LIMIT ?"
        return [Passage(*row) for row in self._db.rows(sql, file.chat_id, file.id, first, last, limit)]

    def summary(self, chat_id: str, digest: str) -> str | None:
        sql = "SELECT text FROM attachment_summaries WHERE chat_id = ? AND digest = ?"
        return self._db.value(sql, chat_id, digest) or None

    def keep_summary(self, chat_id: str, digest: str, text: str) -> None:
        """Does nothing if the chat was purged meanwhile."""
        sql = "INSERT OR REPLACE INTO attachment_summaries SELECT id, ?, ? FROM chats WHERE id = ?"
        self._db.run(sql, digest, text, chat_id)
