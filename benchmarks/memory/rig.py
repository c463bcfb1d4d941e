"""What the memory benchmarks share: a chat in a fresh Pannier, and the plain recipe to compare it with."""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import httpx

from benchmarks.memory.script import Turns
from pannier.chat.conversation import Conversation
from pannier.chat.dialogue import Dialogue
from pannier.core.messages import Message
from pannier.core.settings import Options, Settings
from pannier.engine import Engine
from pannier.memory import compaction
from pannier.memory.policy import SUMMARY_TOKENS, Budget, Policy
from pannier.servers.ollama import url_from_host
from tests.memory.chats import add_turns
from tests.support.scripted import ScriptedOllama

WINDOW = 2048
SYSTEM = "You are a helpful assistant. Answer briefly."
PLAIN_KEPT_MESSAGES = 8
PLAIN_PROMPT = "Summarise this conversation in about five bullet points. Keep names, ids, numbers and decisions.\n\n"
# It stands in for the summaries of the replayed turns. It holds no fact, which is the worst case.
SCRIPTED_SUMMARY = """- The user asked about hobbies, nature and everyday matters.
- The assistant gave short tips, such as starting small and taking notes.
- The user mentioned things that they had read or spent time on.
- Several friends of the user came up, with their interests.
- The user also shared some personal details, which were noted."""

Wire = list[dict[str, str]]


class Chat:
    def __init__(self, engine: Engine, model: str) -> None:
        self.engine, self.store = engine, engine.owner.store
        self.settings = Settings(model=model, system=SYSTEM, context=WINDOW, temperature=0)
        self.conversation = Conversation.new(engine, engine.owner, self.settings)

    def dialogue(self) -> Dialogue:
        chat = self.conversation.chat
        return self.engine.run(self.engine.dialogue(self.engine.owner, chat.id, chat.head_id, self.settings))

    def add(self, turns: Turns) -> None:
        add_turns(self.store, self.conversation.chat_id, turns)

    def replay(self, turns: Turns) -> None:
        """Adds turns and compacts whenever that is due, as idle time would, but with the scripted summary."""
        dialogue, policy = self.dialogue(), Policy()
        for turn in turns:
            budget = Budget.of(dialogue.memory, policy)
            if compaction.is_due(dialogue.memory, policy, budget):
                summary = compaction.Summary(SCRIPTED_SUMMARY, 0, dialogue.last_id or 0)
                chosen = compaction.plan(dialogue.memory, policy, budget)
                self.engine.run(compaction.apply(dialogue.memory, chosen, summary, time.monotonic()))
            self.add([turn])
            dialogue = dialogue.at(self.conversation.chat.head_id)

    def wait_until_idle(self) -> None:
        """Does what the page does while the user reads a reply: compacts if that is due, and reads the chat ahead."""
        dialogue = self.dialogue()
        self.engine.loop.call_soon_threadsafe(lambda: self.engine.read_ahead.want(dialogue, after=dialogue.last_id))
        time.sleep(0.1)
        while dialogue.server.queue.has_background:
            time.sleep(0.1)

    def ask(self, text: str, most_tokens: int) -> Message:
        """Stops the reply early, since a lower reply length would also change the budget."""
        job = self.conversation.send(text, self.settings)
        while not job.done and len(job.reply.text) < most_tokens * 4:
            job.wait(0.05)
        job.stop()
        if job.wait().error:
            raise SystemExit(job.reply.error)
        return job.reply


@contextmanager
def fresh_engine(*, scripted: bool = False, tools: bool = False) -> Iterator[Engine]:
    with tempfile.TemporaryDirectory() as home:
        os.environ["PANNIER_HOME"] = home
        if scripted:
            os.environ["OLLAMA_HOST"] = ScriptedOllama().url
        with Engine(Options(no_tools=not tools)) as engine:
            yield engine


def wire(turns: Turns) -> Wire:
    return [
        {"role": role, "content": text}
        for turn in turns
        for role, text in zip(("user", "assistant"), turn, strict=True)
    ]


def opening(summary: str = "") -> Wire:
    return [{"role": "system", "content": SYSTEM + (f"\n\nSummary of the conversation:\n{summary}" if summary else "")}]


class Answer(NamedTuple):
    text: str
    first_token_seconds: float


def post(model: str, messages: Wire, most_tokens: int, **extra: Any) -> Answer:
    """Asks Ollama directly, with its own truncation left on."""
    options = {"num_ctx": WINDOW, "num_predict": most_tokens, "temperature": 0}
    body = {"model": model, "messages": messages, "options": options, "shift": False, **extra}
    url, started, first, text = url_from_host(os.environ.get("OLLAMA_HOST", "")), time.monotonic(), 0.0, ""
    with httpx.stream("POST", f"{url}/api/chat", json=body, timeout=900, trust_env=False) as response:
        for chunk in map(json.loads, response.raise_for_status().iter_lines()):
            first = first or time.monotonic() - started
            text += chunk.get("_debug_info", {}).get("rendered_template") or chunk["message"]["content"]
    return Answer(text, first)


def plain_summary(model: str, summary: str, messages: Wire) -> str:
    """The usual recipe: the old summary and the older messages, under a prompt of their own."""
    lines = [summary, *(f"{message['role']}: {message['content']}" for message in messages)]
    return post(model, [{"role": "user", "content": PLAIN_PROMPT + "\n".join(lines).strip()}], SUMMARY_TOKENS).text
