"""What a search can look through: a branch's compacted messages, the other chats, or some files."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

from pannier.search.finder import Entry
from pannier.search.passages import Passage, said
from pannier.search.ranking import Vectors, vector_bytes
from pannier.store.attachments import File
from pannier.store.compactions import Compaction
from pannier.store.database import Database
from pannier.store.messages import message_from
from pannier.store.search import quoted

_IDS = "(SELECT value FROM json_each(?))"
EMBEDDED_CHARACTERS = 1000  # embedding models read little more, and a text's start says what it is about


@dataclass(frozen=True)
class Index:
    """The rows of a table that meet a condition, with their words and vectors."""

    TABLE: ClassVar[str]
    KIND: ClassVar[str]  # the start of the names of its word index and its vectors
    TEXT: ClassVar[str]  # what is embedded of a row

    db: Database
    total: int
    condition: str = "1"  # on the row, which is called `one`
    values: tuple[str | float, ...] = ()
    narrowing: str = ""  # the start of every full-text query

    def holders(self, terms: Sequence[str], limit: int) -> list[int]:
        join = f"CROSS JOIN {self.TABLE} one ON one.id = found.rowid" if self.values else ""
        sql = f"""SELECT json_group_array(rowid) FROM (
                      SELECT found.rowid FROM {self.KIND}_search(?) found {join}
                      WHERE {self.condition} ORDER BY found.rowid DESC LIMIT ?)"""
        query = self.narrowing + " AND ".join(f"body: {quoted(term)}" for term in terms)
        return sorted(json.loads(self.db.value(sql, query, *self.values, limit)), reverse=True)

    def around(self, ids: Collection[int]) -> list[Entry]:
        raise NotImplementedError

    def unembedded(self, model: str) -> list[int]:
        """Returns the rows that have no vector from this model, newest first."""
        sql = f"""SELECT id FROM {self.TABLE} one WHERE {self.condition} AND NOT EXISTS (
                      SELECT 1 FROM {self.KIND}_vectors WHERE id = one.id AND model = ?) ORDER BY id DESC"""
        return [row[0] for row in self.db.rows(sql, *self.values, model)]

    def texts(self, ids: Iterable[int]) -> dict[int, str]:
        sql = f"SELECT id, substr({self.TEXT}, 1, {EMBEDDED_CHARACTERS}) FROM {self.TABLE} one WHERE id IN {_IDS}"
        return {row[0]: row[1] or "-" for row in self.db.rows(sql, json.dumps(list(ids)))}

    def keep_vectors(self, model: str, vectors: Iterable[tuple[int, Sequence[float]]]) -> None:
        """Leaves out a row that was deleted meanwhile."""
        sql = f"INSERT OR REPLACE INTO {self.KIND}_vectors SELECT id, ?, ? FROM {self.TABLE} WHERE id = ?"
        with self.db.transaction() as connection:
            connection.executemany(sql, [(model, vector_bytes(vector), one) for one, vector in vectors])

    @property
    def has_vectors(self) -> bool:
        return bool(self.db.value(f"SELECT 1 FROM {self.KIND}_vectors LIMIT 1"))

    def vectors(self, model: str) -> Vectors | None:
        sql = f"SELECT count(*), max(id) FROM {self.KIND}_vectors WHERE model = ?"
        return _vectors(self, model, tuple(self.db.rows(sql, model)[0]))


@lru_cache(maxsize=3)
def _vectors(index: Index, model: str, version: tuple[int, ...]) -> Vectors | None:
    """A library's take longer to load than a search may. `version` changes when they do."""
    sql = f"""SELECT id, vector FROM {index.TABLE} one CROSS JOIN {index.KIND}_vectors USING (id)
              WHERE {index.condition} AND model = ?"""
    rows = index.db.rows(sql, *index.values, model) if version[0] else []
    return Vectors([row[0] for row in rows], b"".join(row[1] for row in rows)) if rows else None


