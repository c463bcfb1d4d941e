"""One question through several variants. The replies are versions of one turn, so any of them can be continued."""

from collections.abc import Sequence
from dataclasses import replace

from pannier.chat.job import Job
from pannier.checks.batch import Batch
from pannier.checks.variants import MAX_VARIANTS
from pannier.core.errors import PannierError
from pannier.core.messages import Chat, Message, new_id
from pannier.core.settings import Settings
from pannier.engine import Engine
from pannier.prompts.templates import expand
from pannier.store.user import User
from pannier.tools.tool import Tool


def last_turn(user: User, chat: Chat | None) -> tuple[Message, Message] | None:
    messages = user.store.messages.branch(chat.head_id, limit=2) if chat else []
    return (messages[0], messages[1]) if len(messages) == 2 else None


def _asking(tools: list[Tool]) -> list[Tool]:
    """Each variant would repeat a write, so leave that was given before does not count for it."""
    return [replace(tool, asks=True, key=new_id()) if tool.writes else tool for tool in tools]


class Comparison(Batch):
    def __init__(
        self,
        engine: Engine,
        user: User,
        variants: Sequence[Settings],
        subject: str | tuple[Message, Message],
        current: Settings | None = None,
    ) -> None:
        """`subject` is a new message, or a turn to answer again in its own chat."""
        if not 2 <= len(variants) <= MAX_VARIANTS:
            raise PannierError(f"A comparison takes 2 to {MAX_VARIANTS} variants.")
        super().__init__(engine, user, variants, current)
        self.jobs: dict[int, Job] = {}
        self._original: Message | None = None
        self._questions: dict[str, Message] = {}  # by message template, as each sends its own wording
        if isinstance(subject, str):
            self.text = subject
            if not subject.strip():
                raise PannierError("Type a message to compare.")
        else:
            self._original, reply = subject
            self.text, self.chat_id = self._original.text, reply.chat_id
            self._questions[reply.settings.template if reply.settings else ""] = self._original
        for settings in variants:
            expand(user, self.text, settings)  # refuses a bad template before anything runs

    async def _work(self) -> None:
        for index in self.order:
            if self.stopped:
                return
            settings = self.variants[index]
            writers = {tool.name for tool in await self.engine.toolbox.offered(self.user, settings) if tool.writes}
            with self.store.transaction():
                head_id = self.conversation.chat.head_id
                self.jobs[index] = self.conversation.answer(self._question(settings), settings, _asking)
                if head_id:
                    self.store.chats.move_head(self.chat_id, head_id)  # the chat stays as it is until one wins
            reply = await self._finished(self.jobs[index])
            if not self._original and any(call.name in writers and call.status != "denied" for call in reply.calls):
                # An unlisted chat is thrown away with its part of the tool log, and a write must stay on record.
                self.store.chats.restore(self.chat_id)

    def _question(self, settings: Settings) -> Message:
        if settings.template not in self._questions:
            parent_id, files = (self._original.parent_id, self._original.attachments) if self._original else (None, [])
            self._questions[settings.template] = self.conversation.add_question(parent_id, self.text, settings, files)
        return self._questions[settings.template]

    def choose(self, index: int) -> str:
        """Makes a variant's reply and settings those of the chat, and returns the chat's id."""
        self.stop()
        chats, chat_id = self.store.chats, self.conversation.chat.id
        chats.restore(chat_id)
        chats.save_settings(chat_id, self.variants[index])
        self.conversation.open_branch(self.jobs[index].reply.id)
        return chat_id
