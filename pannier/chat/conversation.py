"""What a user does to a chat: send, edit, retry, continue, switch branch. Safe to call from any thread."""

from collections.abc import Sequence
from typing import Self

from pannier.chat.job import Job
from pannier.chat.runtime import Runtime, Tools
from pannier.chat.turn import Order, run_turn
from pannier.core.errors import PannierError
from pannier.core.messages import Attachment, Chat, Message, Round
from pannier.core.settings import Settings
from pannier.core.text import shorten, storable
from pannier.prompts.templates import expand
from pannier.store.user import User

MAX_MESSAGE_CHARACTERS = 1_000_000
TITLE_WIDTH = 60
CONTINUE_PROMPT = "Continue your last reply from exactly where it stopped. Do not repeat any of it."


class Conversation:
    def __init__(self, runtime: Runtime, user: User, chat_id: str) -> None:
        self.runtime, self.user, self.chat_id = runtime, user, chat_id
        self._store = user.store

    @classmethod
    def new(cls, runtime: Runtime, user: User, settings: Settings, *, listed: bool = True) -> Self:
        return cls(runtime, user, user.store.chats.add(Chat(settings=settings, listed=listed)).id)

    @property
    def chat(self) -> Chat:
        chat = self._store.chats.get(self.chat_id)
        if chat is None:
            raise PannierError("This chat was deleted; start a new one.")
        return chat

    @property
    def jobs(self) -> list[Job]:
        return self.runtime.jobs.running(self.user.id, self.chat_id)

    def send(
        self,
        text: str,
        settings: Settings,
        attachments: Sequence[Attachment] = (),
        *,
        sent: str | None = None,
        tools: Tools = None,
    ) -> Job:
        """Saves a message at the end of the open branch and starts the reply. `sent` stands in for the template."""
        with self._store.transaction():
            question = self.add_question(self.chat.head_id, text, settings, attachments, sent)
            self._store.chats.save_settings(self.chat_id, settings)
            reply = self._add_reply(question, settings)
        return self._start(reply, Order(question, settings, tools))

    def edit(self, question: Message, text: str, settings: Settings) -> Job:
        self.stop()
        with self._store.transaction():
            edited = self.add_question(question.parent_id, text, settings, question.attachments)
            reply = self._add_reply(edited, settings)
        return self._start(reply, Order(edited, settings))

    def retry(self, reply: Message, settings: Settings) -> Job:
        self.stop()
        question, _ = self._store.messages.branch(reply.id, limit=2)
        return self.answer(question, settings)

    def go_on(self, settings: Settings) -> Job:
        """Asks for the rest of a reply that was cut by its length."""
        return self.send("Continue", settings, sent=CONTINUE_PROMPT)

    def answer(
        self,
        question: Message,
        settings: Settings,
        tools: Tools = None,
        rounds: Sequence[Round] = (),
        runs_calls: bool = True,
    ) -> Job:
        """Starts one more reply to a saved question.

        Args:
            rounds: Calls that a client has already run for this question, with their results.
            runs_calls: Otherwise the turn ends at its next calls, which stay pending for the client to run.
        """
        reply = self._add_reply(question, settings)
        reply.rounds = list(rounds)
        return self._start(reply, Order(question, settings, tools, runs_calls))

    def stop(self) -> None:
        for job in self.jobs:
            job.stop()

    def open_branch(self, message_id: int) -> None:
        self._store.chats.move_head(self.chat_id, self._store.messages.newest_below(self.chat_id, message_id))

    def add_question(
        self,
        parent_id: int | None,
        text: str,
        settings: Settings,
        attachments: Sequence[Attachment] = (),
        sent: str | None = None,
    ) -> Message:
        if len(text) > MAX_MESSAGE_CHARACTERS:
            raise PannierError(f"A message can hold {MAX_MESSAGE_CHARACTERS:,} characters; attach this as a file.")
        text = storable(text)
        sent = expand(self.user, text, settings) if sent is None else sent
        question = Message(chat_id=self.chat_id, parent_id=parent_id, role="user", text=text)
        question.sent = None if sent == text else sent
        question.attachments = list(attachments)
        if not self.chat.title:
            title = text.strip() or ", ".join(attachment.name for attachment in attachments)
            self._store.chats.rename(self.chat_id, shorten(title, TITLE_WIDTH))
        return self._store.messages.add(question)

    def _add_reply(self, question: Message, settings: Settings) -> Message:
        reply = Message(chat_id=self.chat_id, parent_id=question.id, role="assistant", status="running")
        reply.settings = settings
        with self._store.transaction():
            self._store.chats.move_head(self.chat_id, self._store.messages.add(reply).id)
        return reply

    def _start(self, reply: Message, order: Order) -> Job:
        earlier = self.jobs
        job = Job(self.runtime.loop, self.user.id, reply)
        self.runtime.jobs.add(job)
        job.start(lambda: run_turn(self.runtime, self.user, job, order, earlier))
        return job
