"""How full the window is."""

from pannier.memory.past import Memory


def window_use(memory: Memory) -> dict[str, int]:
    """Returns the tokens that the next prompt starts with, by source. The room for the reply is not among them."""
    prompt = memory.prompt()
    # Turns that overflow are compacted before anything is sent.
    overflow = max(prompt.tokens + memory.builder.reply_room - memory.builder.window, 0)
    return prompt.sources | {"recent": max(prompt.sources["recent"] - overflow, 0)}


def turn_count(memory: Memory) -> int:
    """Returns the length of the open branch. The compaction knows its own place, so only the rest is walked."""
    compaction = memory.past.compaction
    return (
        compaction.count + len(list(memory.store.messages.ids_back(memory.last_id, after=compaction.through_id)))
    ) // 2
