"""How full the window is."""

from pannier.chat.dialogue import Dialogue


def window_use(dialogue: Dialogue) -> dict[str, int]:
    """Returns the tokens that the next prompt starts with, by source. The room for the reply is not among them."""
    prompt = dialogue.prompt()
    # Turns that overflow are folded before anything is sent.
    overflow = max(prompt.tokens + dialogue.reply_room - dialogue.window, 0)
    return prompt.sources | {"recent": max(prompt.sources["recent"] - overflow, 0)}


def turn_count(dialogue: Dialogue) -> int:
    """Returns the length of the open branch. The fold knows its own place, so only the rest is walked."""
    fold = dialogue.past.fold
    sql = """WITH RECURSIVE line (id) AS (SELECT ? UNION ALL SELECT parent_id FROM messages JOIN line USING (id)
                 WHERE parent_id > ?2) SELECT count(*) FROM line WHERE id > ?2"""
    return (fold.count + int(dialogue.user.store.db.value(sql, dialogue.last_id, fold.through_id))) // 2
