import pytest

from pannier.chat import upkeep
from pannier.core.errors import PannierError
from pannier.core.messages import Call, Round
from pannier.memory.meter import window_use
from pannier.memory.policy import Budget, Policy, save_policy
from pannier.store.grants import Grant
from tests.memory.chats import PROSE, SUMMARY, Chatter, text_of
from tests.support.app import until
from tests.support.scripted import Say, model

DUE = 16  # filler turns that pass the trigger and still fit


def test_the_summary_request_extends_the_cached_prompt(chat):
    chat.offer_tool()
    chat.fill(DUE)
    chat.ask("Hello")
    before = chat.sent
    chat.idle()
    (request,) = chat.summary_requests
    assert request["messages"][: len(before["messages"])] == before["messages"]
    assert (request["tools"], request["options"]["num_ctx"]) == (before["tools"], 2048)
    assert (request["options"]["temperature"], request["options"]["num_predict"]) == (0, 256)


@pytest.mark.parametrize("turns", [4, 12])
def test_a_summary_request_repeats_the_chat_in_short_where_lessons_stand_before_it(chat, turns):
    chat.offer_tool()
    chat.settings = chat.settings.changed(tool_mode="guided")
    chat.add(("Where is the ferry?", "At pier 4."))
    chat.fill(turns)
    before = chat.dialogue().prompt().messages
    chat.engine.run(upkeep.compact_now(chat.dialogue()))
    *cached, request = chat.sent["messages"]
    assert cached == before
    assert "User: Where is the ferry?" in request["content"] and "Fetches" not in request["content"]
    assert ("At pier 4." in request["content"]) is (turns == 4)


def test_compaction_lands_well_below_its_trigger_and_keeps_the_head(chat):
    messages = chat.fill(DUE + 1)
    dialogue = chat.idle()
    budget, compaction = Budget.of(dialogue.memory, Policy()), dialogue.past.compaction
    assert budget.used < budget.trigger * 0.7
    chat.ask("Hello")
    assert chat.sent["messages"][0] == {"role": "system", "content": "Be brief."}
    assert SUMMARY in chat.sent["messages"][1]["content"]
    assert chat.store.compactions.marks([one.id for one in messages]) == {
        messages[compaction.count - 1].id: compaction.count
    }
    assert chat.store.messages.all(chat.id)[: len(messages)] == messages


def test_a_turn_that_fits_does_not_wait_for_a_summary(chat):
    chat.fill(DUE + 1)
    assert chat.ask("Hello").status == "done"
    assert not chat.summary_requests


def test_with_no_idle_time_the_turn_compacts(chat):
    chat.fill(21)
    reply = chat.ask("Hello")
    assert reply.text == "OK."
    assert SUMMARY in text_of(chat.sent)
    assert "compacted into a summary" in reply.notices[0]


def test_it_runs_after_a_reply_and_gives_way_to_a_new_message(engine, ollama, settings, monkeypatch):
    monkeypatch.setattr(upkeep, "PAUSE_SECONDS", 0)
    chat = Chatter(engine, ollama, settings.changed(context=2048))
    chat.fill(DUE - 1)
    ollama.say("First.", Say("- Half a summary", hold_after=1), "Second.")
    chat.ask("One")
    until(lambda: chat.summary_requests and len(ollama.script) == 1)
    assert chat.ask("Two").text == "Second."
    assert ollama.hung_up.wait(10)
    assert until(lambda: chat.dialogue().past.compaction.summary) == SUMMARY


CALLS = [Say(calls=[("fetch", {})]), Say('[{"name": "fetch", "arguments": {}}]')]
FAILURES = [Say(""), Say(thinking="Let me", done_reason="length"), Say("<think>Let me"), Say(status=500, error="no")]


@pytest.mark.parametrize("failure", [*FAILURES, Say("- Half", done_reason=None), *CALLS])
def test_a_failed_summary_changes_nothing(chat, ollama, failure):
    chat.offer_tool()
    chat.fill(DUE)
    before = chat.dialogue().prompt().messages
    ollama.say(failure)
    chat.idle()
    assert chat.summary_requests
    assert chat.dialogue().prompt().messages == before


def test_a_turn_is_answered_although_its_summary_failed(chat, ollama):
    chat.fill(21)
    ollama.say("", "Still here.")
    reply = chat.ask("Hello")
    assert reply.text == "Still here."
    assert "without a summary" in reply.notices[-1]


def test_a_long_imported_chat_answers_without_summarising(chat):
    chat.add(("My locker code is 4471.", "Noted."))
    chat.fill(1000)
    assert sum(window_use(chat.dialogue().memory).values()) <= 2048 - 512
    reply = chat.ask("What opens my locker?")
    assert len(chat.ollama.requests) == 1
    assert "without a summary" in reply.notices[0]
    assert "4471" in chat.sent["messages"][-1]["content"]


def test_an_oversized_message_gets_both_numbers_and_the_remedy(chat):
    chat.fill(3)
    text = PROSE * 290
    reply = chat.ask(text)
    assert reply.status == "error"
    assert "about 6," in reply.error and "2,048" in reply.error and "shorten it" in reply.error
    assert chat.store.messages.get(reply.parent_id).text == text
    assert not chat.ollama.requests and not chat.dialogue().past.compaction.id
    assert chat.ask("Hello").status == "done"


