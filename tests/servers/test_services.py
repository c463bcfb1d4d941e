"""Hosted services, each played with the refusals that its documentation and its users' reports give."""

import json
import re

import pytest
from jsonschema import validate

from pannier.core.errors import ServerError
from pannier.core.settings import Options
from pannier.engine import Engine

MODEL = "box::big"
QUESTION = {"role": "user", "content": "Hi"}
DOUBLE = 'from pannier import tool\n@tool\ndef double(a: int) -> int:\n    """Doubles a number."""\n    return a * 2\n'


def tool(name="f", **properties):
    return {"type": "function", "function": {"name": name, "parameters": {"type": "object", "properties": properties}}}


def call(name="f", arguments="{}", **more):
    return {"tool_calls": [{"index": 0, "id": "their-1", "function": {"name": name, "arguments": arguments}} | more]}


def called(name="f", **more):
    made = {
        "role": "assistant",
        "content": "",
        "tool_calls": [{"id": "ours", "function": {"name": name, "arguments": {}}}],
    }
    return [QUESTION, made | more, {"role": "tool", "content": "2", "tool_name": name, "tool_call_id": "ours"}]


def replies(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


def parts(schema):
    if isinstance(schema, dict):
        yield schema
    for inner in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from parts(inner)


def openai_schemas(body):
    calls = [one for message in replies(body) for one in message.get("tool_calls", [])]
    held = body.get("response_format", {}).get("json_schema")
    if not all(re.fullmatch(r"[\w-]{1,64}", one["function"]["name"], re.A) for one in body.get("tools", []) + calls):
        return "Invalid 'tools[0].function.name': string does not match pattern."
    if any(part.get("type") == "array" and "items" not in part for part in parts(body)):
        return "Invalid schema for function 'f': array schema missing items."
    if held and (held["schema"].get("type") != "object" or "anyOf" in held["schema"]):
        return "Invalid schema for response_format 'answer': schema must be a JSON Schema of 'type: \"object\"'."
    return None


def openai_reasoning(body):
    if "max_tokens" in body:
        return (
            "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
        )
    if "temperature" in body:
        return "Unsupported value: 'temperature' does not support 0.2 with this model. Only the default (1) value is."
    if "top_p" in body:
        return "Unsupported parameter: 'top_p' is not supported with this model."
    if "tools" in body and body.get("reasoning_effort") != "none":
        return "Function tools with reasoning_effort are not supported for big in /v1/chat/completions."
    return None


def anthropic(body):
    if body.get("temperature", 0) > 1:
        return "temperature: range: 0..1"
    if {"temperature", "top_p"} <= body.keys():
        return "`temperature` and `top_p` cannot both be specified for this model. Please use only one."
    return None


def gemini(body):
    if any("extra_content" not in one["tool_calls"][0] for one in replies(body) if "tool_calls" in one):
        return "Function call is missing a thought_signature in functionCall parts."
    return None


def deepseek(body):
    if body.get("response_format", {}).get("type") == "json_schema":
        return "This response_format type is unavailable now"
    if not all(one.get("reasoning_content") for one in replies(body)):
        return "The `reasoning_content` in the thinking mode must be passed back to the API."
    return None


@pytest.fixture(autouse=True)
def service(openai, add):
    openai.entries = [{"id": "big", "owned_by": "system"}, {"id": "small", "owned_by": "system"}]
    openai.refuses = openai_schemas
    add(place="here")


@pytest.fixture
def answer(openai, complete):
    def run(*deltas, wanted=MODEL, **fields):
        openai.reply(*deltas or ["OK"])
        return complete(wanted, **fields)

    return run


@pytest.mark.parametrize(
    ("refuses", "kept", "notices"),
    [
        (openai_reasoning, {"max_completion_tokens", "reasoning_effort"}, 4),
        (anthropic, {"max_tokens", "temperature"}, 1),
    ],
)
def test_a_refused_request_is_adapted_once_remembered_and_said(openai, answer, plugins, refuses, kept, notices):
    openai.refuses = refuses
    assert len(answer(tools=[tool()]).notices) == len(openai.refused) == notices
    assert openai.requests[0].keys() - {"model", "messages", "stream", "stream_options", "tools"} == kept
    assert answer(tools=[tool()]).notices == []
    with Engine(Options(plugins=plugins)) as later:
        assert len(answer(tools=[tool()], through=later).notices) == len(openai.refused) == notices
    openai.refuses = openai_schemas
    assert answer(wanted="box::small").notices == []
    assert {"temperature", "top_p"} <= openai.requests[-1].keys()


def test_another_value_for_a_setting_that_is_not_sent_is_said_again(openai, answer):
    openai.refuses = openai_reasoning
    answer()
    assert answer(temperature=0.7).notices == ["box::big refuses the setting temperature, so it is not sent."]


@pytest.mark.parametrize("reason", ["temperature: range: 0..1", "A seed, temperature or top_p went wrong"])
def test_a_change_that_is_the_users_to_make_or_did_not_help_is_not_kept(openai, answer, reason):
    openai.refuses = lambda body: reason
    with pytest.raises(ServerError, match=reason):
        answer()
    openai.refuses = openai_schemas
    assert answer().notices == []
    assert {"temperature", "top_p"} <= openai.requests[0].keys()


def test_geminis_signature_goes_back_to_its_own_model_only(openai, answer):
    openai.refuses, signature = gemini, {"google": {"thought_signature": "c2ln"}}
    history = called(opaque=answer(call(extra_content=signature)).opaque)
    answer(messages=history)
    assert (replies(openai.requests[1])[0]["tool_calls"][0]["extra_content"], openai.refused) == (signature, [])
    assert answer(wanted="box::small", messages=history).text == "OK"
    assert "c2ln" not in json.dumps([openai.refused, openai.requests[2]])


def test_deepseek_gets_its_reasoning_back_and_a_schema_in_words(openai, answer):
    openai.refuses = deepseek
    history = called(opaque=answer({"reasoning_content": "Let me "}, {"reasoning_content": "see."}, call()).opaque)
    history += [{"role": "assistant", "content": "It is 2."}, QUESTION]
    assert len(answer("{}", messages=history, format={"type": "object"}).notices) == 2
    assert [one["reasoning_content"] for one in replies(openai.requests[1])] == ["Let me see.", " "]
    assert '{"type": "object"}' in openai.requests[1]["messages"][-1]["content"]


def test_reasoning_is_not_sent_back_to_a_service_that_refuses_it(openai, answer):
    openai.refuses = lambda body: "reasoning_content" in str(body) and "property 'reasoning_content' is unsupported"
    assert answer(messages=called(opaque=answer({"reasoning_content": "Hm."}, call()).opaque)).text == "OK"


def test_openrouters_blocks_go_back_whole_with_the_id_that_they_name(openai, answer):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "id": "their-1", "data": "x"}
    pieces = [text | {"text": "Let", "signature": ""}, text | {"text": " me."}, text | {"signature": "s"}, sealed]
    answer(messages=called(opaque=answer(*({"reasoning_details": [one]} for one in pieces), call()).opaque))
    _, made, result = openai.requests[1]["messages"]
    assert made["reasoning_details"] == [text | {"text": "Let me.", "signature": "s"}, sealed]
    assert made["tool_calls"][0]["id"] == result["tool_call_id"] == "their-1"


