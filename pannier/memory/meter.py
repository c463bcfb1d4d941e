"""How full the window is."""

from pannier.memory.past import Memory


def window_use(memory: Memory) -> dict[str, int]:
    """Returns the tokens that the next prompt starts with, by source. The room for the reply is not among them."""
    prompt = memory.prompt()
    # Turns that overflow are folded before anything is sent.
    overflow = max(prompt.tokens + memory.builder.reply_room - memory.builder.window, 0)
    return prompt.sources | {"recent": max(prompt.sources["recent"] - overflow, 0)}


def turn_count(memory: Memory) -> int:
    """Returns the length of the open branch. The fold knows its own place, so only the rest is walked."""
    fold = memory.past.fold
    sql = """WITH RECURSIVE line (id) AS (SELECT ? UNION ALL SELECT parent_id FROM messages JOIN line USING (id)
                 WHERE parent_id > ?2) SELECT count(*) FROM line WHERE id > ?2"""
    return (fold.count + int(memory.store.db.value(sql, memory.last_id, fold.through_id))) // 2