def test_pins_that_fill_the_window_are_named_as_the_cause(chat):
    for number in range(5):
        chat.store.pins.add_fact(chat.id, f"{number} {PROSE * 18}")
    assert "unpin" in chat.ask("Hello").error


def test_the_turn_after_a_2_mb_result_works(chat, ollama):
    chat.offer_tool()
    chat.settings = chat.settings.changed(context=4096)
    chat.result = "row 12345, " * 190_000
    for _ in range(4):
        ollama.say(Say(calls=[("fetch", {})]))
        reply = chat.ask("Fetch it")
        assert reply.status == "done" and reply.calls[0].excerpt
    assert chat.ask("And now?").status == "done"


def test_old_results_shrink_before_any_turn_is_compacted_and_stay_recallable(chat, ollama):
    chat.offer_tool()
    for ending in ("The warranty expires in 2031.", "Nothing more.", "Nothing else."):
        chat.result = PROSE * 17 + ending
        ollama.say(Say(calls=[("fetch", {})]))
        chat.ask("Fetch it")
    chat.add(("Thanks", "You are welcome."))
    dialogue = chat.idle()
    assert dialogue.past.compaction.id and len(dialogue.past.turns) == 4
    assert not chat.summary_requests
    chat.ask("When does the warranty expire?")
    assert "2031" in chat.sent["messages"][-1]["content"]


def test_a_refused_prompt_is_compacted_and_sent_again(chat, ollama):
    chat.fill(DUE)
    ollama.count = lambda body: len(ollama.render(body)) // 2
    reply = chat.ask("Hello")
    assert reply.text == "OK."
    assert "sent again" in reply.notices[0]


def test_every_n_messages(chat):
    save_policy(chat.store, Policy(every=6, keep_turns=1))
    counts = []
    for _ in range(6):
        chat.ask("Hello")
        counts.append(chat.idle().past.compaction.count)
    assert counts == [0, 0, 4, 4, 4, 10]


def test_a_summary_never_reaches_a_branch_that_it_did_not_come_from(chat):
    messages = chat.fill(DUE + 1)
    chat.idle()
    chat.conversation.edit(messages[-2], "Something else", chat.settings).wait(60)
    assert SUMMARY not in text_of(chat.sent)
    chat.conversation.open_branch(messages[-1].id)
    assert chat.dialogue().past.compaction.summary == SUMMARY


def test_a_pin_changes_the_prompt_only_once_it_is_compacted(chat):
    question, _ = chat.add(("Answer  in\nrhyme.", "Fine."))
    chat.fill(DUE + 1)
    before = chat.dialogue().prompt().messages
    chat.store.pins.toggle(question)
    assert chat.dialogue().prompt().messages == before
    prompt = chat.idle().prompt()
    assert "Answer  in\nrhyme." in prompt.messages[1]["content"]
    assert prompt.sources["pins"] > 0


def test_edit_and_regenerate(chat, ollama):
    chat.add(("My badge is QX-7781.", "Noted."))
    chat.fill(6)
    chat.engine.run(upkeep.compact_now(chat.dialogue()))
    upkeep.edit_summary(chat.dialogue(), "- The badge is QX-7781.")
    assert chat.dialogue().prompt().messages[1]["content"].count("QX-7781") == 1
    with pytest.raises(PannierError, match="shorten"):
        upkeep.edit_summary(chat.dialogue(), PROSE * 100)
    ollama.say("- Another try.")
    chat.engine.run(upkeep.regenerate(chat.dialogue()))
    assert chat.summary_requests[0] == chat.summary_requests[1]
    memory = chat.dialogue().prompt().messages[1]["content"]
    assert "Another try" in memory and "QX-7781" in memory


def test_a_remote_model_summarises_only_with_the_grant_and_on_request(chat, ollama):
    ollama.models["far:latest"] = model(remote_host="https://models.example")
    chat.settings = chat.settings.changed(model="far")
    chat.fill(DUE + 1)
    with pytest.raises(PannierError, match="Nothing was sent"):
        chat.engine.run(upkeep.compact_now(chat.dialogue()))
    chat.store.grants.add(chat.id, Grant("host", "models.example"))
    chat.idle()
    assert not ollama.requests
    assert chat.engine.run(upkeep.compact_now(chat.dialogue())).summary == SUMMARY


def test_purging_a_chat_removes_its_memory(chat):
    chat.store.pins.toggle(chat.add(("My badge is QX-7781.", "Noted."))[0])
    chat.fill(DUE + 1)
    chat.idle()
    chat.store.chats.purge(chat.id)
    assert [
        chat.store._db.value(f"SELECT count(*) FROM {name}") for name in ("compactions", "compaction_details", "pins")
    ] == [0] * 3


def test_ask_has_the_same_memory(cli, ollama):
    ollama.respond = lambda body: PROSE * 6
    messages = ["My badge is QX-7781.", *["Describe the view."] * 12, "Which badge do I have?"]
    done = cli("ask", "--model", "plain", "--no-tools", "--context", 2048, *messages)
    assert done.returncode == 0, done.stderr
    assert "Recalled: My badge is QX-7781." in done.stderr


def test_a_call_that_a_crash_left_open_gets_a_result(chat):
    chat.offer_tool()
    _, reply = chat.add(("Fetch it", ""))
    reply.status, reply.rounds = "running", [Round(calls=[Call(name="fetch", status="running")])]
    chat.store.messages.save(reply)
    assert "stopped while it ran" in text_of({"messages": chat.dialogue().prompt().messages})