class MessageIndex(Index):
    TABLE, KIND, TEXT = "messages", "message", "(SELECT text FROM message_texts WHERE id = one.id)"

    def around(self, ids: Collection[int]) -> list[Entry]:
        """Leaves out a question that got no answer: it was never in a prompt, and may be far larger than one."""
        sql = f"""SELECT parent_id FROM messages WHERE id IN {_IDS} AND parent_id UNION
                  SELECT child.id FROM messages one CROSS JOIN messages child
                  ON child.chat_id = one.chat_id AND child.parent_id = one.id WHERE one.id IN {_IDS}"""
        for _ in range(2):
            ids = {*ids, *(row[0] for row in self.db.rows(sql, *[json.dumps(list(ids))] * 2))}
        sql = f"""SELECT one.* FROM json_each(?) wanted CROSS JOIN messages one ON one.id = wanted.value
                  WHERE {self.condition} AND (role = 'assistant' OR EXISTS (
                      SELECT 1 FROM messages WHERE chat_id = one.chat_id AND parent_id = one.id
                      AND (text != '' OR json_array_length(details, '$.rounds')))) ORDER BY chat_id, one.id"""
        messages = map(message_from, self.db.rows(sql, json.dumps(list(ids)), *self.values))
        return [Entry(one.id, one.parent_id, one.chat_id, tuple(said(one))) for one in messages]

    def openings(self, limit: int) -> list[int]:
        """Returns the first message of each of the latest chats."""
        sql = f"SELECT min(id) FROM messages one WHERE {self.condition} GROUP BY chat_id ORDER BY max(id) DESC LIMIT ?"
        return [row[0] for row in self.db.rows(sql, *self.values, limit)]


class PassageIndex(Index):
    TABLE, KIND, TEXT = "attachment_passages", "passage", "header || text"

    def around(self, ids: Collection[int]) -> list[Entry]:
        near = json.dumps(list({one + step for one in ids for step in (-1, 0, 1)}))
        sql = f"""SELECT one.id, CASE WHEN number THEN one.id - 1 END, attachment_id, first, last, text, header, name
                  FROM json_each(?) wanted CROSS JOIN attachment_passages one ON one.id = wanted.value
                  CROSS JOIN attachments file ON file.chat_id = one.chat_id AND file.id = attachment_id
                  WHERE {self.condition} ORDER BY one.id"""
        rows = self.db.rows(sql, near, *self.values)
        return [Entry(row[0], row[1], row[2], (Passage(*row[3:7]),), bool(row["header"]), row["name"]) for row in rows]


class Indexes:
    def __init__(self, db: Database) -> None:
        self._db = db

    def compacted(self, chat_id: str, compaction: Compaction) -> MessageIndex:
        """Returns the messages of a branch that the prompt does not hold whole."""
        condition = """one.chat_id = ? AND one.id <= ? AND NOT EXISTS (
                           SELECT 1 FROM compaction_elsewhere WHERE compaction_id = ? AND message_id = one.id)"""
        values = chat_id, max(compaction.through_id, compaction.shrunk_id), compaction.id
        return MessageIndex(self._db, max(compaction.count, 8), condition, values, f"chat_id: {quoted(chat_id)} AND ")

    def other_chats(self, chat_id: str, since: float, until: float) -> MessageIndex:
        """Returns what was said in a span of time, in the listed chats that the user has not kept private."""
        condition = """one.created BETWEEN ? AND ? AND one.chat_id != ? AND one.status != 'running'
                       AND EXISTS (SELECT 1 FROM chats WHERE id = one.chat_id AND listed AND deleted IS NULL)
                       AND NOT EXISTS (SELECT 1 FROM private_chats WHERE chat_id = one.chat_id)"""
        total = self._db.value("SELECT count(*) FROM messages")
        return MessageIndex(self._db, total, condition, (since, until, chat_id))

    def files(self, files: Sequence[File]) -> PassageIndex:
        """Returns the passages of some files of one chat."""
        condition = f"one.chat_id = ? AND one.attachment_id IN {_IDS}"
        values = files[0].chat_id if files else "", json.dumps([file.id for file in files])
        total = self._db.value(f"SELECT count(*) FROM attachment_passages one WHERE {condition}", *values)
        return PassageIndex(self._db, total, condition, values)

    def all_files(self) -> PassageIndex:
        return PassageIndex(self._db, self._db.value("SELECT count(*) FROM attachment_passages"))

    def private_chats(self) -> set[str]:
        return {row[0] for row in self._db.rows("SELECT chat_id FROM private_chats")}

    def set_private(self, chat_id: str, is_private: bool) -> None:
        add = "INSERT OR IGNORE INTO private_chats SELECT id FROM chats WHERE id = ?"
        self._db.run(add if is_private else "DELETE FROM private_chats WHERE chat_id = ?", chat_id)
