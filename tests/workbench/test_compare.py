import pytest

from pannier.checks.compare import Comparison, last_turn
from pannier.checks.variants import labels, running_order, sweep
from pannier.core.errors import PannierError
from pannier.core.settings import Settings
from pannier.documents.intake import attach
from tests.support.app import until
from tests.support.scripted import Say


@pytest.fixture
def compare(engine, user):
    def run(variants, subject="Hello"):
        started = Comparison(engine, user, variants, subject).start()
        until(lambda: started.done)
        return started

    return run


def test_variants_run_in_the_order_that_reloads_least():
    variants = [Settings(model=model, system=system) for model, system in ("ax", "bx", "ay", "ax")]
    assert running_order(variants) == [0, 3, 2, 1]
    assert running_order(variants, Settings(model="b")) == [1, 0, 3, 2]
    assert running_order(variants, Settings(model="a", system="y")) == [2, 0, 3, 1]


def test_labels_name_what_differs():
    assert labels(sweep(Settings(model="m")))[1] == "B: temperature 0.5"
    assert labels([Settings(system="x"), Settings(system="y")]) == ["A: system prompt 1", "B: system prompt 2"]


def test_the_winner_becomes_a_chat_and_other_runs_leave_nothing(compare, ollama, user, settings):
    ollama.respond = lambda body: f"At {body['options']['temperature']:g}."
    compare(sweep(settings))
    run = compare(sweep(settings))
    assert (user.store._db.value("SELECT count(*) FROM chats"), user.store.chats.recent(9)) == (1, [])
    chat = user.store.chats.get(run.choose(2))
    assert [message.text for message in user.store.messages.branch(chat.head_id)] == ["Hello", "At 1."]
    assert chat.settings.temperature == 1
    compare(sweep(settings))
    assert [listing.id for listing in user.store.chats.recent(9)] == [chat.id]


def test_the_last_turn_is_answered_again_with_its_history_and_each_template(
    compare, ask, ollama, user, conversation, settings
):
    ask("First")
    head = ask("Second")
    run = compare([settings, settings.changed(template="Q: {{ message }}")], last_turn(user, conversation.chat))
    sent = [[message["content"] for message in body["messages"][1:]] for body in ollama.requests[2:]]
    assert sent == [["First", "OK.", "Second"], ["First", "OK.", "Q: Second"]]
    assert conversation.chat.head_id == head.id
    run.choose(1)
    assert conversation.chat.head_id == run.jobs[1].reply.id


def test_each_variant_asks_before_it_writes_and_the_write_stays_on_record(engine, user, ollama, settings, ledger):
    cancel = Say(calls=[("cancel_order", {"code": "A1"})])
    ollama.say(cancel, "Done.", cancel, "Not done.")
    run = Comparison(engine, user, [settings, settings], "Cancel A1").start()
    for index, decision in enumerate(["chat", "deny"]):
        asked = until(lambda index=index: index in run.jobs and run.jobs[index].asked)
        run.jobs[index].answer(asked.id, decision)
    until(lambda: run.done)
    assert ledger() == ["cancel A1"]
    assert user.store.chats.get(run.chat_id).listed


def test_stop_ends_the_reply_and_skips_the_rest(engine, user, ollama, settings):
    ollama.say(Say("one two", hold_after=1))
    run = Comparison(engine, user, sweep(settings), "Hello").start()
    until(lambda: run.job and run.job.reply.text)
    with pytest.raises(PannierError, match="still going"):
        Comparison(engine, user, sweep(settings), "Hello").start()
    run.stop()
    until(lambda: run.done)
    assert [job.reply.status for job in run.jobs.values()] == ["stopped"]


def test_a_missing_model_fails_only_its_own_column(compare, settings):
    run = compare([settings.changed(model="gone"), settings])
    assert [run.jobs[index].reply.status for index in (0, 1)] == ["error", "done"]


def test_each_variant_can_query_the_chats_table(compare, ollama, user, conversation, settings):
    ollama.say(*[Say(calls=[("query_tables", {"sql": "SELECT SUM(price) FROM sales"})]), "Done."] * 3)
    file = attach(user.store, conversation.chat_id, "sales.csv", b"town,price\nOslo,12000\nRome,345\n")
    first = conversation.send("What is the total price?", settings, [file]).wait(30)
    run = compare([settings, settings], last_turn(user, conversation.chat))
    results = [[call.result for call in job.reply.calls] for job in run.jobs.values()]
    assert [call.status for call in first.calls] == ["ok"]
    assert results == [[call.result for call in first.calls]] * 2
