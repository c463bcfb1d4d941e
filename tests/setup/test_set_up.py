import json
import re
import shutil
from types import SimpleNamespace

import pytest

from pannier.servers.registry import CHOSEN_MODEL
from pannier.setup import steps, work
from tests.setup.weights import tiny_model
from tests.support.app import until

UNREACHABLE = 'pull model manifest: Get "https://registry.example/v2/": dial tcp: lookup registry.example: no such host'


@pytest.fixture
def setup(engine):
    return steps.Setup(engine.servers, engine.owner.store.preferences, engine.home)


@pytest.fixture
def set_up(engine, setup):
    def run(wanted=""):
        running = work.Work(engine.loop, "The set-up", lambda it: setup.run(it, wanted))
        assert running.ended.wait(60)
        return running

    return run


def default(engine):
    return engine.run(engine.servers.find(""))[1].label


def test_a_running_ollama_with_a_model_is_used_as_it_is(set_up, home):
    done = set_up()
    assert (done.outcome, done.log) == ("native is ready.", [])
    assert not (home / "ollama").exists()


def test_with_no_model_the_command_pulls_one(ollama, library, cli, engine):
    ollama.models.clear()
    done = cli("setup")
    assert (done.returncode, done.stderr) == (0, "Downloading qwen3:4b-instruct\n")
    assert engine.owner.store.preferences.get(CHOSEN_MODEL) == "qwen3:4b-instruct"


def test_without_the_library_it_says_so_and_imports(ollama, library, hub, weights, set_up, engine, home):
    ollama.models.clear()
    library.error = UNREACHABLE
    hub.publish(steps.FALLBACK_REPO, weights | {"onnx/model.safetensors": b"x", "../escape.json": b"x"})
    done = set_up()
    assert "library cannot be reached" in done.log[0]
    assert default(engine) == "smollm2-1.7b-instruct"
    assert set(library.created[0]["files"]) == set(weights)
    assert not list((home / "downloads").rglob("*.safetensors"))


@pytest.mark.parametrize(
    ("wanted", "error", "said"),
    [
        ("llama9", "pull model manifest: file does not exist", "has no model llama9"),
        ("llama3", UNREACHABLE, "cannot be reached"),
        ("", "write blobs: no space left on device", "no space left"),
        ("hf:nobody/nothing", "", "has no model nobody/nothing"),
        ("hf:../..", "", "not a model's name"),
        ("two words", "", "not a model's name"),
    ],
)
def test_no_other_model_stands_in_for_one_that_failed(ollama, library, hub, set_up, wanted, error, said):
    ollama.models.clear()
    library.error = error
    assert said in set_up(wanted).error
    assert ollama.models == {}


def test_a_broken_download_resumes_and_a_finished_import_is_not_repeated(hub, weights, set_up, engine):
    hub.publish("acme/Tiny", weights)
    hub.cut_after = 4000
    assert "start again to resume" in set_up("hf:acme/Tiny").error
    hub.cut_after = None
    assert set_up("hf:acme/Tiny").outcome == set_up("hf:acme/Tiny").outcome == "tiny is ready."
    assert hub.ranges == [0, 0, 4000]
    assert default(engine) == "tiny"


def test_a_damaged_download_is_not_imported(hub, weights, library, set_up):
    hub.publish("acme/tiny", weights)
    hub.damaged = True
    assert "arrived damaged" in set_up("hf:acme/tiny").error
    assert library.created == []
    hub.damaged = False
    assert set_up("hf:acme/tiny").outcome == "tiny is ready."


def test_an_import_replaces_no_model_of_the_same_name(hub, weights, set_up):
    hub.publish("acme/native", weights)
    assert set_up("hf:acme/native").outcome == "acme/native is ready."


def test_a_gguf_repository_is_pulled_by_ollama(hub, library, set_up):
    hub.publish("acme/tiny-GGUF", {"tiny-q4.gguf": b"GGUF"})
    assert set_up("hf:acme/tiny-GGUF").outcome == "hf.co/acme/tiny-GGUF is ready."


