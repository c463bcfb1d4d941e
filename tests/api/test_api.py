"""The API, through OpenAI's own client."""

import base64
import io
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import openai
import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState
from PIL import Image
from pydantic import BaseModel

from pannier.core.settings import Options
from pannier.engine import Engine
from pannier.prompts.presets import Preset, save_preset
from tests.support.app import until
from tests.support.scripted import Say, model

PARAMETERS = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
TOOLS = [{"type": "function", "function": {"name": "track", "description": "Tracks.", "parameters": PARAMETERS}}]
PLUGIN = '''
from pannier import tool

@tool
def stock(item: str) -> int:
    """Tells the stock."""
    return 4711

@tool(writes=True)
def cancel(order: int) -> str:
    """Cancels an order."""
    return "Cancelled."
'''


@pytest.fixture
def engine(ollama, plugins):
    (plugins / "shop.py").write_text(PLUGIN)
    with Engine(Options(plugins=plugins, overrides={"tool_mode": "native"})) as engine:
        save_preset(engine.owner, "shop", Preset(system="You run a shop.", model="native"))
        yield engine


def user(content):
    return {"role": "user", "content": content}


@pytest.fixture
def create(client):
    return partial(client.chat.completions.create, model="native", messages=[user("Hi")])


def test_it_is_off_until_there_is_a_key_and_a_revoked_one_is_refused(url, keys, ollama, home):
    with pytest.raises(openai.AuthenticationError, match="off until"):
        openai.OpenAI(base_url=url, api_key="x").models.list()
    secret, _ = keys.add("One"), keys.add("Other")
    client = openai.OpenAI(base_url=url, api_key=secret)
    assert {"native", "plain", "preset/shop", "preset/general"} <= {one.id for one in client.models.list()}
    assert client.models.retrieve("preset/shop").id == "preset/shop"
    with pytest.raises(openai.PermissionDeniedError):
        client.models.list(extra_headers={"Origin": "http://other.test"})
    client.chat.completions.create(model="native", messages=[user("Hi")])
    assert not [path for path in home.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()]
    keys.revoke(keys.find(secret).id)
    with pytest.raises(openai.AuthenticationError, match="revoked"):
        client.models.list()


def test_a_plain_model_gets_the_clients_words_and_nothing_else(create, ollama, engine):
    earlier = [{"role": "developer", "content": "Be odd."}, user("One"), {"role": "assistant", "content": "Two"}]
    ollama.say(Say("Three", thinking="Hm", done_reason="length"))
    answer = create(messages=[*earlier, user([{"type": "text", "text": "/explain"}])], temperature=1, max_tokens=7)
    [choice], [sent] = answer.choices, ollama.requests
    assert (choice.message.content, choice.message.reasoning_content, choice.finish_reason) == ("Three", "Hm", "length")
    assert answer.usage.total_tokens == ollama.count(sent) + 1
    assert [one["content"] for one in sent["messages"]] == ["Be odd.", "One", "Two", "/explain"]
    assert (sent["options"]["temperature"], sent["options"]["num_predict"], sent.get("tools")) == (1, 7, None)
    store = engine.owner.store
    [reply_id] = store.api_replies.recent(9)
    assert store.requests.of(reply_id) and not store.chats.recent(9)


def test_a_stream_has_usage_and_ends_at_a_stop_that_spans_tokens(create, ollama):
    ollama.say("a b c", "a b c d e")
    *chunks, last = create(stream=True, stream_options={"include_usage": True})
    assert [chunk.choices[0].delta.content for chunk in chunks] == ["a ", "b ", "c", None]
    assert (chunks[-1].choices[0].finish_reason, last.choices, last.usage.completion_tokens) == ("stop", [], 3)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in create(stream=True, stop="c d")) == "a b "


