import json

import pytest

from pannier.chat.events import Asked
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


@pytest.mark.parametrize("name", ["native", "plain"])
@pytest.mark.parametrize(
    "text",
    [
        "add(a=2, b=3)",
        "[add(2, 3)]",
        "```tool_code\nprint(add(a=2, b=3))\n```",
        "<|tool_call_start|>[add(a=2, b=3)]<|tool_call_end|>",
        "<function=add>\n<parameter=a>\n2\n</parameter>\n<parameter=b>\n3\n</parameter>\n</function>\n</tool_call>",
        '<function=add>{"a": 2, "b": 3}</function>',
        '[TOOL_CALLS]add[ARGS]{"a": 2, "b": 3}',
        "<tool_call>add\n<arg_key>a</arg_key><arg_value>2</arg_value><arg_key>b</arg_key><arg_value>3</arg_value></tool_call>",
        f"I will add them.\n\n```json\n{LEAK}\n```",
        f"I will add them: {LEAK}",
    ],
)
def test_a_call_runs_in_the_forms_that_the_common_families_write(ollama, ask, name, text):
    ollama.say(text, "It is 5.")
    reply = ask("2 + 3?", model=name)
    assert ([call.result for call in reply.calls], reply.text) == (["5"], "It is 5.")


@pytest.mark.parametrize("name", ["native", "plain"])
@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("Write a job config", '{"name": "nightly-build", "parameters": {"branch": "main"}}'),
        ("Show me an example of a call", f"Like this: {LEAK}"),
        ("Write code that sums", "```python\nadd(2, 3)\n```"),
        ("Cite it", "[Smith](https://example.org) says so."),
    ],
)
def test_what_was_asked_for_is_the_answer_though_it_looks_like_a_call(ollama, ask, name, question, text):
    ollama.say(text)
    reply = ask(question, model=name)
    assert (reply.text, reply.calls) == (text, [])


def test_a_read_runs_again_after_a_write(ollama, conversation, settings):
    ollama.say(*(Say(calls=[(name, {})]) for name in ("visits", "add_visit", "visits")), "Now 1.")
    job = conversation.send("Count, add one, count again", settings)
    job.answer(next(event.id for event in job.events() if isinstance(event, Asked)), "once")
    assert [call.result for call in job.wait().calls] == ["0", "Done.", "1"]


def test_a_call_that_the_server_cannot_parse_is_tried_under_a_grammar(ollama, ask):
    ollama.say(Say(status=500, error="error parsing tool call: invalid character"), ADD_LIST, "It is 5.")
    assert results(ask("2 + 3?")) == [("retried", "5")]


def test_an_empty_reply_to_a_required_call_is_an_error(ollama, ask):
    ollama.say("")
    assert "A tool call was required" in ask("2 + 3?", tool_choice="required").error


def test_thinking_in_the_text_is_shown_as_thinking_and_not_sent_back(ollama, ask):
    ollama.say("<think>Greet them.</think>Hello")
    reply = ask("Hi")
    ask("And?")
    assert (reply.thinking, reply.text) == ("Greet them.", "Hello")
    assert "Greet them" not in ollama.render(ollama.requests[-1])
