"""Fills a reply: each change is published to those who watch, and saved."""

import time

from pannier.chat.events import CallChanged, Noticed, Thought, Working, Wrote
from pannier.chat.job import Job
from pannier.core.messages import Call, Round, Usage
from pannier.core.requests import Ending
from pannier.core.text import storable
from pannier.store import Store

SAVE_EVERY_SECONDS = 0.5


class Writer:
    def __init__(self, store: Store, job: Job) -> None:
        self.reply, self._store, self._job = job.reply, store, job
        self._usage = self.reply.usage = Usage()
        self._saved = time.monotonic()
        self._doing = ""

    def write(self, text: str) -> None:
        text = storable(text)
        self.reply.text += text
        self._streamed(Wrote(text))

    def think(self, text: str) -> None:
        text = storable(text)
        self.reply.thinking += text
        self._streamed(Thought(text))

    def _streamed(self, event: Wrote | Thought) -> None:
        if self._usage.first_token_seconds is None:
            self._usage.first_token_seconds = time.time() - self.reply.created
        self._doing = ""
        self._job.publish(event)
        if time.monotonic() - self._saved > SAVE_EVERY_SECONDS:
            self.save()

    def add_round(self, round_: Round) -> None:
        """What the model wrote before its calls moves into their round."""
        round_.text, round_.thinking = self.reply.text, self.reply.thinking
        self.reply.rounds.append(round_)
        self.reply.text = self.reply.thinking = ""

    def call_changed(self, call: Call) -> None:
        self.save()
        self._job.publish(CallChanged(call.model_copy(deep=True)))

    def notice(self, text: str) -> None:
        """Tells the user, in the chat, of something that Pannier did and that they may need to act on."""
        if text not in self.reply.notices:
            self.reply.notices.append(text)
            self._job.publish(Noticed(text))

    def remark(self, text: str) -> None:
        """Records, for Inspect, something that Pannier did and that needs no action."""
        if text not in self.reply.remarks:
            self.reply.remarks.append(text)

    def working(self, text: str) -> None:
        self._doing = text
        self._job.publish(Working(text))

    def show_place(self, place: int) -> None:
        if place:
            self._job.publish(Working(f"The model is busy: you are number {place} in the queue"))
        elif self._job.activity != self._doing:
            self._job.publish(Working(self._doing))

    def count(self, ending: Ending) -> None:
        self._usage.prompt_tokens = ending.prompt_tokens
        self._usage.reply_tokens += ending.reply_tokens
        self._usage.write_seconds += ending.write_seconds

    def finish(self) -> None:
        self._usage.seconds = time.time() - self.reply.created

    def save(self) -> None:
        self._saved = time.monotonic()
        self._store.messages.save(self.reply)
