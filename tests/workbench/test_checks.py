import pytest

from pannier.checks.cases import SUITES, Case, RecordedCall, faults, parse_suite
from pannier.checks.keep import add_case, case_from
from pannier.checks.replay import CheckRun, recorded
from pannier.core.errors import PannierError
from pannier.core.messages import Call, Message, Round
from pannier.prompts.presets import Preset, apply_preset, save_preset
from pannier.store.compactions import Compaction
from pannier.tools.tool import Tool
from tests.support.app import until
from tests.support.scripted import Say, model

HEAD = "pannier_checks: 1\ncases:\n"
FIND, CANCEL = (Say(calls=[(name, {"code": "A1"})]) for name in ("find_order", "cancel_order"))


@pytest.fixture
def replay(engine, user, settings):
    def run(suite):
        started = CheckRun(engine, user, suite, [settings]).start()
        until(lambda: started.done)
        assert not started.error
        return [outcome.faults for outcome in started.outcomes.values()]

    return run


def test_a_kept_reply_replays_the_same_prompts_and_runs_no_tool(
    ask, conversation, settings, ollama, user, ledger, replay
):
    ollama.say(FIND, "In Leeds.", CANCEL, "It is cancelled.", CANCEL, "It is cancelled.")
    ask("Where is A1?")
    job = conversation.send("Cancel it", settings)
    job.answer(until(lambda: job.asked).id, "once")
    add_case(user, "orders", case_from(user, job.wait(30), contains=["CANCELLED"]), "general")
    assert replay(SUITES.load(user, "orders")) == [[]]
    assert ledger() == ["find A1", "cancel A1"]
    original, replayed = ([one["content"] for one in ollama.requests[at]["messages"]] for at in (3, 5))
    assert replayed == original
    assert user.store._db.value("SELECT count(*) FROM chats") == 1


def test_a_call_with_no_recording_fails_the_case_and_does_not_run(ollama, ledger, replay):
    ollama.say(CANCEL, "Done.")
    (found,) = replay(parse_suite(HEAD + "- {message: Hi, calls: []}", "c"))
    assert (found, ledger()) == (['Called cancel_order(code="A1"), which was not expected.'], [])


def test_a_case_can_follow_the_live_reply_before_it(ollama, replay):
    ollama.say("No.", "Fine.", "007")
    cases = "- {message: a, contains: no}\n- {message: b, continues: yes, contains: no}\n- {message: c, contains: 007}"
    assert replay(parse_suite(HEAD + cases, "c")) == [[], ['The answer lacks "no".'], []]
    assert [len(body["messages"]) for body in ollama.requests] == [2, 4, 2]


def test_only_the_arguments_that_a_case_names_are_judged():
    case = Case(message="m", calls=[{"name": "f", "arguments": {"code": 42}}], not_contains="I can't")
    reply = Message(
        chat_id="", role="assistant", rounds=[Round(calls=[Call(name="f", arguments={"code": "42", "n": 1})])]
    )
    assert faults(case, reply) == []
    reply.text, reply.calls[0].arguments = "i  CAN’T", {"code": "43"}
    assert len(faults(case, reply)) == 3


def test_adding_a_case_keeps_the_comments_in_the_file(user):
    SUITES.write(user, "mine", HEAD + "  # why\n  - message: a\n    contains: b")
    add_case(user, "mine", Case(message="two\n\nlines", calls=[]), "general")
    assert "# why" in SUITES.path(user, "mine").read_text()
    assert [case.message for case in SUITES.load(user, "mine").cases] == ["a", "two\n\nlines"]


@pytest.mark.parametrize(
    ("cases", "cause"),
    [("- message: a", "checks nothing"), ("- {message: a, contain: b}", "cases › 1 › contain: no such"), ("", "cases")],
)
def test_a_file_that_would_pass_for_the_wrong_reason_is_refused(cases, cause):
    with pytest.raises(PannierError, match=cause):
        parse_suite(HEAD + cases, "c")


