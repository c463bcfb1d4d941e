"""The stored record of each compaction."""

import json
import sqlite3
import time

from pydantic import BaseModel, Field

from pannier.memory.details import Detail
from pannier.store import Store

# Ids stand in columns, never in the JSON, so that an import can renumber them.
_LINKS = ("previous_id", "anchor_id", "through_id", "shrunk_id")


class Fold(BaseModel):
    """All that stands in for the start of a branch. It needs no earlier fold, so a prompt reads only one."""

    id: int = 0  # 0 stands for a branch that was never folded
    previous_id: int = 0
    anchor_id: int = 0  # the last message that the summary may have drawn on
    through_id: int = 0  # the last message that left the prompt
    shrunk_id: int = 0  # the last reply whose tool results and notes were cut down
    count: int = 0  # messages up to through_id
    unsummarised: int = 0  # of those that this fold added
    elsewhere: frozenset[int] = frozenset()  # the chat's messages before anchor_id that are on other branches
    summary: str = ""
    edited: bool = False
    details: list[Detail] = []  # also those that the summary holds, since the next one may drop them
    tokens_before: int = 0
    tokens_after: int = 0
    seconds: float = 0
    created: float = Field(default_factory=time.time)


def _fold(store: Store, rows: list[sqlite3.Row]) -> Fold:
    if not rows:
        return Fold()
    row, db = rows[0], store.db
    details = db.rows("SELECT message_id, record FROM fold_details WHERE fold_id = ? ORDER BY id", row["id"])
    return Fold(
        **json.loads(row["record"]) | {name: row[name] or 0 for name in ("id", *_LINKS)},
        details=[Detail(message_id=message_id, **json.loads(record)) for message_id, record in details],
        elsewhere=frozenset(
            one[0] for one in db.rows("SELECT message_id FROM fold_elsewhere WHERE fold_id = ?", row["id"])
        ),
    )


def get_fold(store: Store, fold_id: int) -> Fold:
    return _fold(store, store.db.rows("SELECT * FROM folds WHERE id = ?", fold_id))


def fold_in_force(store: Store, chat_id: str, last_id: int | None) -> Fold:
    """Returns the fold nearest to the end of a branch, walking back no further than to it."""
    sql = """WITH RECURSIVE line (id) AS (
                 SELECT ?1 UNION ALL SELECT parent_id FROM line JOIN messages USING (id)
                 WHERE parent_id >= (SELECT min(anchor_id) FROM folds WHERE chat_id = ?2 AND NOT undone)
                 AND NOT EXISTS (SELECT 1 FROM folds WHERE anchor_id = line.id AND NOT undone))
             SELECT * FROM folds WHERE anchor_id = (SELECT min(id) FROM line) AND NOT undone
             ORDER BY id DESC LIMIT 1"""
    return _fold(store, store.db.rows(sql, last_id, chat_id))


def history(store: Store, latest: Fold, limit: int) -> list[Fold]:
    """Returns a fold and those that led to it, newest first."""
    found: list[Fold] = []
    while latest.id and len(found) < limit:
        found.append(latest)
        latest = get_fold(store, latest.previous_id)
    return found


def save_fold(store: Store, chat_id: str, fold: Fold) -> None:
    """Stores a new or changed fold. Does nothing if its chat was purged meanwhile."""
    record = fold.model_dump_json(exclude={"id", "details", "elsewhere", *_LINKS})
    with store.db.transaction() as db:
        if store.chats.get(chat_id) is None:
            return
        sql = """INSERT INTO folds VALUES (?, ?, ?, ?, ?, ?, 0, ?)
                 ON CONFLICT (id) DO UPDATE SET record = excluded.record RETURNING id"""
        fold.id = store.db.value(sql, fold.id or None, chat_id, *(getattr(fold, one) or None for one in _LINKS), record)
        db.execute("DELETE FROM fold_details WHERE fold_id = ?", [fold.id])
        details = [(fold.id, one.message_id, one.model_dump_json(exclude={"message_id"})) for one in fold.details]
        db.executemany("INSERT INTO fold_details VALUES (NULL, ?, ?, ?)", details)
        db.executemany("INSERT OR IGNORE INTO fold_elsewhere VALUES (?, ?)", [(fold.id, one) for one in fold.elsewhere])


def undo_fold(store: Store, fold_id: int) -> None:
    # The row stays, because a fold on another branch may have followed from it.
    store.db.run("UPDATE folds SET undone = 1 WHERE id = ?", fold_id)
