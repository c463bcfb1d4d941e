import json

import pytest

from pannier.chat.turn import MAX_ROUNDS
from tests.support.scripted import Say, model

pytestmark = pytest.mark.usefixtures("club")

ADD = ("add", {"a": 2, "b": 3})
ADD_LIST = '[{"name": "add", "arguments": {"a": 2, "b": 3}}]'
LEAK = '{"name": "add", "parameters": {"a": 2, "b": 3}}'
SUM = {"type": "object", "properties": {"sum": {"type": "integer"}}, "required": ["sum"]}


def results(reply):
    return [(call.origin, call.result) for call in reply.calls]


@pytest.mark.parametrize(
    "text",
    [
        LEAK,
        f"```json\n{LEAK}\n```",
        f"<tool_call>\n{LEAK}\n</tool_call>",
        f"[TOOL_CALLS] [{LEAK}]",
        f"Let me see. <tool_call>{LEAK}</tool_call>",
        json.dumps({"type": "function", "function": {"name": "add", "arguments": '{"a": 2, "b": 3}'}}),
    ],
)
def test_a_leaked_call_runs_once_and_is_never_shown(ollama, conversation, settings, text):
    ollama.say(text, "It is 5.")
    job = conversation.send("2 + 3?", settings)
    shown = "".join(getattr(event, "text", "") for event in job.events())
    assert (results(job.wait()), job.reply.text) == ([("recovered", "5")], "It is 5.")
    assert "{" not in shown


@pytest.mark.parametrize("text", ['{"name": "Ida", "age": 7}', "[1, 2]", "```json\n{}\n```", "a <b> c <", "["])
def test_an_answer_that_only_looks_like_a_call_is_shown_whole(ollama, ask, text):
    ollama.say(text)
    reply = ask("Give me some data")
    assert (reply.text, reply.calls) == (text, [])


@pytest.mark.parametrize("text", ["", '{"name": "add", "arguments": {"a": 2, "b'])
def test_a_vanished_or_broken_call_is_retried_under_a_grammar(ollama, ask, text):
    ollama.say(text, ADD_LIST, "It is 5.")
    reply = ask("2 + 3?")
    assert (results(reply), reply.text) == ([("retried", "5")], "It is 5.")
    assert ["format" in request for request in ollama.requests] == [False, True, False]
    assert "under a grammar" in reply.remarks[0]


def test_a_call_that_stays_invalid_is_written_under_a_grammar(ollama, ask):
    ollama.say(Say(calls=[("add", {"a": 2})]), Say(calls=[("add", {"a": 2})]), ADD_LIST, "It is 5.")
    assert [call.status for call in ask("2 + 3?").calls] == ["error", "ok"]


def test_a_call_repeated_for_ever_runs_once_and_the_turn_ends_in_an_answer(ollama, ask):
    ollama.say(Say(calls=[("add", {"b": "3", "a": 2})]))
    ollama.respond = lambda body: '{"answer": "It is 5."}' if "format" in body else Say(calls=[ADD])
    reply = ask("2 + 3?")
    assert (results(reply), reply.text) == ([("native", "5")], "It is 5.")


def test_a_model_that_never_answers_leaves_its_results_as_the_reply(ollama, ask):
    ollama.respond = lambda body: Say(calls=[ADD])
    reply = ask("2 + 3?")
    assert (reply.status, reply.text) == ("done", "5")


def test_the_round_cap_ends_in_an_answer(ollama, ask):
    ollama.say(*(Say(calls=[("add", {"a": a, "b": 1})]) for a in range(MAX_ROUNDS)), "Enough.")
    reply = ask("Count")
    assert (len(reply.calls), reply.text) == (MAX_ROUNDS, "Enough.")
    assert "rounds" in reply.notices[0]


@pytest.mark.parametrize("text", ["", '{"name": "ad'])
def test_a_call_cut_off_by_the_reply_length_is_tried_once_with_room(ollama, ask, text):
    ollama.say(Say(text, done_reason="length"), Say(calls=[ADD]), "5.")
    reply = ask("2 + 3?", max_tokens=4)
    assert (results(reply), reply.status) == ([("native", "5")], "done")
    assert [request["options"]["num_predict"] > 4 for request in ollama.requests] == [False, True, False]


def test_with_an_output_schema_the_tool_runs_and_then_the_answer_fits(ollama, ask):
    ollama.say(Say(calls=[ADD]), "It is 5.", '{"sum": 5}')
    reply = ask("2 + 3?", output_schema=SUM)
    assert (results(reply), reply.text, reply.status) == ([("native", "5")], '{"sum": 5}', "done")
    assert [request.get("format") for request in ollama.requests] == [None, None, SUM]


def test_a_required_tool_is_called(ollama, ask):
    ollama.say(ADD_LIST, "It is 5.")
    assert results(ask("2 + 3?", tool_choice="required")) == [("guided", "5")]
    assert "format" in ollama.requests[0]


@pytest.mark.parametrize("garbles", [True, False])
def test_a_template_that_garbles_tools_gets_a_readable_list_and_is_rendered_once(ollama, ask, garbles):
    ollama.models["qwen:latest"] = model("tools", template="{{ range .Tools }}{{ .Function }}{{ end }}")
    if garbles:
        ollama.render = lambda body: "{probe A probe. {object <nil> <nil> [] {}}}"
    for _ in range(2):
        ask("Hi", model="qwen")
    assert ("Adds two numbers." in ollama.requests[-1]["messages"][0]["content"]) == garbles
    assert sum("probe" in json.dumps(body) for body in ollama.rendered) == 1


def test_a_chat_without_tools_still_holds_earlier_results(ollama, ask):
    ollama.say(Say(calls=[ADD]), "Done.")
    ask("2 + 3?")
    assert ask("And?", tool_choice="none").mode == "plain"
    assert "5" in ollama.render(ollama.requests[-1])
