"""Over random chats: no prompt exceeds the budget, no call loses its result, and undo restores the prompt."""

import json
import random

import pytest

from pannier.chat import upkeep
from pannier.chat.requester import Requester
from pannier.core.errors import PannierError
from tests.memory.chats import PROSE, is_summary_request
from tests.support.scripted import Say

PIECES = [PROSE, "My order is AB-1234. ", "今天的天气很好。", "if (x[3] > 7) { y++; }\n", "Ask Maria Keller. "]
WINDOWS = [768, 1024, 2048, 4096]


class Walk:
    def __init__(self, chat, seed):
        self.chat, self.random, self.undone = chat, random.Random(seed), 0
        chat.offer_tool()
        if seed % 3 == 2:
            chat.settings = chat.settings.changed(tool_mode="guided")
        chat.ollama.respond = self.respond
        self.resize()

    def text(self, *sizes):
        return "".join(self.random.choices(PIECES, k=self.random.choice(sizes)))

    def respond(self, body):
        if is_summary_request(body):
            return self.random.choice(["", "- " + self.text(1, 4), "- Short."])
        if self.random.random() < 0.3:
            self.chat.result = self.text(1, 20, 2000)
            calls = [("fetch", {"page": self.random.random()}) for _ in range(self.random.randint(1, 2))]
            written = json.dumps([{"name": name, "arguments": arguments} for name, arguments in calls])
            return Say(calls=calls) if body.get("tools") else written
        return self.text(1, 3, 8)

    def branch(self):
        return self.chat.store.messages.branch(self.chat.conversation.chat.head_id)

    def send(self):
        reply = self.chat.ask(self.text(1, 2, 6, 15, 150))
        assert reply.status == "done" or "context window of" in reply.error, reply.error

    def edit(self):
        self.chat.conversation.edit(self.random.choice(self.branch()[-8::2]), self.text(2), self.chat.settings).wait(60)

    def switch(self):
        self.chat.conversation.open_branch(self.random.choice(self.chat.store.messages.all(self.chat.id)).id)

    def pin(self):
        message = self.random.choice(self.branch())
        if len(message.text) < 400:
            self.chat.store.pins.toggle(message)
        self.chat.store.pins.add_fact(self.chat.id, self.random.choice(PIECES[1:]))

    def resize(self):
        self.chat.settings = self.chat.settings.changed(context=self.random.choice(WINDOWS), max_tokens=200)

    def compact_and_undo(self):
        before = self.chat.dialogue().prompt().messages
        try:
            self.chat.engine.run(upkeep.compact_now(self.chat.dialogue()))
        except PannierError:
            pass
        else:
            self.chat.store.compactions.set_undone(self.chat.dialogue().past.compaction.id, True)
        assert self.chat.dialogue().prompt().messages == before


@pytest.mark.parametrize("seed", range(6))
def test_random_chats(chat, ollama, monkeypatch, seed):
    faults, send = [], Requester.send

    async def checked(turn, prompt, purpose, *arguments, **changes):
        dialogue, text = turn.dialogue, "\n".join(message["content"] for message in prompt.messages)
        if prompt.tokens + changes.get("max_tokens", dialogue.memory.builder.reply_room) > dialogue.window:
            faults.append(f"{purpose} is over the budget")
        on_branch = {None, *(message.id for message in chat.store.messages.branch(dialogue.last_id))}
        pinned = [pin.text for pin in chat.store.pins.of(chat.id) if pin.message_id in on_branch]
        if purpose != "summary" and not all(one in text for one in pinned):
            faults.append("a pin is missing")
        return await send(turn, prompt, purpose, *arguments, **changes)

    monkeypatch.setattr(Requester, "send", checked)
    walk = Walk(chat, seed)
    walk.send()
    steps = [
        *[walk.send] * 9,
        chat.idle,
        chat.idle,
        walk.edit,
        walk.switch,
        walk.pin,
        walk.resize,
        walk.compact_and_undo,
    ]
    for _ in range(70):
        walk.random.choice(steps)()

    assert not faults
    assert chat.store._db.value("SELECT count(*) FROM compactions")
    for body in ollama.requests:
        assert body["truncate"] is False
        assert ollama.count(body) <= body["options"]["num_ctx"]
        calls = [call["id"] for message in body["messages"] for call in message.get("tool_calls", [])]
        assert calls == [message["tool_call_id"] for message in body["messages"] if message["role"] == "tool"]