def test_an_import_that_cannot_fit_is_refused_before_it_downloads(hub, weights, set_up, monkeypatch):
    hub.publish("acme/tiny", weights)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    assert "make room" in set_up("hf:acme/tiny").error
    assert hub.ranges == [0]  # config.json


def test_a_pull_shows_its_bytes_and_cancelling_hangs_up(ollama, library, engine, setup):
    library.release.clear()
    running = work.Work(engine.loop, "Adding", lambda it: setup.add_model(it, "big"))
    until(lambda: running.log and running.log[0].amount == "500 MB of 2.0 GB")
    running.cancel()
    assert ollama.hung_up.wait(30)
    assert running.ended.wait(30)
    assert running.error.startswith("Cancelled")


def test_adding_a_model_leaves_the_default(library, engine, setup):
    assert work.Work(engine.loop, "Adding", lambda it: setup.add_model(it, "big")).ended.wait(30)
    assert default(engine) == "native"


def test_nothing_is_installed_when_ollama_host_is_down(ollama, set_up, home):
    ollama.stop()
    assert "does not answer" in set_up().error
    assert not (home / "ollama").exists()


@pytest.mark.parametrize(
    ("version", "family"), [("0.24.0", "llama"), ("0.24.0", "other"), ("0.40.1", "llama"), ("0.0.0", "qwen3")]
)
def test_a_large_model_is_imported_where_quantize_is_refused(
    hub, ollama, library, set_up, monkeypatch, version, family
):
    monkeypatch.setattr("pannier.setup.importing.FOUR_BITS_FROM_BYTES", 1)
    ollama.version, library.quantizes = version, False
    hub.publish("acme/tiny", tiny_model(family))
    assert set_up("hf:acme/tiny").outcome == "tiny is ready."
    assert ("converted-q8_0.gguf" in library.created[0]["files"]) == (version != "0.24.0")


def test_an_ollama_that_quantises_gives_a_large_model_four_bits(hub, ollama, library, set_up, monkeypatch):
    monkeypatch.setattr("pannier.setup.importing.FOUR_BITS_FROM_BYTES", 1)
    hub.publish("acme/tiny", tiny_model())
    assert set_up("hf:acme/tiny").outcome == "tiny is ready."
    assert library.created[0]["quantize"] == "q4_K_M"
    assert "pannier-upload:latest" not in ollama.models


@pytest.mark.parametrize(
    ("version", "config", "played", "said"),
    [
        ("0.40.1", {"model_type": "gemma3"}, {}, "neither Pannier nor this Ollama converts"),
        ("0.40.1", {"model_type": "llama", "rope_scaling": {"type": "yarn"}}, {}, "neither Pannier nor this Ollama"),
        ("0.24.0", {"quantization_config": {}}, {}, "already quantised"),
        ("0.24.0", {}, {"refusal": 'unsupported architecture "New"'}, "unsupported architecture"),
        ("0.24.0", {}, {"template": "{{ .Prompt }}"}, "does not know its chat template"),
    ],
)
def test_weights_that_could_not_work_are_never_fetched(hub, ollama, library, set_up, version, config, played, said):
    ollama.version = version
    vars(library).update(played)
    small = {"config.json": json.dumps(config).encode(), "chat_template.jinja": b"<s>{{ messages }}"}
    hub.publish("acme/Tiny", small | {"model.safetensors": b"weights"})
    del hub.routes["/acme/Tiny/resolve/abc/model.safetensors"]
    strangers = "someone/Tiny-GGUF", "unsloth/Tiny-uncensored-GGUF"
    hub.list_copies("acme/Tiny", *strangers)
    assert re.search(f"{said}.*name a GGUF repository", set_up("hf:acme/Tiny").error)
    assert list(ollama.models) == ["native:latest", "plain:latest"]
    hub.list_copies("acme/Tiny", *strangers, "bartowski/acme_Tiny-GGUF")
    done = set_up("hf:acme/Tiny")
    assert done.outcome == "hf.co/bartowski/acme_Tiny-GGUF is ready."
    assert "pulls its GGUF copy" in done.log[0]
