import json

import pytest

from pannier.servers.base import Chunk, Request
from pannier.servers.endpoints import Endpoint
from tests.support.scripted import ScriptedOllama


class ScriptedOpenAI(ScriptedOllama):
    """Streams each list in `streams` as server-sent events, and records what it was sent."""

    def __init__(self):
        super().__init__()
        self.entries = [{"id": "big", "owned_by": "vllm", "max_model_len": 32768}]
        self.streams, self.seen, self.refused = [], [], []
        self.refuses = lambda body: None  # or the reason why
        self.routes = {"/v1/models": self._list, "/v1/chat/completions": self._chat}

    def reply(self, *deltas, finish="stop"):
        events = [{"choices": [{"delta": {"content": one} if isinstance(one, str) else one}]} for one in deltas]
        usage = {"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 7}}
        ending = [{"choices": [{"delta": {}, "finish_reason": finish}]}, usage] if finish else []
        self.streams.append(events + ending)

    def _list(self, handler, _):
        self.seen.append(handler.headers)
        handler.send_json({"data": self.entries})

    def _chat(self, handler, body):
        self.seen.append(handler.headers)
        if reason := self.refuses(body):
            self.refused.append(body)
            handler.send_json({"error": {"message": reason}}, 400)
            return
        self.requests.append(body)
        handler.send_response(200)
        handler.end_headers()
        events = "".join(f"data: {json.dumps(event)}\r\n\r\n" for event in self.streams.pop(0))
        handler.wfile.write(f": waiting\n\n{events}data: [DONE]\n\n".encode())


@pytest.fixture
def openai():
    server = ScriptedOpenAI()
    yield server
    server.stop()


@pytest.fixture
def add(engine, openai):
    return lambda **given: engine.run(
        engine.servers.endpoints.add(Endpoint(**{"name": "box", "url": openai.url, "window": 8192} | given))
    )


@pytest.fixture
def find(engine):
    return lambda wanted: engine.run(engine.servers.find(wanted))[1]


@pytest.fixture
def complete(engine):
    """Sends one request straight to a model's server, and returns the whole answer."""

    async def send(engine, wanted, messages, fields):
        server, model = await engine.servers.find(wanted)
        whole = Chunk()
        request = Request(model, messages, model.window, 64, **{"temperature": 0.2, "top_p": 0.9} | fields)
        async for chunk in server.stream(request):
            whole.add(chunk)
        return whole

    def run(wanted="box::big", messages=({"role": "user", "content": "Hi"},), through=engine, **fields):
        return through.run(send(through, wanted, list(messages), fields))

    return run
