from itertools import pairwise

import pytest

from pannier.chat.conversation import Conversation
from pannier.chat.read_ahead import MAX_MISSES, SMALLEST_PIECE
from tests.support.app import until
from tests.support.scripted import Handler, Say, model


@pytest.fixture
def want(engine, conversation, settings):
    async def wish(draft, user, settings):
        last_id = conversation.chat.head_id if user.is_owner else None
        dialogue = await engine.dialogue(user, conversation.chat_id, last_id, settings)
        engine.read_ahead.want(dialogue, draft)
        return dialogue.server.queue.has_background

    return lambda draft="", user=engine.owner, **changes: engine.run(wish(draft, user, settings.changed(**changes)))


def pieces(ollama):
    return [body["prompt"] for body in ollama.read_ahead]


def test_a_draft_is_read_in_growing_pieces_of_the_real_prompt(ollama, want, ask):
    system = "A long system prompt. " * 40
    want("Where is my parcel?", system=system)
    until(lambda: pieces(ollama) and pieces(ollama)[-1].endswith("assistant\n"))
    ask("Where is my parcel?", system=system)
    read, [real] = pieces(ollama), ollama.requests
    assert len(read[0]) == SMALLEST_PIECE
    assert ollama.render(real) in read
    assert all(later.startswith(earlier) for earlier, later in pairwise(read))
    assert {(body["options"]["num_predict"], body["options"]["num_ctx"]) for body in ollama.read_ahead} == {(1, 4096)}


def test_what_the_server_holds_is_never_cut_short(ollama, ask):
    ollama.say("A reply that the server has cached.")
    ask("Hi")
    until(lambda: pieces(ollama))
    assert "A reply that the server has cached." in pieces(ollama)[0]


def test_a_draft_is_stored_nowhere(ollama, want, home):
    want("never sent words")
    until(lambda: any("never sent words" in piece for piece in pieces(ollama)))
    assert not [file for file in home.rglob("*") if file.is_file() and b"never sent" in file.read_bytes()]


def test_nothing_is_read_ahead_on_a_remote_model(ollama, want):
    ollama.models["big:cloud"] = model()
    assert not want("secret", model="big:cloud")


def test_nothing_is_read_ahead_during_a_turn_or_over_another_users_cache(ollama, want, engine, settings):
    guest, slow = engine.guest("guest"), Say("One two", hold_after=1)
    ollama.say(slow)
    job = Conversation.new(engine, guest, settings).send("Hi", settings)
    until(lambda: job.reply.text)
    assert not want("draft", user=guest)
    slow.release.set()
    job.wait()
    want("the owner's draft")
    until(lambda: not engine.servers.ollama.queue.has_background)
    assert not [body for body in ollama.rendered if "owner's draft" in str(body)]


def test_a_real_request_does_not_wait_for_reading_ahead(ollama, want, ask):
    ollama.routes["/api/generate"] = lambda handler, body: (ollama.read_ahead.append(body), handler.hold(Say()))
    want("a draft")
    until(lambda: ollama.read_ahead)
    assert ask("Hi").status == "done"
    assert ollama.hung_up.wait(30)


def test_reading_ahead_stops_for_a_model_that_reads_it_all_again(engine, ollama, want, ask, monkeypatch):
    line = Handler.line

    def slow_to_read(handler, data):
        line(handler, data | {"prompt_eval_duration": 20 * 10**9} if data.get("done") else data)

    monkeypatch.setattr(Handler, "line", slow_to_read)
    for number in range(MAX_MISSES + 2):
        before = len(ollama.read_ahead)
        want(f"Question {number}?")
        until(lambda: not engine.servers.ollama.queue.has_background)
        was_read = len(ollama.read_ahead) > before
        ask(f"Question {number}?")
    assert ollama.read_ahead and not was_read
