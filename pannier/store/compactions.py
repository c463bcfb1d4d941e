"""The record of each compaction."""

import json
import time
from collections.abc import Iterable

from pydantic import BaseModel, Field

from pannier.store.database import Database
from pannier.store.messages import Messages

# Ids stand in columns, never in the JSON, so that an import can renumber them.
_LINKS = ("previous_id", "anchor_id", "through_id", "shrunk_id")


class Detail(BaseModel):
    """A sentence that holds something a later question may need. A bare value would mean nothing to the model."""

    message_id: int
    speaker: str
    text: str
    values: list[str]
    worth: float
    kept: bool = False  # it is in the prompt

    @property
    def line(self) -> str:
        return f"{self.speaker}: {self.text}"

    @property
    def from_model(self) -> bool:
        return self.speaker == "Assistant"


class Compaction(BaseModel):
    """All that stands in for the start of a branch. It needs no earlier one, so a prompt reads only one."""

    id: int = 0  # 0 stands for a branch that was never compacted
    previous_id: int = 0
    anchor_id: int = 0  # the last message that the summary may have drawn on
    through_id: int = 0  # the last message that left the prompt
    shrunk_id: int = 0  # the last reply whose tool results and notes were cut down
    count: int = 0  # messages up to through_id
    unsummarised: int = 0  # of those that this compaction added
    elsewhere: frozenset[int] = frozenset()  # the chat's messages before anchor_id that are on other branches
    summary: str = ""
    edited: bool = False
    details: list[Detail] = []  # also those that the summary holds, since the next one may drop them
    tokens_before: int = 0
    tokens_after: int = 0
    seconds: float = 0
    created: float = Field(default_factory=time.time)

    def covers(self, message_id: int) -> bool:
        """Says whether a message of the chat is among those that left the prompt."""
        return message_id <= self.through_id and message_id not in self.elsewhere


class Compactions:
    def __init__(self, db: Database) -> None:
        self._db, self._messages = db, Messages(db)

    def get(self, compaction_id: int) -> Compaction:
        rows = self._db.rows("SELECT * FROM compactions WHERE id = ?", compaction_id)
        if not rows:
            return Compaction()
        sql = "SELECT message_id, record FROM compaction_details WHERE compaction_id = ? ORDER BY id"
        details = [Detail(message_id=row[0], **json.loads(row[1])) for row in self._db.rows(sql, compaction_id)]
        sql = "SELECT message_id FROM compaction_elsewhere WHERE compaction_id = ?"
        elsewhere = frozenset(row[0] for row in self._db.rows(sql, compaction_id))
        links = {name: rows[0][name] or 0 for name in ("id", *_LINKS)}
        return Compaction(**json.loads(rows[0]["record"]) | links, details=details, elsewhere=elsewhere)

    def in_force(self, chat_id: str, last_id: int | None) -> Compaction:
        """Returns the compaction nearest to the end of a branch."""
        return self.get(self._nearest(chat_id, last_id, "undone = 0"))

    def undone_after(self, chat_id: str, last_id: int | None, in_force: Compaction) -> int:
        """Returns the id of the compaction that Undo took off this branch last, or 0."""
        return self._nearest(chat_id, last_id, "undone = 1 AND previous_id IS ?", in_force.id or None)

    def _nearest(self, chat_id: str, last_id: int | None, condition: str, *values: int | None) -> int:
        """Tries the newest first, and walks back no further than to the one that is on the branch."""
        sql = f"""SELECT id, anchor_id FROM compactions WHERE chat_id = ? AND anchor_id <= ? AND {condition}
                  ORDER BY anchor_id DESC, id DESC LIMIT 1"""
        while rows := self._db.rows(sql, chat_id, last_id, *values):
            oldest = min(self._messages.ids_back(last_id, after=rows[0]["anchor_id"] - 1), default=None)
            if oldest == rows[0]["anchor_id"]:
                return int(rows[0]["id"])
            last_id = self._db.value("SELECT parent_id FROM messages WHERE id = ?", oldest)
        return 0

    def history(self, latest: Compaction, limit: int) -> list[Compaction]:
        """Returns a compaction and those that led to it, newest first."""
        found: list[Compaction] = []
        while latest.id and len(found) < limit:
            found.append(latest)
            latest = self.get(latest.previous_id)
        return found

    def marks(self, message_ids: Iterable[int]) -> dict[int, int]:
        """For the end of a branch, returns each message at which it was compacted, with the count up to there."""
        shown = set(message_ids)
        sql = """SELECT through_id, json_extract(record, '$.count') FROM compactions
                 WHERE anchor_id IN (SELECT value FROM json_each(?)) AND NOT undone"""
        return {through: count for through, count in self._db.rows(sql, json.dumps(list(shown))) if through in shown}

    def ids_between(self, chat_id: str, after: int, before: int) -> set[int]:
        """Returns the ids of a chat's messages in a range, on any branch."""
        sql = "SELECT id FROM messages WHERE id > ? AND id < ? AND +chat_id = ?"
        return {row[0] for row in self._db.rows(sql, after, before, chat_id)}

    def save(self, chat_id: str, compaction: Compaction) -> None:
        """Stores a new or changed compaction. Does nothing if its chat was purged meanwhile."""
        record = compaction.model_dump_json(exclude={"id", "details", "elsewhere", *_LINKS})
        with self._db.transaction() as connection:
            if not self._db.value("SELECT 1 FROM chats WHERE id = ?", chat_id):
                return
            if not self._db.run("UPDATE compactions SET record = ? WHERE id = ?", record, compaction.id).rowcount:
                links = [getattr(compaction, name) or None for name in _LINKS]
                sql = "INSERT INTO compactions VALUES (NULL, ?, ?, ?, ?, ?, 0, ?)"
                compaction.id = self._db.insert(sql, chat_id, *links, record)
                elsewhere = [(compaction.id, one) for one in compaction.elsewhere]
                connection.executemany("INSERT INTO compaction_elsewhere VALUES (?, ?)", elsewhere)
            self._db.run("DELETE FROM compaction_details WHERE compaction_id = ?", compaction.id)
            for detail in compaction.details:
                values = compaction.id, detail.message_id, detail.model_dump_json(exclude={"message_id"})
                self._db.run("INSERT INTO compaction_details VALUES (NULL, ?, ?, ?)", *values)

    def set_undone(self, compaction_id: int, undone: bool) -> None:
        """The row stays, so that it can be restored, and because one on another branch may have followed from it."""
        self._db.run("UPDATE compactions SET undone = ? WHERE id = ?", undone, compaction_id)
