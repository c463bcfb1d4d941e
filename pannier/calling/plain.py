"""A chat with no tools. Earlier calls stay in its history as text, which every template can show."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pannier.calling.mode import Setup, instructions, with_hint
from pannier.calling.wording import exchange
from pannier.core.messages import Message
from pannier.prompts.grammar import for_grammar
from pannier.prompts.prompt import Head
from pannier.servers.base import WireMessage

if TYPE_CHECKING:
    from pannier.chat.turn import Turn


class Plain:
    name = "plain"

    def __init__(self, dialogue: Setup) -> None:
        self._dialogue = dialogue

    def head(self) -> Head:
        return Head(instructions(self._dialogue))

    def opening(self, text: str) -> list[WireMessage]:
        return [{"role": "user", "content": text}]

    def replay(self, question: Message, reply: Message) -> list[WireMessage]:
        asked = with_hint(self.so_far(question, reply), reply.mode_data.hint)
        return [*asked, {"role": "assistant", "content": reply.text}]

    def so_far(self, question: Message, reply: Message) -> list[WireMessage]:
        rounds = [round_.calls for round_ in reply.rounds]
        return [
            self._dialogue.asked(question, reply),
            *exchange(question.sent or question.text, rounds),
        ]

    async def answer(self, turn: Turn) -> None:
        tail = self.so_far(turn.question, turn.reply)
        await turn.request(tail, "answer", turn.write, format=for_grammar(self._dialogue.settings.output_schema))
