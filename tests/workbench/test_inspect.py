import json
import shutil
import subprocess
import sys

import pytest

from pannier.chat.preview import preview
from pannier.prompts import snippets
from pannier.prompts.explain import account_for
from pannier.store.requests import Requests
from pannier.ui.prompts.inspect import _messages_html
from tests.support.scripted import Say, model

TABLES = ("requests", "request_links", "request_pieces")
LONG = "A long rule that takes a while to read. " * 100


@pytest.fixture
def db(user):
    return user.store._db


def test_each_request_is_kept_exactly_as_sent(ask, ollama, db, ledger):
    ollama.say(Say(calls=[("find_order", {"code": "A1"})]), "Leeds.", Say(status=500, error="boom"))
    replies = [ask("Where is A1? é\x85"), ask("And now?", system="Other.")]
    kept = [sent for reply in replies for sent in Requests(db).of(reply.id)]
    assert json.dumps([sent.body for sent in kept]) == json.dumps(ollama.requests)
    assert [sent.ending is not None for sent in kept] == [True, True, False]


def test_storage_grows_with_the_chat_and_goes_with_it(ask, ollama, db, user, conversation):
    ollama.models["native:latest"]["window"] = 100_000

    def size_after(turns):
        for turn in turns:
            ask(f"Message {turn}. " + "word " * 100, context=100_000)
        return sum(len(str(tuple(row))) for table in TABLES for row in db.rows(f"SELECT * FROM {table}"))

    first = size_after(range(15))
    assert size_after(range(15, 30)) < 2.1 * first
    user.store.chats.purge(conversation.chat_id)
    assert size_after([]) == 0


def timed(db, reply, **seconds):
    """Gives a reply's requests the times of a slow server."""
    for name, value in seconds.items():
        sql = "UPDATE requests SET details = json_set(details, ?, ?) WHERE message_id = ?"
        db.run(sql, f"$.ending.{name}_seconds", value, reply.id)
    return reply


@pytest.mark.parametrize(
    ("change", "read", "reason"),
    [
        ({"system": "New. " + LONG}, 30, "The system prompt changed, so about 1,0"),
        ({"system": "New. " + LONG}, 1.5, "most of the new prompt had been read ahead"),
        ({"system": LONG, "context": 2048}, 30, "The context size changed"),
        ({"system": LONG, "model": "plain"}, 30, "The model changed"),
        ({"system": LONG}, 30, "emptied the server's cache"),
        ({"system": LONG}, 1.5, "new tokens"),
    ],
)
def test_slow_reading_is_explained(ask, db, change, read, reason):
    ask("One", system=LONG)
    timed(db, ask("Two", system=LONG), read=0.5)
    assert reason in " ".join(account_for(Requests(db), timed(db, ask("Three", **change), read=read)).reasons)


def test_a_turn_shares_the_last_prompt_and_its_longest_wait_comes_first(ask, db):
    first = ask("One")
    account = account_for(Requests(db), timed(db, ask("Two"), load=4, write=9))
    assert (account.steps[0].shared_tokens, account.steps[0].shared_messages) == (first.usage.prompt_tokens, 2)
    assert account.reasons[:2] == [
        "The model wrote 1 token (9.0 s).",
        "The model had to be loaded into memory (4.0 s).",
    ]


@pytest.mark.parametrize(("write", "program"), [(snippets.as_python, sys.executable), (snippets.as_curl, "sh")])
def test_copied_code_sends_the_same_request(ask, ollama, db, write, program):
    if program == "sh" and not shutil.which("curl"):
        pytest.skip("curl is not installed")
    (sent,) = Requests(db).of(ask("It's \"$HOME\" `id` \\ é\nEND\n'''").id)
    subprocess.run([program], input=write(sent).encode(), check=True, capture_output=True)
    assert ollama.requests == [sent.body, sent.body]


def test_a_key_in_the_address_is_not_kept(ask, engine, ollama, db):
    engine.servers.ollama.chat_url = ollama.url.replace("//", "//me:hunter2@") + "/api/chat?key=hunter2"
    (sent,) = Requests(db).of(ask("Hello").id)
    assert "hunter2" not in snippets.as_curl(sent) + snippets.as_python(sent)


@pytest.fixture
def show(engine, user, settings):
    async def shown(changes):
        return await preview(await engine.dialogue(user, "", None, settings.changed(**changes)), "Hello")

    return lambda **changes: engine.run(shown(changes))


def test_the_preview_is_the_prompt_that_a_turn_then_sends(show, ask, ollama, ledger):
    shown = show(template="Q: {{ message }}")
    assert (shown.warnings, ollama.requests, ollama.read_ahead) == ([], [], [])
    ask("Hello", template="Q: {{ message }}")
    assert shown.rendered == ollama.render(ollama.requests[0])
    assert ollama.rendered[-1]["options"]["num_ctx"] == ollama.requests[0]["options"]["num_ctx"]


def test_a_template_that_loses_parts_is_reported(show, ollama, ledger):
    ollama.render = lambda body: "{find_order Looks up an order. {object <nil> <nil> [code]}} {cancel_order} Hello"
    dropped, garbled = show().warnings
    assert "drops the system prompt" in dropped
    assert "garbles the tools" in garbled


def test_a_remote_model_is_not_sent_the_chat_to_render(show, ollama):
    ollama.models["far:latest"] = model(remote_host="https://far.example")
    shown = show(model="far")
    assert (shown.rendered, ollama.rendered) == (None, [])
    assert "off this machine" in shown.why_not


def test_all_of_a_turn_is_accounted_for_and_a_later_summary_is_no_part_of_it(ask, user):
    reply, requests = ask("One"), user.store.requests
    (sent,) = requests.of(reply.id)
    for changes in ({"purpose": "choice", "ending": None, "seconds": 3}, {"purpose": "summary", "seconds": 50}):
        requests.add(reply.chat_id, reply.id, sent.model_copy(update=changes))
    reply.usage.seconds = 60
    account = account_for(requests, reply)
    assert (len(account.steps), account.in_turn, account.times["ended early"]) == (3, 2, 3)
    assert sum(account.times.values()) == pytest.approx(60)
    assert account.times["waiting"] == pytest.approx(57 - max(sent.seconds, sent.ending.write_seconds), abs=1)


def test_guided_modes_examples_are_one_collapsed_row(ask, user, ledger):
    step = account_for(user.store.requests, ask("Hello", tool_mode="guided")).steps[0]
    before, examples = _messages_html(step).split("Examples of tool use")
    assert step.sent.examples and "Be brief." in before
    assert examples.index("</details></div></details>") < examples.rindex("Hello")