def test_a_signature_outlives_its_turn_and_never_reaches_ollama(openai, ollama, ask, plugins):
    (plugins / "double.py").write_text(DOUBLE)
    openai.refuses = gemini
    openai.reply(call("double", '{"a": 2}', extra_content={"google": {"thought_signature": "c2ln"}}))
    openai.reply("It is 4.")
    openai.reply("Bye.")
    assert [ask(text, model=MODEL, tool_mode="native").text for text in ("Double 2.", "Bye")] == ["It is 4.", "Bye."]
    assert "c2ln" in json.dumps(openai.requests[-1])
    assert ask("Hello", tool_mode="native").status == "done"
    assert "c2ln" not in json.dumps(ollama.requests)


@pytest.mark.parametrize("wanted", ["admin.tools.list", "admin/tools/list", "admin_tools_list", "größe", "x" * 80])
def test_tools_keep_their_own_names_for_the_caller(openai, answer, wanted):
    names = ["admin.tools.list", "admin/tools/list", "admin_tools_list", "größe", "x" * 80, "x" * 81]
    tools = [tool(name, ids={"type": "array"}, rows={"type": "array", "items": {"type": "array"}}) for name in names]
    answer(tools=tools, messages=called("gone.tool"))
    sent = [one["function"]["name"] for one in openai.requests[0]["tools"]]
    assert len(set(sent)) == len(names)
    assert answer(call(sent[names.index(wanted)]), tools=tools).calls == [{"name": wanted, "arguments": {}}]


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "array", "items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "integer"}}}, [1, 2]),
        ({"type": "array", "items": {"$ref": "#"}}, [[], [[]]]),
        ({"type": "array"}, ["a", {"b": "}"}]),
        ({"anyOf": [{"type": "object"}, {"type": "null"}]}, {"value": 1}),
        ({"enum": ["yes", "no"]}, "no"),
    ],
)
def test_a_schema_whose_root_is_no_object_gives_its_own_json(openai, answer, schema, value):
    assert json.loads(answer(*json.dumps({"value": value}, indent=1), format=schema).text) == value
    validate({"value": value}, openai.requests[0]["response_format"]["json_schema"]["schema"])


@pytest.mark.parametrize(("required", "strict"), [(["a"], True), ([], None)])
def test_a_schema_is_strict_where_that_keeps_its_meaning(openai, answer, required, strict):
    answer(format={"type": "object", "properties": {"a": {"type": "string"}}, "required": required})
    held = openai.requests[0]["response_format"]["json_schema"]
    assert (held.get("strict"), "additionalProperties" in held["schema"]) == (strict, bool(strict))


def test_a_tools_image_follows_all_the_results_in_a_message_of_the_user(openai, answer):
    *start, result = called()
    answer(messages=[*start, result | {"images": ["/9j/AA"]}, result])
    assert [one["role"] for one in openai.requests[0]["messages"]] == ["user", "assistant", "tool", "tool", "user"]


def test_calls_with_neither_index_nor_id_stay_apart(answer):
    calls = [{"tool_calls": [{"id": "", "function": {"name": "f", "arguments": f'{{"a": {n}}}'}}]} for n in (1, 2)]
    assert [one["arguments"] for one in answer(*calls).calls] == [{"a": 1}, {"a": 2}]


def test_anthropics_models_are_listed_by_its_own_headers_and_in_full(openai, add, monkeypatch):
    def listing(handler, _):
        if (handler.headers["x-api-key"], handler.headers["anthropic-version"]) != ("sk-made-up", "2023-06-01"):
            return handler.send_json({"error": {"message": "Invalid bearer token"}}, 401)
        count = 30 if "limit" in handler.path else 20
        models = [{"id": f"m{number}", "max_input_tokens": 200_000} for number in range(count)]
        return handler.send_json({"data": models, "has_more": count < 30})

    monkeypatch.setenv("BOX_KEY", "sk-made-up")
    openai.routes |= {"/v1/models": listing, "/v1/models?limit=1000": listing}
    assert [model.window for model in add(name="claude", key_name="BOX_KEY").models] == [200_000] * 30
