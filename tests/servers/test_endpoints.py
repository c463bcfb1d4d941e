import pytest

from pannier.core.errors import NoModel, PannierError, ServerDown
from pannier.core.settings import Options
from pannier.engine import Engine
from pannier.servers.endpoints import Endpoint, base_url
from pannier.servers.registry import CHOSEN_MODEL
from tests.support.scripted import ScriptedOllama, model

KEY = "sk-not-a-real-key"


@pytest.fixture
def other():
    server = ScriptedOllama()
    yield server
    server.stop()


@pytest.mark.parametrize(
    ("typed", "api", "url"),
    [
        ("http://box:8000", "openai", "http://box:8000/v1"),
        (" http://box:8000/v1/ ", "openai", "http://box:8000/v1"),
        ("box:8000/v1/chat/completions", "openai", "http://box:8000/v1"),
        ("api.example.com", "openai", "https://api.example.com/v1"),
        ("https://example.com/v1beta/openai/", "openai", "https://example.com/v1beta/openai"),
        ("box", "ollama", "http://box:11434"),
        ("http://box:11434/v1", "ollama", "http://box:11434"),
    ],
)
def test_an_address_is_taken_as_people_copy_it(typed, api, url):
    assert base_url(typed, api) == url


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "ftp://box",
        "http://",
        "http://box:port",
        "box:99999",
        "http://box:0",
        "http://a..b",
        "http://[::1",
        f"http://me:{KEY}@box",
        f"box?k={KEY}",
    ],
)
def test_a_bad_address_is_refused_without_repeating_a_secret(typed):
    with pytest.raises(PannierError, match="address") as refusal:
        base_url(typed, "openai")
    assert KEY not in str(refusal.value)


def test_an_endpoint_is_kept_and_not_contacted_at_the_next_start(add, openai, plugins):
    add()
    openai.seen.clear()
    with Engine(Options(plugins=plugins)) as later:
        later.ready.result()
        assert "box::big" in [model.id for model in later.run(later.servers.chat_models())]
        later.run(later.servers.find(""))
    assert openai.seen == []


def test_one_that_does_not_answer_is_not_kept(add, openai, engine):
    openai.stop()
    with pytest.raises(ServerDown, match="box does not answer"):
        add()
    assert engine.servers.endpoints.all == {}


def test_each_server_works_while_the_other_is_down(add, find, ollama, openai):
    add()
    ollama.stop()
    assert find("box::big").window == 32768
    assert find("").id == "box::big"
    openai.stop()
    with pytest.raises(ServerDown):
        find("box::big")


def test_llama_cpp_tells_its_window_and_what_its_template_can_do(add, find, openai):
    openai.entries = [{"id": "big", "owned_by": "llamacpp", "meta": {"n_ctx_train": 8192}}]
    properties = {"default_generation_settings": {"n_ctx": 2048}, "chat_template_caps": {"supports_tools": False}}
    openai.routes["/props"] = lambda handler, _: handler.send_json(properties)
    add()
    assert find("box::big").window == 2048
    assert "tools" not in find("box::big").capabilities


@pytest.mark.parametrize(
    ("owner", "place", "is_remote"),
    [("vllm", "detect", False), ("vllm", "away", True), ("openai", "detect", True), ("openai", "here", False)],
)
def test_a_gateway_on_loopback_counts_as_remote(add, openai, owner, place, is_remote):
    openai.entries = [{"id": "big", "owned_by": owner}]
    assert bool(add(place=place).models[0].remote_host) == is_remote


def test_a_cloud_model_behind_ollamas_v1_is_remote_whatever_the_owner_says(add, openai):
    openai.entries = [{"id": "far:latest", "owned_by": "library"}]
    openai.models = {"far:latest": model(remote_host="https://cloud.example:443")}
    assert add(place="here").models[0].remote_host == "cloud.example"


def test_another_ollama_answers_under_its_own_name(add, other, ollama, complete):
    add(url=other.url + "/v1", api="ollama")
    other.say("From afar.")
    assert complete("box::native").text == "From afar."
    assert ollama.requests == []


def test_a_remote_model_is_never_chosen_by_default(add, find, ollama, engine):
    ollama.models = {"big-cloud": model(), "stub:latest": model(remote_host="https://cloud.example")}
    add(place="away")
    engine.owner.store.preferences.set(CHOSEN_MODEL, "box::big")
    with pytest.raises(NoModel):
        find("")
    assert find("big-cloud").remote_host == "ollama.com"


def test_a_default_that_has_become_a_cloud_model_is_dropped(add, find, other, engine):
    add(url=other.url, api="ollama")
    engine.owner.store.preferences.set(CHOSEN_MODEL, "box::plain:latest")
    assert find("").label == "box::plain"
    other.models["plain:latest"] = model(remote_host="https://cloud.example")
    assert find("").label == "native"


def test_the_default_is_the_owners_choice_while_it_is_installed(find, ollama, engine):
    ollama.models["vectors:latest"] = model() | {"capabilities": ["embedding"]}
    engine.owner.store.preferences.set(CHOSEN_MODEL, "plain:latest")
    assert find("").label == "plain"
    del ollama.models["plain:latest"]
    assert find("").label == "native"
    assert [model.label for model in engine.servers.known] == ["native"]


