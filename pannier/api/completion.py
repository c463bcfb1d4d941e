"""One request to the API, run as a turn of an unlisted chat. Its methods block, so each request has a thread."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from pannier.api.keys import Key, needs_leave
from pannier.api.report import report
from pannier.api.request import ApiError, ChatRequest, Exchange, Json, digest, joined
from pannier.chat.conversation import Conversation
from pannier.chat.events import Asked, CallChanged, Thought, Wrote
from pannier.core.errors import PannierError, PromptTooLong, ServerError
from pannier.core.messages import Call, Message, Usage, new_id
from pannier.core.settings import Settings
from pannier.defaults import starting_settings
from pannier.documents.intake import attach
from pannier.engine import Engine
from pannier.prompts.presets import apply_preset
from pannier.store.tool_log import Place
from pannier.tools.gate import Gate
from pannier.tools.tool import Tool

PRESET_PREFIX = "preset/"
# A client that names no length expects a whole answer, where the page can offer to continue.
PLAIN_MAX_TOKENS = 2048
APPROVAL_SECONDS = 120


class Completion:
    def __init__(self, engine: Engine, key: Key, request: ChatRequest, has_page: Callable[[], bool]) -> None:
        self._engine, self._store = engine, engine.owner.store
        self._key, self._request, self._has_page = key, request, has_page
        self._head = {"id": f"chatcmpl-{new_id()}", "created": int(time.time()), "model": request.model}
        self._text = ""  # as the client has it
        self._reached_stop = False
        self._key_may_run: set[str] = set()  # by name
        self._runs_calls = request.model.startswith(PRESET_PREFIX) and not request.tools
        *earlier, self._turn = request.exchanges()
        self._settings = self._find_settings()
        self._own_tools = [] if self._runs_calls else request.chosen(request.own_tools())
        tools = self._allowed if self._runs_calls else self._own_tools
        question = self._store_chat(earlier)
        conversation = Conversation(engine, engine.owner, question.chat_id)
        rounds = list(self._turn.rounds)
        self.job = conversation.answer(question, self._settings, tools, rounds=rounds, runs_calls=self._runs_calls)
        self._store.api_replies.add(self.job.reply.id, key.id, self._asked)

    def _find_settings(self) -> Settings:
        engine, name = self._engine, self._request.model
        # The page's context size, since Ollama loads the model again for another.
        settings = Settings(context=starting_settings(engine, engine.owner).context, max_tokens=PLAIN_MAX_TOKENS)
        given = engine.options.overrides
        try:
            if name.startswith(PRESET_PREFIX):
                settings = settings.changed(model=given.get("model", ""))
                settings = apply_preset(engine.owner, name.removeprefix(PRESET_PREFIX), settings)
                name = settings.model
            if not engine.servers.match(name):
                engine.run(engine.servers.find(name))
        except ServerError as error:
            raise ApiError(str(error), 502) from error
        except PannierError as error:
            raise ApiError(str(error), 404, "model_not_found", "model") from error
        settings = settings.changed(**given | {"model": name} | self._request.settings())
        return settings.changed(system=joined(settings.system, self._request.system))

    def _allowed(self, offered: list[Tool]) -> list[Tool]:
        """A tool that needs leave always asks, and `_decide` answers for the key."""
        tools = self._request.chosen(offered)
        self._key_may_run = {tool.name for tool in tools if {tool.key, tool.name} & self._key.tools}
        return [replace(tool, asks=True) if needs_leave(tool) else tool for tool in tools]

    def _store_chat(self, earlier: list[Exchange]) -> Message:
        """Returns the question to answer, after storing whatever of the client's chat is new.

        A stored turn has what the client never saw: a preset's calls, passages and compactions. To go on from it
        also repeats the prompt exactly, so the model does not read it again.
        """
        store, chain = self._store, [digest(self._key.id, self._request.model)]
        for turn in earlier:
            chain.append(turn.answered(turn.asked(chain[-1])))
        self._asked = self._turn.asked(chain[-1])
        if self._turn.rounds and (step := store.api_replies.find("asked", self._asked)):
            return store.messages.branch(step, limit=2)[0]
        known = len(earlier)
        while known and not store.api_replies.find("answered", chain[known]):
            known -= 1
        last = store.messages.get(store.api_replies.find("answered", chain[known]))
        engine, owner = self._engine, self._engine.owner
        if last:
            conversation = Conversation(engine, owner, last.chat_id)
        else:
            conversation = Conversation.new(engine, owner, self._settings, listed=False)
        try:
            for turn in earlier[known:]:
                question = self._add_question(conversation, last, turn)
                last = Message(chat_id=question.chat_id, parent_id=question.id, role="assistant", text=turn.answer)
                last.rounds = turn.rounds
                store.messages.add(last)
            return self._add_question(conversation, last, self._turn)
        except PannierError:
            if not known:
                store.chats.purge(conversation.chat_id)
            raise

    def _add_question(self, conversation: Conversation, parent: Message | None, turn: Exchange) -> Message:
        files = [attach(self._store, conversation.chat_id, name, data) for name, data in turn.files]
        sent = None if self._request.model.startswith(PRESET_PREFIX) else turn.question  # a leading / is no template
        return conversation.add_question(parent.id if parent else None, turn.question, self._settings, files, sent)

    def whole(self) -> Json:
        thinking = "".join(delta.get("reasoning_content", "") for delta in self._deltas())
        calls = self._calls_for_client()
        message: Json = {"role": "assistant", "content": self._text or (None if calls else "")}
        message |= {name: value for name, value in (("reasoning_content", thinking), ("tool_calls", calls)) if value}
        choice = {"index": 0, "message": message, "finish_reason": self._finish_reason(calls)}
        return self._head | {"object": "chat.completion", "choices": [choice]} | self._usage() | self._report()

    def chunks(self) -> Iterator[Json]:
        """Yields nothing before the first token, so that an early failure can still have its HTTP status."""
        head, role = self._head | {"object": "chat.completion.chunk"}, {"role": "assistant"}

        def chunk(delta: Json, finish_reason: str | None = None) -> Json:
            choice = {"index": 0, "delta": role | delta, "finish_reason": finish_reason}
            role.clear()
            return head | {"choices": [choice]}

        yield from map(chunk, self._deltas())
        if calls := self._calls_for_client():
            yield chunk({"tool_calls": [call | {"index": index} for index, call in enumerate(calls)]})
        yield chunk({}, self._finish_reason(calls)) | self._report()
        if self._request.stream_options.get("include_usage"):
            yield head | {"choices": []} | self._usage()

    def _deltas(self) -> Iterator[Json]:
        stops, sent, gap = list(filter(None, self._request.stop)), 0, ""
        held = max(map(len, stops), default=1) - 1  # so many characters may yet turn out to begin a stop
        for event in self.job.events():
            match event:
                case Asked():
                    self._decide(event)
                case Thought(text):
                    yield {"reasoning_content": text}
                case CallChanged() if self._runs_calls and self._request.stream:
                    gap = "\n\n" if self._text else ""
                case CallChanged() if self._runs_calls:  # words before a call are not the answer
                    self._text, sent = "", 0
                case Wrote(text) if not self._reached_stop:
                    self._text, gap = self._text + gap + text, ""
                    if found := [at for stop in stops if (at := self._text.find(stop, sent)) >= 0]:
                        self._text, self._reached_stop = self._text[: min(found)], True
                        self.job.stop()
                    if piece := self._text[sent : max(len(self._text) - held, 0)]:
                        sent += len(piece)
                        yield {"content": piece}
        if self._text[sent:]:
            yield {"content": self._text[sent:]}
        self._raise_failure()

    def _decide(self, asked: Asked) -> None:
        """Waits for the owner while a page of theirs is open. The first answer counts, so a late denial does not."""
        allowed = asked.call.name in self._key_may_run if asked.call else self._key.remote
        deadline = time.monotonic() + APPROVAL_SECONDS
        while not allowed and self.job.asked is asked and self._has_page() and time.monotonic() < deadline:
            self.job.wait(0.05)
        self.job.answer(asked.id, "once" if allowed else "deny")

    def _raise_failure(self) -> None:
        reply, failure = self.job.reply, self.job.failure
        if self._reached_stop or reply.status in ("done", "length"):
            return
        if isinstance(failure, ApiError):
            raise failure
        if isinstance(failure, PromptTooLong):
            raise ApiError(reply.error, 400, "context_length_exceeded", "messages")
        if reply.remote_host and not (self._key.remote or self._store.requests.of(reply.id)):
            raise ApiError(f"Nothing was sent to {reply.remote_host}; use a key that may send there.", 403)
        raise ApiError(reply.error or "The reply was stopped.", 502 if isinstance(failure, PannierError) else 500)

    def _calls_for_client(self) -> list[Json]:
        """Returns the calls that the client is to run. With none, the turn is over, and a later one can follow it."""
        reply = self.job.reply
        calls = [] if self._reached_stop else [call.model_copy() for call in reply.calls if call.status == "pending"]
        if not (calls or self._reached_stop):
            self._store.api_replies.set_answered(reply.id, replace(self._turn, answer=self._text).answered(self._asked))
        if calls := calls[: None if self._request.parallel_tool_calls else 1]:
            # The gate checks and logs them. All that the client's tools do here is say who runs them.
            gate = Gate(
                self._engine.owner, place=Place(reply.chat_id, reply.id, (reply.settings or self._settings).model)
            )
            self._engine.run(gate.run(self._own_tools, calls))
        return [_as_item(call) for call in calls]

    def _finish_reason(self, calls: list[Json]) -> str:
        is_cut = self.job.reply.status == "length" and not self._reached_stop
        return "tool_calls" if calls else "length" if is_cut else "stop"

    def _usage(self) -> Json:
        usage = self.job.reply.usage or Usage()
        counts = {"prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.reply_tokens}
        return {"usage": counts | {"total_tokens": sum(counts.values())}}

    def _report(self) -> Json:
        """What Pannier did that OpenAI's shape has no place for."""
        return {"pannier": {name: value for name, value in report(self.job.reply).items() if name != "reply"}}


def _as_item(call: Call) -> Json:
    function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
    return {"id": call.id, "type": "function", "function": function}
