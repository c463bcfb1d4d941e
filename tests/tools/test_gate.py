import pytest

from pannier.chat.conversation import Conversation
from pannier.core.messages import Call
from tests.support.app import until
from tests.support.scripted import Say


@pytest.fixture(autouse=True)
def ran(write, tmp_path):
    """Writes the tools of these tests, and returns a function that counts the writes that ran."""
    marks = tmp_path / "marks"
    marks.touch()
    write(f"""
        import asyncio, sys, time
        def mark():
            with open({str(marks)!r}, "a") as file:
                file.write("x")
        @tool
        def echo(tags: list[str], n: int, code: str, unit: str = "kg"):
            return repr((tags, n, code, unit))
        @tool(writes=True)
        def save(text: str):
            mark()
        @tool(writes=True, timeout=0.05)
        def slow_save():
            time.sleep(5)
        @tool(writes=True)
        async def long_save():
            mark()
            await asyncio.sleep(600)
        @tool
        def refuses():
            raise ToolError("No such order.")
        @tool
        def raises():
            open("/no/such/secret/place")
        @tool
        async def exits():
            sys.exit(1)
        @tool
        def times_out_by_itself():
            raise TimeoutError("the shop did not answer")
        @tool
        def text(size: int):
            return "START " + "word " * (size // 5) + "END"
    """)
    return lambda: len(marks.read_text())


@pytest.fixture
def logged(engine):
    def whole(user=engine.owner):
        history = user.store.tool_log.calls()
        return [history.call(row["id"]) for row in reversed(history.page())]

    return whole


def answer(job, decision):
    job.answer(until(lambda: job.asked).id, decision)
    return job.wait(60)


def test_slips_are_mended_and_the_log_shows_the_repairs(start, logged):
    [call] = start(("echo", {"tags": '["a"]', "n": "2", "code": "007", "unit": None})).wait(60).calls
    assert call.result == "(['a'], 2, '007', 'kg')"
    [row] = logged()
    assert [repair.split(":")[0] for repair in row["repairs"].splitlines()] == ["tags", "n", "unit"]
    assert (row["status"], row["model"], row["chat"]) == ("ok", "native:latest", "Go on.")


def test_each_failure_is_one_result_that_the_model_can_act_on(start, ollama, logged):
    names = ("refuses", "raises", "Exits", "times_out_by_itself", "missing", "save")
    reply = start(*[(name, {}) for name in names]).wait(60)
    results = [message["content"] for message in ollama.requests[-1]["messages"] if message["role"] == "tool"]
    said = [
        "No such order.",
        "FileNotFoundError",
        "sys.exit(1)",
        "did not answer",
        "are: echo, save",
        "text is missing",
    ]
    assert all(words in result for words, result in zip(said, results, strict=True))
    assert (reply.text, [row["status"] for row in logged()]) == ("Done.", ["error"] * 6)
    assert "mine.py" in logged()[1]["traceback"].splitlines()[1]


def test_a_write_waits_and_runs_once_however_often_it_is_approved(engine, start, ran):
    job = start(("save", {"text": 5}))
    asked = until(lambda: job.asked)
    assert (asked.call.arguments, ran()) == ({"text": "5"}, 0)
    assert engine.owner.store.messages.get(job.reply.id).calls[0].status == "waiting"
    job.answer(asked.id, "once")
    job.answer(asked.id, "once")
    assert (job.wait(60).calls[0].status, ran()) == ("ok", 1)


def test_a_denied_write_does_not_run(start, ran, logged):
    reply = answer(start(("save", {"text": "a"})), "deny")
    assert (reply.calls[0].status, reply.text, ran()) == ("denied", "Done.", 0)
    assert [(row["status"], row["seconds"]) for row in logged()] == [("denied", None)]


def test_the_log_tells_how_each_call_was_allowed_and_off_stays_off(engine, offered, start, ran, logged):
    job = start(("save", {"text": "a"}))
    until(lambda: job.asked)
    engine.toolbox.rules.set(offered()["save"].key, "on", False)
    assert ("switched off" in answer(job, "once").calls[0].result, ran()) == (True, 0)
    engine.toolbox.rules.set(engine.toolbox.plugins.tools()[1].key, "on", True)
    answer(start(("save", {"text": "b"})), "once")
    answer(start(("save", {"text": "c"})), "chat")
    start(("save", {"text": "d"})).wait(60)
    told = [(row["status"], row["approval"]) for row in logged()]
    assert told == [("off", "once"), ("ok", "once"), ("ok", "chat"), ("ok", "chat")]