def test_a_key_goes_to_its_own_server_and_is_stored_nowhere(add, openai, ask, home, monkeypatch, caplog):
    monkeypatch.setenv("BOX_KEY", KEY + "\n")
    caplog.set_level("DEBUG")
    add(key_name="BOX_KEY")
    openai.streams.append([{"error": {"message": f"Key {KEY} is over its quota"}}])
    reply = ask("Hi", model="box::big")
    assert {headers["Authorization"] for headers in openai.seen} == {f"Bearer {KEY}"}
    assert "Key [hidden] is over its quota" in reply.error
    assert KEY not in caplog.text
    assert not any(KEY.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_a_key_can_be_a_secret(add, openai, home):
    (home / "secrets").mkdir(exist_ok=True)
    (home / "secrets" / "secrets.toml").write_bytes(f'\ufeffBOX_KEY = "{KEY}"\r\n'.encode())
    add(key_name="BOX_KEY")
    assert openai.seen[0]["Authorization"] == f"Bearer {KEY}"


def test_a_key_pasted_in_place_of_its_name_is_not_repeated(add, engine):
    with pytest.raises(PannierError, match="No environment variable or secret") as refusal:
        add(key_name=KEY)
    assert KEY not in str(refusal.value)
    assert engine.servers.endpoints.all == {}


def test_a_redirect_is_not_followed(add, openai, other):
    def redirect(handler, _):
        handler.send_response(307)
        handler.send_header("Location", f"{other.url}/v1/models")
        handler.end_headers()

    openai.routes["/v1/models"] = redirect
    with pytest.raises(PannierError, match="redirects"):
        add()


def test_a_corrected_key_is_sent_with_the_next_request(add, openai, complete, home):
    (secrets := home / "secrets" / "secrets.toml").parent.mkdir(exist_ok=True)
    secrets.write_text('BOX_KEY = "sk-mistyped"')
    add(key_name="BOX_KEY", place="away")
    secrets.write_text(f'BOX_KEY = "{KEY}"')
    openai.reply("Hi")
    complete()
    assert openai.seen[-1]["Authorization"] == f"Bearer {KEY}"


def test_a_refused_address_spoils_no_name(add):
    with pytest.raises(PannierError, match="up to 65535"):
        add(url="http://127.0.0.1:99999")
    assert add().name == "box"


def test_a_server_that_another_pannier_added_works_at_once(add, engine, plugins):
    with Engine(Options(plugins=plugins)) as second:
        add()
        assert second.run(second.servers.find("box::big"))[1].window == 32768


def test_an_endpoints_vectors_come_in_the_order_of_the_texts(add, openai, engine):
    openai.entries = [{"id": "text-embedding", "owned_by": "vllm"}]
    data = [{"index": 1, "embedding": [0, 1]}, {"index": 0, "embedding": [1, 0]}]
    openai.routes["/v1/embeddings"] = lambda handler, _: handler.send_json({"data": data})
    add()
    server, found = engine.run(engine.servers.embedder())
    assert engine.run(server.embed(found, ["a", "b"])) == [[1, 0], [0, 1]]


@pytest.mark.parametrize("at_first", [True, False])
def test_an_ollama_that_was_added_by_its_v1_is_told_never_to_cut(add, openai, complete, at_first):
    openai.entries = [{"id": "native:latest", "owned_by": "library"}]
    if not at_first:
        openai.routes["/api/tags"] = lambda handler, _: handler.send_json({}, 404)
    assert add(place="away").api == ("ollama" if at_first else "openai")
    openai.routes.pop("/api/tags", None)
    complete("box::native")
    assert openai.requests[0]["truncate"] is False


def test_a_window_that_the_server_does_not_tell_is_asked_for(add, openai, engine):
    openai.entries = [{"id": "big"}, {"id": "told", "context_length": 2048}]
    with pytest.raises(PannierError, match="does not tell its models' context window"):
        add(window=None)
    assert [one.window for one in add(window=4096).models] == [4096, 2048]
    openai.entries = [{"id": "text-embedding"}, {"id": "told", "context_length": 2048}]
    assert add(name="other", window=None).window is None


def test_a_key_crosses_the_network_unencrypted_only_if_that_was_allowed(engine, openai, monkeypatch):
    monkeypatch.setenv("BOX_KEY", "sk-5f1c9d")
    monkeypatch.setattr("pannier.servers.endpoints.is_loopback", lambda host: False)
    endpoint = Endpoint(name="box", url=openai.url.removeprefix("http://"), key_name="BOX_KEY")
    with pytest.raises(PannierError, match="could read the key"):
        engine.run(engine.servers.endpoints.add(endpoint))
    assert openai.seen == []
    engine.run(engine.servers.endpoints.add(endpoint, allow_unencrypted_key=True))
    assert openai.seen[0]["Authorization"] == "Bearer sk-5f1c9d"
