import hashlib
import json
import threading

import pytest

from tests.support.scripted import ScriptedOllama, model


class Library:
    """Gives the scripted Ollama a library to pull from, and the routes that manage its models."""

    def __init__(self, ollama):
        self.ollama, self.error, self.created, self.loaded = ollama, "", [], []
        self.quantizes, self.refusal, self.template = True, "", "{{ .Messages }}"
        self.release = threading.Event()
        self.release.set()
        ollama.routes |= {"/api/pull": self._pull, "/api/create": self._create, "/api/delete": self._delete}
        ollama.routes["/api/ps"] = lambda handler, _: handler.send_json({"models": [{"name": n} for n in self.loaded]})
        ollama.routes["/api/blobs"] = lambda handler, _: handler.send_json({}, 201)
        ollama.routes["/api/generate"] = self._generate

    def _pull(self, handler, body):
        handler.send_json({"status": "pulling manifest"})
        if self.error:
            return handler.line({"error": self.error})
        handler.line({"status": "pulling", "digest": "a", "total": 2 * 10**9, "completed": 5 * 10**8})
        handler.hold(self)
        return self._install(handler, body["model"])

    def _create(self, handler, body):
        if body.get("quantize") and not self.quantizes:
            return handler.send_json({"error": "create-time quantization is only supported for safetensors"}, 400)
        if self.refusal:
            return handler.send_json({"error": self.refusal}, 400)
        self.created += [body] * (body["model"] != "pannier-upload")
        handler.send_json({"status": "converting"})
        return self._install(handler, body["model"])

    def _install(self, handler, name):
        made = model(template=self.template)
        self.ollama.models = {name if ":" in name else f"{name}:latest": made} | self.ollama.models
        handler.line({"status": "success"})

    def _delete(self, handler, body):
        del self.ollama.models[body["model"].removesuffix(":latest") + ":latest"]
        handler.send_json({})

    def _generate(self, handler, body):
        if body.get("keep_alive") == 0:
            self.loaded.remove(body["model"])
        handler.api_generate(body)


class Hub(ScriptedOllama):
    """Stands in for Hugging Face."""

    def __init__(self):
        super().__init__()
        self.ranges, self.cut_after, self.damaged = [], None, False

    def publish(self, repo, files):
        siblings = [
            {"rfilename": name, "size": len(data), "lfs": {"sha256": hashlib.sha256(data).hexdigest()}}
            for name, data in files.items()
        ]
        listing = {"sha": "abc", "siblings": siblings}
        self.routes[f"/api/models/{repo}?blobs=true"] = lambda handler, _: handler.send_json(listing)
        for name, data in files.items():
            self.routes[f"/{repo}/resolve/abc/{name}"] = lambda handler, _, data=data: self._send(handler, data)

    def list_copies(self, repo, *copies):
        query = f"filter=gguf&filter=base_model:quantized:{repo}&sort=downloads&limit=100"
        self.routes[f"/api/models?{query}"] = lambda handler, _: handler.send_json([{"id": one} for one in copies])

    def _send(self, handler, data):
        start = int(handler.headers.get("Range", "bytes=0-")[6:-1])
        self.ranges.append(start)
        handler.send_response(206 if start else 200)
        handler.send_header("Content-Length", str(len(data) - start))
        handler.end_headers()
        handler.wfile.write((data[::-1] if self.damaged else data)[start : self.cut_after])


@pytest.fixture
def library(ollama):
    return Library(ollama)


@pytest.fixture
def hub(monkeypatch):
    server = Hub()
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    yield server
    server.stop()


@pytest.fixture
def weights(library):
    """The files of a model that Ollama converts by itself."""
    return {"config.json": json.dumps({"model_type": "other"}).encode(), "model.safetensors": bytes(range(256)) * 40}