def test_leave_for_a_chat_covers_that_tool_in_that_chat_only(engine, ollama, settings, start, ran, write):
    answer(start(("save", {"text": "a"})), "chat")
    assert (start(("save", {"text": "b"})).wait(60).calls[0].status, ran()) == ("ok", 2)
    ollama.say(Say(calls=[("save", {"text": "c"})]))
    answer(Conversation.new(engine, engine.owner, settings).send("Save.", settings), "deny")
    write("\n@tool(writes=True)\ndef save(text: str): ...", "another.py")
    assert answer(start(("save", {"text": "d"})), "deny").calls[0].status == "denied"


def test_half_an_emoji_in_the_arguments_is_replaced(run):
    call = run("echo", tags=[], n=1, code="a\ud83d")
    assert (call.result, call.repairs) == ("([], 1, 'a?', 'kg')", ["a broken character → ?"])


def test_the_owners_rule_can_allow_a_write_or_guard_a_read(engine, offered, start, ran):
    engine.toolbox.rules.set(offered()["save"].key, "asks", False)
    engine.toolbox.rules.set(offered()["text"].key, "asks", True)
    reply = answer(start(("save", {"text": "a"}), ("text", {"size": 5})), "deny")
    assert ([call.status for call in reply.calls], ran()) == (["ok", "denied"], 1)


def test_a_write_past_its_time_limit_has_an_unknown_outcome(start):
    [call] = answer(start(("slow_save", {})), "once").calls
    assert call.status == "error"
    assert "time limit of 0.05 s. Outcome unknown" in call.result


def test_stop_ends_the_running_call_and_those_behind_it(engine, start, ran, logged):
    job = start(("long_save", {}), ("save", {"text": "a"}))
    job.answer(until(lambda: job.asked).id, "once")
    until(ran)
    # This is what a crash would leave.
    assert engine.owner.store.messages.get(job.reply.id).calls[0].status == logged()[0]["status"] == "running"
    job.stop()
    first, second = engine.owner.store.messages.get(job.wait(60).id).calls
    assert "Outcome unknown" in first.result
    assert [first.status, second.status] == ["error", "denied"]
    assert [(row["status"], row["approval"]) for row in logged()] == [("stopped", "once"), ("stopped", "")]
    assert ran() == 1


def test_stop_on_the_approval_card_denies_the_call(start, ran, logged):
    job = start(("save", {"text": "a"}))
    until(lambda: job.asked)
    assert logged()[0]["status"] == "waiting"  # which is what a kill would leave
    job.stop()
    assert (job.wait(60).calls[0].status, ran()) == ("denied", 0)


def test_a_call_that_a_crash_left_running_is_not_to_be_made_again():
    call = Call(name="save", status="running")
    assert call.settle()
    assert "Do not call it again" in call.result
    assert not call.settle()


def test_huge_results_reach_the_model_as_marked_excerpts_and_the_log_whole(start, ask, logged):
    reply = start(("text", {"size": 2_000_000}), ("text", {"size": 3_000_000}), ("text", {"size": 500})).wait(60)
    assert (reply.text, [call.excerpt for call in reply.calls]) == ("Done.", [True, True, False])
    cut = reply.calls[0].result
    assert cut.startswith("START") and cut.endswith("END") and "of 2,000,009 characters are left out" in cut
    assert len(logged()[0]["result"]) == 2_000_009
    assert ask("And now?").status == "done"


def test_a_guest_sees_no_path_and_has_a_log_of_their_own(engine, ollama, settings, offered, logged):
    engine.toolbox.rules.set(offered()["raises"].key, "shared", True)
    guest = engine.guest("guest")
    ollama.say(Say(calls=[("raises", {}), ("save", {"text": "a"})]))
    failed, unshared = Conversation.new(engine, guest, settings).send("Go.", settings).wait(60).calls
    assert failed.result == "Error: raises failed with FileNotFoundError."
    assert unshared.result == "Error: There is no tool save. The tools are: raises."
    assert ([row["traceback"] for row in logged(guest)], logged()) == (["", ""], [])


def test_a_chat_purged_during_a_call_leaves_nothing_in_the_log(engine, conversation, start, logged):
    job = start(("text", {"size": 5}), ("save", {"text": "a"}))
    until(lambda: job.asked)
    engine.owner.store.chats.purge(conversation.chat_id)
    assert answer(job, "deny").calls[1].status == "denied"
    assert (logged(), engine.owner.store._db.value("SELECT count(*) FROM tool_results")) == ([], 0)
