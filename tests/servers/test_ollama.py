import pytest

from pannier.servers.base import Request
from pannier.servers.ollama import url_from_host
from tests.support.scripted import embed, embedding_model, model


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":9000", "http://127.0.0.1:9000"),
        ('"box:9000"', "http://box:9000"),
        ("[::]:9000", "http://[::1]:9000"),
        ("::1", "http://[::1]:11434"),
        ("::", "http://[::1]:11434"),
        ("http://::1", "http://[::1]"),
        ("2001:db8::7", "http://[2001:db8::7]:11434"),
        ("ollama.com", "https://ollama.com"),
        ("http://box", "http://box"),
        ("box/ollama/", "http://box:11434/ollama"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(host, url):
    assert url_from_host(host) == url


@pytest.mark.parametrize(("version", "text"), [("0.24.0", "raw"), ("0.31.2", "chat"), ("0.33.0-rc2", "chat")])
def test_a_schema_holds_for_a_thinking_model_that_is_told_not_to_think(ollama, complete, version, text):
    def generate(handler, body):
        assert (body["raw"], body["format"]) == (True, {"type": "object"})
        assert body["prompt"] == ollama.render(ollama.rendered[0])
        handler.send_json({"response": "raw", "done": True})

    ollama.models["thinker:latest"] = model("thinking", template="")
    ollama.routes["/api/version"] = lambda handler, _: handler.send_json({"version": version})
    ollama.routes["/api/generate"] = generate
    ollama.say("chat")
    assert complete("thinker", format={"type": "object"}).text == text


def test_only_an_embedding_model_on_this_machine_is_used_unasked(engine, ollama):
    ollama.models["away:latest"] = embedding_model(remote_host="https://ollama.com")
    assert engine.run(engine.servers.embedder()) is None
    assert engine.run(engine.servers.embedder("away"))[1].remote_host == "ollama.com"
    ollama.models["here:latest"] = embedding_model()
    server, found = engine.run(engine.servers.embedder())
    assert found.label == "here"
    assert engine.run(server.embed(found, ["one", "two"])) == [embed("one"), embed("two")]


@pytest.mark.parametrize("question", ["Hi", "think", ""])
def test_a_prefill_keeps_the_cached_top_of_the_prompt_and_ends_it_without_thinking(ollama, complete, question):
    def render(body):
        mode = "think" if body["think"] else "no_think"
        return f"/{mode} <user>{body['messages'][-1]['content']}</user><{mode}>"

    def generate(handler, body):
        handler.send_json({"response": body["prompt"], "done": True})

    ollama.models["thinker:latest"], ollama.render, ollama.routes["/api/generate"] = model("thinking"), render, generate
    for prefill in ("", "add("):
        answer = complete("thinker", [{"role": "user", "content": question}], think=True, prefill=prefill)
        assert answer.text == f"/think <user>{question}</user><no_think>{prefill}"
    assert len(ollama.rendered) == 2


def test_only_what_follows_a_prefill_is_streamed(ollama, complete):
    ollama.say("1, 2)")
    assert complete("plain", prefill="add(").text == "1, 2)"
    assert (ollama.requests[0]["prefill"], ollama.requests[0]["raw"]) == ("add(", True)


def test_a_model_that_is_listed_twice_or_under_a_hash_appears_once(engine, ollama):
    listed = [{"name": name} for name in (f"llamacpp:{'ab12' * 16}", "native:latest", "native:latest")]
    ollama.routes["/api/tags"] = lambda handler, _: handler.send_json({"models": listed})
    assert [found.label for found in engine.run(engine.servers.own_models())] == ["native"]


@pytest.mark.parametrize(("think", "level"), [(False, "low"), (True, "medium")])
def test_a_model_whose_thinking_has_no_off_gets_a_level(engine, ollama, complete, find, think, level):
    ollama.models["oss:latest"] = model("thinking", template="Reasoning: {{ .ThinkLevel }}")
    complete("oss", format={"type": "object"}, think=think)
    assert ollama.requests[0]["think"] == level
    assert (ollama.requests[0]["options"]["num_predict"] > 64) == (not think)
    assert not engine.servers.ollama.can_prefill(Request(find("oss"), [], 1, 1, 0, 1))


def test_the_key_to_ollamas_cloud_goes_to_no_other_host(engine, ollama, add, monkeypatch):
    def embed(handler, body):
        keys.append(handler.headers["Authorization"])
        handler.api_embed(body)

    keys, ollama.routes["/api/embed"], ollama.models["mini:latest"] = [], embed, embedding_model()
    monkeypatch.setenv("OLLAMA_API_KEY", "for-the-cloud")
    monkeypatch.setenv("BOX_KEY", "for-the-box")
    add(url=ollama.url, api="ollama", key_name="BOX_KEY")
    for wanted in ("mini", "box::mini"):
        server, found = engine.run(engine.servers.embedder(wanted))
        engine.run(server.embed(found, ["Hi"]))
    assert keys == [None, "Bearer for-the-box"]