@pytest.mark.parametrize("streams", [False, True])
def test_a_clients_own_tools_come_back_as_calls_for_as_long_as_it_loops(client, ollama, engine, streams):
    def step():
        request = {"model": "native", "messages": messages, "tools": TOOLS}
        if not streams:
            return client.chat.completions.create(**request).choices[0]
        state = ChatCompletionStreamState()
        for chunk in client.chat.completions.create(**request, stream=True):
            state.handle_chunk(chunk)
        return state.get_final_completion().choices[0]

    messages = [user("Track orders 1, 2, 3, 4, 5, 6 and 7")]
    for order in range(1, 8):
        ollama.say(Say(calls=[("track", {"order": str(order)})]))
        choice = step()
        [call] = choice.message.tool_calls
        assert (choice.finish_reason, json.loads(call.function.arguments)) == ("tool_calls", {"order": order})
        messages += [choice.message, {"role": "tool", "tool_call_id": call.id, "content": f"In Graz{order}"}]
    ollama.say("All are in Graz.")
    assert step().message.content == "All are in Graz."
    assert [one["function"]["name"] for one in ollama.requests[-1]["tools"]] == ["track"]
    assert "In Graz7" in str(ollama.requests[-1]["messages"])
    assert len(engine.owner.store.api_replies.chat_ids()) == 1
    assert [row["tool"] for row in engine.owner.store.tool_log.calls().page()] == ["track"] * 7
    client.chat.completions.create(model="plain", messages=messages)
    assert "In Graz7" in str(ollama.requests[-1]["messages"])


def test_a_preset_runs_its_tools_and_a_follow_up_extends_the_prompt_for_that_key_alone(create, ollama, keys):
    ollama.say(Say("Let me see.", calls=[("stock", {"item": "mug"})]), "Plenty.")
    first = create(model="preset/shop", messages=[user("Any mug left?")])
    assert first.choices[0].message.content == "Plenty."
    assert [call["result"] for call in first.pannier["tool_calls"]] == ["4711"]
    before = ollama.requests[-1]["messages"]
    assert before[0]["content"].startswith("You run a shop.")
    messages = [user("Any mug left?"), first.choices[0].message, user("How many?")]
    create(model="preset/shop", messages=messages)
    assert ollama.requests[-1]["messages"][: len(before)] == before
    create(model="preset/shop", messages=messages, extra_headers={"Authorization": f"Bearer {keys.add('Other')}"})
    assert "4711" not in str(ollama.requests[-1])


def test_a_preset_answers_from_its_library_and_a_plain_model_does_not(create, ollama, engine, tmp_path):
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers" / "travel.txt").write_text("The hotel limit is 140 euros a night.")
    save_preset(engine.owner, "desk", Preset(library=str(tmp_path / "papers"), tools=()))
    for name, is_sent in (("preset/desk", True), ("native", False)):
        create(model=name, messages=[user("What is the hotel limit?")])
        assert ("140 euros" in str(ollama.requests[-1])) == is_sent


def test_a_write_and_a_remote_model_need_the_keys_own_leave(create, ollama, engine, keys):
    def status(**more):
        ollama.say(Say(calls=[("cancel", {"order": 7})]))
        return create(model="preset/shop", messages=[user("Cancel order 7")], **more).pannier["tool_calls"][0]["status"]

    engine.ready.result()
    [tool] = [tool for tool in engine.toolbox.known(engine.owner) if tool.writes]
    allowed = {"Authorization": f"Bearer {keys.add('Trusted', frozenset([tool.key]), remote=True)}"}
    assert (status(), status(extra_headers=allowed)) == ("denied", "ok")
    engine.toolbox.rules.set(tool.key, "asks", False)
    assert (status(), status(extra_headers=allowed)) == ("denied", "ok")
    ollama.models["big:cloud"], ollama.requests = model("tools"), []
    with pytest.raises(openai.PermissionDeniedError, match="Nothing was sent"):
        create(model="big:cloud")
    assert not ollama.requests
    assert create(model="big:cloud", extra_headers=allowed).choices[0].message.content == "OK."


