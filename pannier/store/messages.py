"""Each chat's tree of messages."""

import sqlite3
from collections.abc import Iterator, Sequence
from functools import lru_cache

from pannier.core.messages import Message, Note
from pannier.store.database import Database, from_json, to_json

_COLUMNS = {"id", "chat_id", "parent_id", "role", "text", "status", "created"}
# The one walk of a branch: from message ?1 towards the start, while ids are over ?2, for at most ?3 messages.
_BRANCH = """WITH RECURSIVE branch (id) AS (
                 SELECT ?1 WHERE ?1 > ?2 UNION ALL
                 SELECT parent_id FROM messages JOIN branch USING (id) WHERE parent_id > ?2 LIMIT ?3)"""
_MARKS = "(?, ?, ?, ?, ?, ?, ?, ?)"
PAGE_MESSAGES = 64


def message_from(row: sqlite3.Row) -> Message:
    return Message.model_validate(from_json(row["details"]) | {name: row[name] for name in _COLUMNS})


# Every page draw loads the same rows. A row is its own key, so a changed message is never served stale.
@lru_cache(maxsize=2048)
def _shared_message(row: sqlite3.Row) -> Message:
    message = message_from(row)
    for call in message.calls:
        call.settle()  # after a crash, a stored call may have no result
    return message


def _details(message: Message) -> str:
    # Settings are written whole: a reply must keep the values it ran with when a default changes.
    kept = {name for name, value in message if value and name not in _COLUMNS}
    return to_json(message.model_dump(include=kept))


def _values(one: Message) -> tuple[object, ...]:
    return one.chat_id, one.parent_id, one.role, one.text, one.status, one.created, _details(one)


class Messages:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, message: Message) -> Message:
        """Stores the message and gives it its id."""
        message.id = self._db.insert(f"INSERT INTO messages VALUES {_MARKS}", None, *_values(message))
        return message

    def next_id(self) -> int:
        """Returns the first free id, which stays free until the caller's transaction ends."""
        return int(self._db.value("SELECT seq FROM sqlite_sequence WHERE name = 'messages'") or 0) + 1

    def add_numbered(self, messages: Sequence[Message]) -> None:
        """Stores messages that have their ids. The word index is written once a statement, so this is far quicker."""
        for start in range(0, len(messages), PAGE_MESSAGES):
            page = messages[start : start + PAGE_MESSAGES]
            values = (value for message in page for value in (message.id, *_values(message)))
            self._db.run(f"INSERT INTO messages VALUES {', '.join([_MARKS] * len(page))}", *values)

    def save(self, message: Message) -> None:
        """Stores a reply's progress. Does nothing if its chat was purged meanwhile."""
        sql = "UPDATE messages SET text = ?, status = ?, details = ? WHERE id = ?"
        self._db.run(sql, message.text, message.status, _details(message), message.id)

    def get(self, message_id: int | None) -> Message | None:
        rows = self._db.rows("SELECT * FROM messages WHERE id = ?", message_id)
        return message_from(rows[0]) if rows else None

    def branch(self, last_id: int | None, *, after: int = 0, limit: int = -1) -> list[Message]:
        """Returns the messages that lead to `last_id`, oldest first. The cost is that of the part returned."""
        return [message_from(row) for row in self._branch_rows(last_id, after, limit)]

    def pages_back(self, last_id: int | None, *, after: int = 0) -> Iterator[list[Message]]:
        """Yields a branch from its end, in pages that each run oldest first, with every call settled.

        The messages are shared with other threads: copy one before changing it.
        """
        while page := [_shared_message(row) for row in self._branch_rows(last_id, after, PAGE_MESSAGES)]:
            yield page
            last_id = page[0].parent_id

    def ids_back(self, last_id: int | None, *, after: int = 0) -> Iterator[int]:
        """Yields a branch's ids from its end, and walks little further than the caller reads."""
        sql = f"{_BRANCH} SELECT id, parent_id FROM branch CROSS JOIN messages USING (id) ORDER BY id DESC"
        while rows := self._db.rows(sql, last_id, after, 4 * PAGE_MESSAGES):
            yield from (row["id"] for row in rows)
            last_id = rows[-1]["parent_id"]

    def _branch_rows(self, last_id: int | None, after: int, limit: int) -> list[sqlite3.Row]:
        sql = f"{_BRANCH} SELECT messages.* FROM branch CROSS JOIN messages USING (id) ORDER BY id"
        return self._db.rows(sql, last_id, after, limit)

    def all(self, chat_id: str) -> list[Message]:
        """Returns every message of every branch, parents first."""
        rows = self._db.rows("SELECT * FROM messages WHERE chat_id = ? ORDER BY id", chat_id)
        return [message_from(row) for row in rows]

    def recalled_notes(self) -> list[tuple[str, Note]]:
        """Returns every note that was recalled, with the chat in which it stands."""
        sql = """SELECT chat_id, value FROM messages, json_each(details, '$.notes')
                 WHERE instr(details, '"recalled"') AND json_extract(value, '$.source') = 'recalled'"""
        return [(chat_id, Note.model_validate_json(note)) for chat_id, note in self._db.rows(sql)]

    def versions(self, message: Message) -> list[int]:
        """Returns the ids of the message and of its edits or retries, oldest first."""
        sql = "SELECT id FROM messages WHERE chat_id = ? AND parent_id IS ? ORDER BY id"
        return [row[0] for row in self._db.rows(sql, message.chat_id, message.parent_id)]

    def newest_below(self, chat_id: str, message_id: int) -> int:
        """Returns the end of the latest branch that passes through a message."""
        sql = """WITH RECURSIVE below (id) AS (
                     SELECT ? UNION ALL
                     SELECT messages.id FROM below CROSS JOIN messages ON chat_id = ? AND parent_id = below.id)
                 SELECT max(id) FROM below"""
        return int(self._db.value(sql, message_id, chat_id))
