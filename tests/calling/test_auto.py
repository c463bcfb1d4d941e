import pytest

from pannier.checks.mode_check import TASKS, auto_mode, run_check, saved_check
from pannier.core.errors import PannierError
from tests.support.scripted import Say


def check(engine, name):
    return engine.run(run_check(engine, name, lambda share, text: None))


def test_before_a_check_the_capability_and_the_size_decide(club, small, ask):
    assert [ask("Hi", model=name).mode for name in ("native", small, "plain")] == ["native", "guided", "guided"]
    assert ask("Hi", model=small, tool_mode="native").mode == "native"
    assert ask("Hi", model="plain", tool_mode="native").mode == "guided"


def test_a_small_model_that_does_better_natively_keeps_native_mode(ollama, engine, small):
    def respond(body):
        last = body["messages"][-1]
        if last["role"] == "tool":
            return last["content"]
        is_asked = "tools" in body and last["content"] == TASKS[0].question
        return Say(calls=[("flight_gate", {"flight": "QF-81"})]) if is_asked else "Pardon?"

    ollama.respond = respond
    outcome = check(engine, small)
    _, info = engine.run(engine.servers.find(small))
    assert (outcome.native, outcome.guided, auto_mode(engine.owner.store.preferences, info)) == (1, 0, "native")
    assert saved_check(engine.owner.store.preferences, info) == outcome
    assert engine.owner.store.db.value("SELECT count(*) FROM chats") == 0


def test_a_server_that_fails_leaves_no_verdict(ollama, engine):
    ollama.respond = lambda body: Say(status=500, error="out of memory")
    with pytest.raises(PannierError, match="out of memory"):
        check(engine, "native")
    assert saved_check(engine.owner.store.preferences, engine.run(engine.servers.find("native"))[1]) is None
