"""Pannier in a script or a notebook: `from pannier import Chat`."""

import concurrent.futures.thread  # noqa: F401  (see _before_exit)
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from pannier.chat.conversation import Conversation
from pannier.chat.events import Asked, Wrote
from pannier.core.errors import PannierError
from pannier.core.messages import Call, Message
from pannier.core.settings import Options, Settings
from pannier.defaults import fresh_settings
from pannier.documents import intake
from pannier.engine import Engine
from pannier.prompts.presets import apply_preset
from pannier.tools.function import function_tool


def open_chat(engine: Engine, options: Options, chat_id: str | None, **changes: Any) -> tuple[Conversation, Settings]:
    """Returns a new or a saved chat, once its model is found and its tools are loaded."""
    owner = engine.owner
    saved = owner.store.chats.get(chat_id) if chat_id else None
    if chat_id and (saved is None or saved.deleted):
        raise PannierError(f"There is no chat {chat_id}; `pannier export --list` shows the ones there are.")
    settings = saved.settings if saved else fresh_settings(engine, owner)
    if options.preset:
        settings = apply_preset(owner, options.preset, settings)
    settings = settings.changed(**options.overrides | changes)
    engine.ready.result()
    engine.run(engine.servers.find(settings.model))
    engine.run(engine.toolbox.settled())
    engine.run(engine.toolbox.offered(owner, settings))
    return Conversation(engine, owner, saved.id) if saved else Conversation.new(engine, owner, settings), settings


def drop_if_empty(conversation: Conversation) -> None:
    chats = conversation.user.store.chats
    if (chat := chats.get(conversation.chat_id)) and chat.head_id is None:
        chats.purge(chat.id)


def _before_exit(work: Callable[[], None]) -> None:
    """`atexit` comes after thread pools have stopped, and the engine needs one to close. The latest runs first."""
    threading._register_atexit(work)  # type: ignore[attr-defined]


@cache
def _engine() -> Engine:
    engine = Engine()
    _before_exit(engine.close)
    return engine


class Chat:
    """A chat with a local model, saved and listed like any other. Failures raise PannierError.

    Args:
        preset: The name of a preset to start from.
        tools: Functions for the model to call, in place of the preset's tools. They run in this process.
        approve: Gets each call of a tool that writes, and returns whether it may run. By default none may.
        allow_remote: Lets the chat go to a model that is not on this machine.
        chat_id: A saved chat to continue.
        settings: Such as `model`, `system`, `temperature`, `max_tokens` or `output_schema`.
    """

    def __init__(
        self,
        preset: str | None = None,
        *,
        tools: Sequence[Callable[..., Any]] | None = None,
        approve: Callable[[Call], bool] = lambda call: False,
        allow_remote: bool = False,
        chat_id: str | None = None,
        **settings: Any,
    ) -> None:
        if unknown := settings.keys() - Settings.model_fields.keys():
            raise TypeError(f"There is no setting {min(unknown)}; use one of {', '.join(Settings.model_fields)}.")
        self._tools = None if tools is None else [function_tool(function) for function in tools]
        self._approve, self._allow_remote = approve, allow_remote
        self._conversation, self.settings = open_chat(_engine(), Options(preset=preset), chat_id, **settings)
        self.id, self._store = self._conversation.chat_id, _engine().owner.store
        _before_exit(lambda: drop_if_empty(self._conversation))

    @property
    def messages(self) -> list[Message]:
        """The chat so far, oldest first. A reply has `text`, `calls`, `figures`, `notices` and `usage`."""
        return self._store.messages.branch(self._conversation.chat.head_id)

    def send(self, text: str, attach: Sequence[str | Path] = ()) -> Message:
        """Returns the whole reply."""
        for _ in self.stream(text, attach):
            pass
        return self._job.reply

    def stream(self, text: str, attach: Sequence[str | Path] = ()) -> Iterator[str]:
        """Yields the reply's text as it is written. To leave the loop stops the model."""
        files = [intake.attach(self._store, self.id, path.name, path.read_bytes()) for path in map(Path, attach)]
        job = self._job = self._conversation.send(text, self.settings, files, tools=self._tools)
        try:
            for event in job.events():
                if isinstance(event, Wrote):
                    yield event.text
                elif isinstance(event, Asked):
                    allowed = self._approve(event.call) if event.call else self._allow_remote
                    job.answer(event.id, "once" if allowed else "deny")
        finally:
            job.stop()
        if job.reply.error:
            raise PannierError(job.reply.error)