def test_a_schema_and_an_image_reach_the_model(client, ollama):
    class Colour(BaseModel):
        name: str

    ollama.models["eyes:latest"] = model("vision")
    Image.new("RGB", (8, 8), "red").save(picture := io.BytesIO(), "PNG")
    address = "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
    messages = [user([{"type": "text", "text": "Colour?"}, {"type": "image_url", "image_url": {"url": address}}])]
    ollama.say('{"name": "red"}')
    answer = client.chat.completions.parse(model="eyes", messages=messages, response_format=Colour)
    assert answer.choices[0].message.parsed == Colour(name="red")
    assert ollama.requests[-1]["format"]["required"] == ["name"]
    assert len(ollama.requests[-1]["messages"][-1]["images"]) == 1


def test_errors_have_openais_shape_and_status(create, ollama):
    calling = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "track", "arguments": "{}"}}]}
    for change, status, word in [
        ({"model": "absent"}, 404, "model_not_found"),
        ({"model": "preset/absent"}, 404, "shop"),
        ({"temperature": 9}, 400, "temperature"),
        ({"n": 2}, 400, "n:"),
        ({"tools": [{"function": {"name": "t", "parameters": {"properties": {"a": {"anyOf": 5}}}}}]}, 400, "schema"),
        ({"model": "preset/shop", "tool_choice": TOOLS[0]}, 400, "tool_choice"),
        ({"tool_choice": "required"}, 400, "tool_choice"),
        ({"messages": [user("Hi"), calling, user("So?")]}, 400, "needs a tool message"),
        ({"messages": [{"role": "tool", "tool_call_id": "c", "content": "x"}]}, 400, "must follow"),
        ({"messages": [{"role": "system", "content": "x"}]}, 400, "must end"),
        ({"messages": [user([{"type": "image_url", "image_url": {"url": ollama.url}}])]}, 400, "fetches nothing"),
        ({"messages": [user("word " * 9000)], "stream": True}, 400, "context_length_exceeded"),
        ({"response_format": {"type": "json_schema", "json_schema": {"schema": {"type": 3}}}}, 400, "schema"),
    ]:
        with pytest.raises(openai.APIStatusError) as refusal:
            create(**change)
        assert word in str(refusal.value.body)
        assert (refusal.value.status_code, set(refusal.value.body)) == (status, {"message", "type", "param", "code"})
    ollama.say(Say(status=500, error="out of memory"), Say("Half a", error="it broke"))
    with pytest.raises(openai.InternalServerError, match="out of memory"):
        create()
    assert len(ollama.requests) == 1  # the client did not send it again
    with pytest.raises(openai.APIError, match="it broke"):
        list(create(stream=True))


@pytest.mark.parametrize(("stream", "words"), [(False, 1), (True, 0), (True, 1)])
def test_the_model_stops_when_the_client_leaves(client, ollama, stream, words):
    ollama.say(Say("Never ends", hold_after=words))
    body, to = json.dumps({"model": "native", "messages": [user("Hi")], "stream": stream}), client.base_url
    head = f"Host: {to.host}:{to.port}\r\nAuthorization: Bearer {client.api_key}\r\nContent-Length: {len(body)}"
    with socket.create_connection((to.host, to.port)) as connection:
        connection.sendall(f"POST /v1/chat/completions HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        until(lambda: ollama.requests)
        assert not (stream and words) or connection.recv(99)
    assert ollama.hung_up.wait(30)


def test_twenty_clients_at_once_lose_and_cross_nothing(create, ollama):
    def converse(name):
        messages = [user(f"c{name}a")]
        messages += [create(messages=messages).choices[0].message, user(f"c{name}b")]
        return "".join(chunk.choices[0].delta.content or "" for chunk in create(messages=messages, stream=True))

    ollama.respond = lambda body: " ".join(one["content"] for one in body["messages"])
    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(converse, range(20))) == [f"c{name}a c{name}a c{name}b" for name in range(20)]
