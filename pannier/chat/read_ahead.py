"""Work done while the user is busy, so that the next turn waits less."""

from dataclasses import replace

from pannier.chat.dialogue import Dialogue
from pannier.memory import upkeep
from pannier.memory.past import load_past
from pannier.messages import Message


def after_turn(before: Dialogue, reply: Message) -> None:
    if before.model.remote_host:
        return

    async def work() -> None:
        dialogue = replace(before, last_id=reply.id)
        dialogue.mode = before.mode
        dialogue.past = load_past(dialogue)
        await upkeep.while_idle(dialogue)

    before.server.queue.in_background(before.user.id, work)
