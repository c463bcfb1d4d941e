"""The Python API."""

import subprocess
import sys

import pytest

import pannier
from pannier.api import chat as chat_module
from pannier.core.errors import PannierError
from tests.support.scripted import Say


@pytest.fixture(autouse=True)
def own_engine(engine, monkeypatch):
    monkeypatch.setattr(chat_module, "_engine", lambda: engine)
    monkeypatch.setattr(chat_module, "_before_exit", lambda *_: None)  # this engine closes before the process ends


def test_functions_are_tools_and_a_write_needs_approval(ollama):
    cancelled = []

    def stock(item: str) -> int:
        """Tells the stock."""
        return 17

    @pannier.tool(writes=True)
    async def cancel(order: int) -> None:
        cancelled.append(order)

    options = {"tools": [stock, cancel], "model": "native", "tool_mode": "native"}
    chat = pannier.Chat("support", **options)
    ollama.say(Say(calls=[("stock", {"item": "mug"}), ("cancel", {"order": 7})]), "17 are left.")
    reply = chat.send("Any mug left? Cancel order 7.")
    assert (reply.text, reply.calls[0].result, reply.calls[1].status, cancelled) == ("17 are left.", "17", "denied", [])

    again = pannier.Chat(chat_id=chat.id, approve=lambda call: call.arguments == {"order": 7}, **options)
    ollama.say(Say(calls=[("cancel", {"order": 7})]), "It is cancelled.")
    assert "".join(again.stream("Please do")) == "It is cancelled."
    assert (cancelled, len(again.messages), again.settings.preset) == ([7], 4, "support")


def test_failures_raise_and_leaving_a_stream_stops_the_model(ollama):
    with pytest.raises(TypeError, match="temperature"):
        pannier.Chat(temprature=1)
    chat = pannier.Chat(model="native", tools=[])
    ollama.say(Say(status=500, error="out of memory"), Say("Never ends", hold_after=1))
    with pytest.raises(PannierError, match="out of memory"):
        chat.send("Hi")
    assert next(chat.stream("Hi")) == "Never "
    assert ollama.hung_up.wait(30)


def test_a_script_ends_quietly_and_leaves_no_empty_chat(engine):
    script = "from pannier import Chat; Chat(); print(Chat(tools=[]).send('Hi').text)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("OK.\n", "")
    assert [listing.title for listing in engine.owner.store.chats.recent(9)] == ["Hi"]
