from itertools import pairwise

import pytest

from pannier.chat.conversation import CONTINUE_PROMPT, MAX_MESSAGE_CHARACTERS
from pannier.chat.events import Asked
from pannier.core.errors import PannierError
from tests.support.app import until
from tests.support.scripted import Say, model


def texts(request):
    return [message["content"] for message in request["messages"]]


def test_a_reply_is_streamed_and_saved_with_its_settings(ollama, ask, engine):
    ollama.say(Say("Hello\u0085 there.", thinking="A greeting."))
    reply = ask("Hi", temperature=0.7)
    assert (reply.text, reply.thinking, reply.status) == ("Hello\u0085 there.", "A greeting.", "done")
    assert (reply.settings.model, reply.settings.temperature) == ("native:latest", 0.7)
    assert reply.usage.prompt_tokens == ollama.count(ollama.requests[0])
    assert engine.owner.store.messages.get(reply.id) == reply


def test_the_server_is_told_never_to_truncate_and_the_window_is_the_models(ollama, ask):
    ask("Hi", context=100_000)
    [request] = ollama.requests
    assert (request["truncate"], request["shift"], request["options"]["num_ctx"]) == (False, False, 4096)


def test_each_request_extends_the_one_before(ollama, ask, plugins):
    (plugins / "codes.py").write_text(
        'from pannier import tool\n@tool\ndef get_code() -> str:\n    """Gets the code."""\n    return "K-42"\n'
    )
    ollama.say("Hello.", Say(calls=[("get_code", {})]), "It is K-42.", "K-42.")
    for text in ("Hi", "Get the code", "What was the code?"):
        ask(text)
    assert len(ollama.requests) == 4
    for before, after in pairwise(ollama.requests):
        assert ollama.render(after).startswith(ollama.render(before))
        assert after["options"]["num_ctx"] == before["options"]["num_ctx"]
    roles = [message["role"] for message in ollama.requests[-1]["messages"]]
    assert roles[-5:] == ["user", "assistant", "tool", "assistant", "user"]


@pytest.mark.parametrize(
    ("answer", "kept", "cause"),
    [
        (Say(status=500, error="runner crashed"), "", "runner crashed"),
        (Say("Half of", error="out of memory"), "Half of", "out of memory"),
        (Say("Half of", done_reason=None), "Half of", "without finishing"),
    ],
)
def test_a_broken_reply_keeps_its_text_names_the_cause_and_can_be_retried(
    ollama, ask, conversation, settings, answer, kept, cause
):
    ollama.say(answer, "Whole.")
    broken = ask("Hi")
    assert (broken.status, broken.text) == ("error", kept)
    assert cause in broken.error
    retried = conversation.retry(broken, settings).wait()
    assert retried.text == "Whole."
    assert conversation.user.store.messages.versions(retried) == [broken.id, retried.id]


def test_with_the_server_down_the_question_is_kept(ollama, ask, engine):
    ollama.stop()
    reply = ask("Keep me")
    assert "ollama serve" in reply.error
    assert engine.owner.store.messages.get(reply.parent_id).text == "Keep me"


def test_a_missing_model_names_the_installed_ones(ask):
    error = ask("Hi", model="absent").error
    assert "absent" in error
    assert "native" in error


def test_a_message_past_the_limit_is_refused(conversation, settings):
    with pytest.raises(PannierError, match="attach"):
        conversation.send("x" * (MAX_MESSAGE_CHARACTERS + 1), settings)


@pytest.mark.parametrize(("words", "kept"), [(0, ""), (2, "One two ")])
def test_stop_closes_the_connection_and_keeps_the_text(ollama, conversation, settings, words, kept):
    ollama.say(Say("One two three", hold_after=words))
    job = conversation.send("Count", settings)
    until(lambda: ollama.requests and job.reply.text == kept)
    conversation.stop()
    assert ollama.hung_up.wait(30)
    saved = conversation.user.store.messages.get(job.wait().id)
    assert (saved.status, saved.text) == ("stopped", kept)


def test_a_cut_reply_can_be_continued(ollama, ask, conversation, settings):
    ollama.say(Say("Once upon", done_reason="length"), "a time.")
    assert ask("Tell a story").status == "length"
    assert conversation.go_on(settings).wait().status == "done"
    assert texts(ollama.requests[-1])[-2:] == ["Once upon", CONTINUE_PROMPT]


def test_thinking_that_eats_the_budget_is_followed_by_an_answer(ollama, ask):
    ollama.models["thinker:latest"] = model("thinking")
    ollama.say(Say(thinking="Hmm, well", done_reason="length"), "Four.")
    reply = ask("2+2?", model="thinker")
    assert reply.text == "Four."
    assert "Thinking used up" in reply.notices[0]
    assert [request["think"] for request in ollama.requests] == [True, False]


def test_an_edit_is_a_branch_and_the_original_stays(ollama, ask, conversation, settings):
    messages = conversation.user.store.messages
    first = ask("Original")
    last = ask("Follow-up")
    conversation.edit(messages.get(first.parent_id), "Edited", settings).wait()
    assert texts(ollama.requests[-1])[1:] == ["Edited"]
    conversation.open_branch(first.parent_id)
    assert conversation.chat.head_id == last.id


def test_a_message_sent_during_a_reply_waits_for_it(ollama, conversation, settings):
    slow = Say("One two", hold_after=1)
    ollama.say(slow, "Three")
    conversation.send("First", settings)
    second = conversation.send("Second", settings)
    slow.release.set()
    assert second.wait().text == "Three"
    assert texts(ollama.requests[-1])[1:] == ["First", "One two", "Second"]


def test_a_remote_model_gets_nothing_until_it_is_allowed_and_asks_once(ollama, conversation, settings):
    ollama.models["far:latest"] = model(remote_host="https://models.example")
    far = settings.changed(model="far")
    for decision, sent in (("deny", 0), ("chat", 1)):
        job = conversation.send("Secret", far)
        asked = next(event for event in job.events() if isinstance(event, Asked))
        assert (asked.host, ollama.requests) == ("models.example", [])
        job.answer(asked.id, decision)
        job.wait()
        assert len(ollama.requests) == sent
    assert conversation.send("More", far).wait(30).status == "done"
    assert not ollama.rendered + ollama.read_ahead
