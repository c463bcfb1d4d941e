import json

import pytest

from pannier.core.errors import PromptTooLong, ServerError


def fragment(arguments, index=0, name=None):
    opening = {"id": f"id-{name}", "function": {"name": name, "arguments": arguments}}
    return {"tool_calls": [{"index": index} | (opening if name else {"function": {"arguments": arguments}})]}


@pytest.fixture(autouse=True)
def box(add):
    return add()


def test_a_turn_streams_text_and_thinking_with_token_counts(openai, ask):
    openai.reply({"reasoning_content": "Hm."}, "Hello ", "there.")
    reply = ask("Hi", model="box::big")
    assert (reply.text, reply.thinking, reply.status, reply.remote_host) == ("Hello there.", "Hm.", "done", "")
    assert (reply.usage.prompt_tokens, reply.usage.reply_tokens) == (11, 7)
    assert (openai.requests[0]["model"], openai.requests[0]["max_tokens"]) == ("big", 512)


@pytest.mark.parametrize("second_index", [1, 0, None])
def test_calls_are_put_together_from_fragments(openai, complete, second_index):
    openai.reply(fragment('{"a"', name="add"), fragment(": 1}"), fragment("", second_index, "now"), finish="tool_calls")
    assert complete().calls == [{"name": "add", "arguments": {"a": 1}}, {"name": "now", "arguments": {}}]


@pytest.mark.parametrize("begun", ["", '{"a": '])
def test_a_call_that_was_cut_off_does_not_run(openai, complete, begun):
    openai.reply(fragment(begun, name="add"), finish="length")
    whole = complete()
    assert (whole.calls, whole.text, whole.cut) == ([], "", True)


def test_a_call_with_broken_arguments_is_handed_on_as_text(openai, complete):
    openai.reply(fragment("{a: 1}", name="add"))
    assert complete().text.strip() == '{"name": "add", "arguments": {a: 1}}'


def test_calls_images_schemas_and_logprobs_take_openais_shape(openai, complete):
    openai.reply("{}")
    messages = [
        {"role": "user", "content": "Look", "images": ["/9j/AA"]},
        {
            "role": "assistant",
            "content": "",
            "tool_calls": [{"id": "c", "function": {"name": "f", "arguments": {"a": 1}}}],
        },
        {"role": "tool", "content": "2", "tool_name": "f", "tool_call_id": "c"},
    ]
    complete(messages=messages, format={"type": "object"}, logprobs=3)
    body = openai.requests[0]
    question, call, result = body["messages"]
    assert question["content"][1]["image_url"]["url"] == "data:image/jpeg;base64,/9j/AA"
    assert json.loads(call["tool_calls"][0]["function"]["arguments"]) == {"a": 1}
    assert result == {"role": "tool", "content": "2", "tool_call_id": "c"}
    assert (body["response_format"]["json_schema"]["schema"], body["top_logprobs"]) == ({"type": "object"}, 3)


def test_an_unknown_service_gets_only_standard_fields(openai, add, complete):
    openai.entries = [{"id": "big", "owned_by": "acme"}]
    add(name="cloud")
    openai.reply("Hi")
    complete("cloud::big", options={"stop": ["x"], "top_k": 1})
    standard = {"model", "messages", "stream", "stream_options", "temperature", "top_p", "max_tokens", "stop"}
    assert set(openai.requests[0]) == standard


def test_a_stream_without_an_end_keeps_its_text(openai, ask):
    openai.reply("Half", finish=None)
    reply = ask("Hi", model="box::big")
    assert (reply.text, reply.status) == ("Half", "error")
    assert "without finishing" in reply.error


@pytest.mark.parametrize(
    ("message", "raised"),
    [
        ("This model's maximum context length is 4096 tokens", PromptTooLong),
        ("request (5000 tokens) exceeds the available context size (2048 tokens)", PromptTooLong),
        ("context deadline exceeded", ServerError),
    ],
)
def test_an_error_in_the_stream_is_named(openai, complete, message, raised):
    openai.streams.append([{"error": {"message": message}}])
    with pytest.raises(raised):
        complete()


@pytest.mark.parametrize("reason", ["`logprobs` is not supported", "top_logprobs must be between 0 and 5"])
def test_a_service_that_refuses_logprobs_is_asked_without(openai, complete, reason):
    openai.refuses = lambda body: "logprobs" in body and reason
    openai.reply("One")
    openai.reply("Two")
    assert [complete(logprobs=1).text, complete(logprobs=1).text] == ["One", "Two"]
    assert len(openai.refused) == 1


@pytest.mark.parametrize("arguments", ['{"a": 2}', "{a: 2}"])
def test_a_tool_runs_and_its_result_goes_back(openai, ask, plugins, arguments):
    (plugins / "double.py").write_text(
        'from pannier import tool\n@tool\ndef double(a: int) -> int:\n    """Doubles a number."""\n    return a * 2\n'
    )
    openai.reply(fragment(arguments, name="double"), finish="tool_calls")
    if arguments == "{a: 2}":  # a broken call is asked for again, under a grammar
        openai.reply('[{"name": "double", "arguments": {"a": 2}}]')
    openai.reply("It is 4.")
    reply = ask("Double 2.", model="box::big")
    assert ([call.result for call in reply.calls], reply.text) == (["4"], "It is 4.")
    call, result = openai.requests[-1]["messages"][-2:]
    assert (result["tool_call_id"], result["content"]) == (call["tool_calls"][0]["id"], "4")


def test_llama_cpp_goes_on_from_a_prefill_under_a_schema(openai, add, complete):
    openai.entries = [{"id": "big", "owned_by": "llamacpp"}]
    openai.routes["/apply-template"] = lambda handler, body: handler.send_json({"prompt": openai.render(body)})
    openai.routes["/v1/completions"] = openai.routes["/v1/chat/completions"]
    openai.streams.append([{"choices": [{"text": "4", "finish_reason": "stop"}]}])
    add(name="cpp")
    assert complete("cpp::big", prefill="a=", format={"type": "integer"}, logprobs=3).text == "4"
    (body,) = openai.requests
    assert body["prompt"].endswith("Hi<|im_end|>\n<|im_start|>assistant\na=")
    assert (body["json_schema"], body["logprobs"]) == ({"type": "integer"}, 3)