def test_the_command_reports_each_variant_and_exits_with_the_result(cli, ollama, tmp_path, plugins):
    (tmp_path / "terse.yaml").write_text("pannier_preset: 1\nsystem: Be terse.")
    file = tmp_path / "checks.yaml"
    file.write_text(HEAD + "- {name: Capital, message: France?, contains: Paris}\npreset: terse.yaml".replace("?", ""))
    ollama.respond = lambda body: "Paris." if body["model"] == "native:latest" else "Lyon."
    passed = cli("check", file, "--plugins", plugins)
    assert (passed.returncode, passed.stdout.splitlines()[-1]) == (0, "1 of 1 checks passed.")
    assert ollama.requests[0]["messages"][0]["content"] == "Be terse."
    failed = cli("check", file, "--plugins", plugins, "--model", "native", "--model", "plain")
    assert failed.returncode == 1
    assert 'The answer lacks "Paris".' in failed.stdout
    assert "1 of 2 checks failed" in failed.stderr


def test_the_command_sends_nothing_off_the_machine_unasked(cli, ollama):
    ollama.models["far:latest"] = model(remote_host="https://far.example")
    result = cli("check", "brainstorm", "--model", "far")
    assert (result.returncode, ollama.requests) == (1, [])
    assert "--allow-remote" in result.stderr


def test_a_kept_reply_holds_its_settings_pins_and_summary_until_a_variant_tries_others(
    ask, engine, user, ollama, conversation, settings
):
    def replayed(variant, chosen=()):
        run = CheckRun(engine, user, SUITES.load(user, "kept"), [variant], chosen=[chosen]).start()
        until(lambda: run.done)
        return ollama.requests[-1]

    first = ask("My code is K-42.")
    user.store.compactions.save(first.chat_id, Compaction(anchor_id=first.id, through_id=first.id, summary="A code."))
    user.store.pins.add_fact(first.chat_id, "Say aye.")
    user.store.pins.add_fact(None, "I sail at dawn.")
    reply = ask("Hello", system="Be a pirate.", temperature=0.2, template="Q: {{ message }}")
    original = ollama.requests[-1]
    save_preset(
        user, "other", Preset(system="Be dull.", temperature=1, tools=["none"], output_schema={"type": "array"})
    )
    add_case(user, "kept", Case(message="Hi", calls=[]), "other")
    add_case(user, "kept", case_from(user, reply), "general", reply.settings)
    base = apply_preset(user, "other", settings)
    assert replayed(base) == original
    assert replayed(base.changed(system="Try me."), {"system"})["messages"][0]["content"] == "Try me."


@pytest.mark.parametrize(("settings", "cause"), [("{model: x}", "model is not one of"), ("{top_p: 9}", "less than")])
def test_a_cases_settings_are_checked_as_a_presets_are(settings, cause):
    with pytest.raises(PannierError, match=f"line 3.*{cause}"):
        parse_suite(HEAD + f"- {{message: Hi, calls: [], settings: {settings}}}", "c")


def test_a_tool_that_sends_to_the_web_is_replayed_unasked(engine, ollama, plugins, replay):
    (plugins / "site.py").write_text(
        'from pannier import tool\n@tool(sends_to="url")\ndef read(url: str):\n    "Reads."\n    return "Live"'
    )
    engine.run(engine.toolbox.plugins.refresh())
    engine.toolbox.rules.set(engine.toolbox.entries()[0].tool.key, "on", True)
    ollama.say(Say(calls=[("read", {"url": "a"})]), "Done.")
    assert replay(parse_suite(HEAD + "- {message: Hi, calls: [{name: read, result: Kept}]}", "c")) == [[]]


def test_a_reply_from_a_table_is_not_kept_as_a_check_that_could_never_pass(ask, user):
    reply = ask("Total?")
    reply.rounds = [Round(calls=[Call(name="query_tables", status="ok")])]
    with pytest.raises(PannierError, match="cannot hold a table"):
        case_from(user, reply)


def test_checks_wait_until_the_library_is_read(ollama, tmp_path, monkeypatch, engine, user, settings):
    monkeypatch.setattr("pannier.chat.notes.WAIT_SECONDS", 0)
    (folder := tmp_path / "handbook").mkdir()
    (folder / "doors.txt").write_text("The cellar code is 4711.")
    suite = parse_suite(HEAD + "- {message: What is the cellar code, contains: OK}", "c")
    run = CheckRun(engine, user, suite, [settings.changed(library=str(folder))]).start()
    until(lambda: run.done)
    assert "4711" in str(ollama.requests[0]["messages"])


def test_a_call_that_was_made_twice_gets_its_results_in_order(engine):
    tool = recorded(Tool("count", "", {}, None), [RecordedCall(name="count", result=one) for one in "12"])
    assert [engine.run(tool.run({})) for _ in range(3)] == ["1", "2", "2"]
