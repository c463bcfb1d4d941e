import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pannier.tools.tool import ToolError
from tests.mcp.fake_server import Fake
from tests.support.app import free_port

KEY = {"Authorization": "Bearer opensesame"}


class Handler(BaseHTTPRequestHandler):
    """Streamable HTTP at /mcp, and the older SSE at /sse."""

    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Mcp-Session-Id", self.server.session)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        if self.path != "/sse":
            return self.reply(405)
        self.reply(200, b"event: endpoint\ndata: /messages\n\n", "text/event-stream")
        for answer in iter(self.server.events.get, None):
            self.wfile.write(f"data: {json.dumps(answer)}\n\n".encode())
        return None

    def do_DELETE(self):
        self.reply(200)

    def do_POST(self):
        request, server = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server
        if self.headers["Authorization"] != server.key:
            self.reply(401)
        elif self.path not in ("/mcp", "/messages") or self.headers["Mcp-Session-Id"] not in (None, server.session):
            self.reply(404)
        elif "id" not in request:
            self.reply(202)
        elif self.path == "/messages":
            server.events.put(server.fake.answer(request))
            self.reply(202)
        elif request.get("params", {}).get("name") == "exit":
            server.calls.append("exit")  # and hangs up
        else:
            self.reply(200, json.dumps(server.fake.answer(request)).encode())


@pytest.fixture
def web():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.session = f"http://127.0.0.1:{server.server_port}", "first"
        server.calls, server.events, server.key = [], queue.Queue(), KEY["Authorization"]
        server.fake = Fake(note=server.calls.append)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.events.put(None)
        server.shutdown()


@pytest.mark.parametrize(("path", "kind"), [("/mcp", None), ("/sse", "sse"), ("/sse", None)])
def test_headers_reach_the_server(launch, web, path, kind):
    run = launch({"url": web.url + path, "type": kind, "headers": KEY})
    assert run.call("echo", text="hi") == '{"text": "hi"}'


def test_a_restarted_server_gets_a_new_session_before_the_call(launch, web):
    run = launch({"url": web.url + "/mcp", "headers": KEY})
    web.session = "second"
    assert run.call("echo") == "{}"
    assert web.calls == ["echo"]


def test_a_connection_dropped_during_a_call_is_not_tried_again(launch, web):
    run = launch({"url": web.url + "/mcp", "headers": KEY})
    with pytest.raises(ToolError, match='"one" stopped during exit'):
        run.call("exit")
    assert run.call("echo") == "{}"
    assert web.calls == ["exit", "echo"]


def test_a_refusal_names_the_cause_and_no_secret(launch, web):
    refused = {
        'HTTP 401; check the key in its "headers"': {
            "url": f"{web.url}/mcp?key=opensesame",
            "headers": {"authorization": "x"},
        },
        'HTTP 404; check its "url"': {"url": f"{web.url}/other?key=opensesame", "headers": KEY},
        "cannot be reached": {"url": f"http://me:opensesame@127.0.0.1:{free_port()}/mcp"},
    }
    for cause, entry in refused.items():
        [problem] = launch(entry).hub.problems()
        assert cause in problem
        assert "opensesame" not in problem
