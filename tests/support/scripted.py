"""A stand-in for Ollama that answers from a script, over real HTTP on loopback."""

import json
import re
import select
import threading
import zlib
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pannier.servers.prefill import MARK


@dataclass
class Say:
    """One scripted answer. A plain string in a script stands for Say(text)."""

    text: str = ""
    thinking: str = ""
    calls: list = field(default_factory=list)  # (name, arguments) pairs
    done_reason: str | None = "stop"  # None ends the stream without its last chunk
    status: int = 200
    error: str = ""  # with status 200, it comes after the text
    delay: float = 0  # seconds between words
    hold_after: int | None = None  # words to send before waiting for `release`
    release: threading.Event = field(default_factory=threading.Event)
    logprobs: list = field(default_factory=list)


def model(*capabilities, window=4096, parameters=8_000_000_000, **extra):
    return {"capabilities": ["completion", *capabilities], "window": window, "parameters": parameters, **extra}


def embedding_model(**extra):
    return model(window=512, parameters=23_000_000, **extra) | {"capabilities": ["embedding"]}


def embed(text):
    """A unit vector of the text's words, so that texts which share words are near one another."""
    vector = [0.0] * 256
    for word in re.findall(r"\w+", text.lower()) or [""]:
        vector[zlib.crc32(word.encode()) % len(vector)] += 1
    length = sum(value * value for value in vector) ** 0.5
    return [value / length for value in vector]


def render(body):
    tools = f"<|tools|>{json.dumps(body['tools'])}\n" if body.get("tools") else ""
    turns = [
        f"<|im_start|>{one['role']}\n{one['content']}{one.get('tool_calls', '')}<|im_end|>\n"
        for one in body["messages"]
    ]
    return tools + "".join(turns) + "<|im_start|>assistant\n"


class ScriptedOllama(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.models = {"native:latest": model("tools"), "plain:latest": model()}
        self.version = "0.24.0"
        self.script = deque()
        self.respond = lambda body: "OK."  # answers once the script is used up
        self.render = render
        self.count = lambda body: len(self.render(body).encode()) // 4
        self.requests = []  # bodies of the requests that wanted an answer
        self.embed = embed
        self.embedded = []  # every text that was embedded
        self.read_ahead = []
        self.rendered = []
        self.hung_up = threading.Event()
        self.routes = {}  # path -> function(handler, body), for what a test adds
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def say(self, *answers):
        self.script.extend(answers)

    def next_answer(self, body):
        answer = self.script.popleft() if self.script else self.respond(body)
        return Say(answer) if isinstance(answer, str) else answer

    def stop(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        length = int(self.headers.get("Content-Length") or 0)
        body = self.rfile.read(length)
        body = json.loads(body) if body[:1] == b"{" else body
        own = getattr(type(self), self.path.strip("/").replace("/", "_"), None)
        route = self.server.routes.get(self.path) or self.server.routes.get(self.path.partition("/sha256:")[0]) or own
        try:
            route(self, body) if route else self.send_json({"error": "not found"}, 404)
        except ConnectionError:
            self.server.hung_up.set()

    do_POST = do_DELETE = do_HEAD = do_GET

    def send_json(self, data, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.line(data)

    def line(self, data):
        self.wfile.write(json.dumps(data, ensure_ascii=False).encode() + b"\n")

    def api_version(self, _):
        self.send_json({"version": self.server.version})

    def api_ps(self, _):
        self.send_json({"models": []})

    def api_tags(self, _):
        listed = [
            {"name": name, "model": name, "digest": f"digest-{name}", "size": 10**9}
            | {"details": {"quantization_level": "Q4_K_M"}, "remote_host": facts.get("remote_host", "")}
            for name, facts in self.server.models.items()
        ]
        self.send_json({"models": listed})

    def api_show(self, body):
        facts = self.server.models.get(body["model"]) or self.server.models[f"{body['model']}:latest"]
        info = {"general.architecture": "llama", "llama.context_length": facts["window"]}
        info["general.parameter_count"] = facts["parameters"]
        template = facts.get("template", "{{ range .Messages }}{{ .Content }}{{ end }}")
        self.send_json({"capabilities": facts["capabilities"], "model_info": info, "template": template})

    def api_embed(self, body):
        self.server.embedded += body["input"]
        self.send_json({"embeddings": [self.server.embed(text) for text in body["input"]]})

    def api_generate(self, body):
        """A streamed request wants an answer. It is recorded with the messages behind its prompt, and its prefill."""
        server = self.server
        if body.get("stream") is False:
            server.read_ahead.append(body)
            return self.send_json({"response": ".", "done": True, "done_reason": "length"})
        for rendered in reversed(server.rendered):
            messages = [one | {"content": one["content"].replace(MARK, "")} for one in rendered["messages"]]
            start = server.render(rendered | {"messages": messages})
            if body["prompt"].startswith(start):
                tools = {"tools": rendered["tools"]} if "tools" in rendered else {}
                return self.api_chat(body | tools | {"messages": messages, "prefill": body["prompt"][len(start) :]})
        return self.send_json({"error": "this prompt was never rendered"}, 400)

    def api_chat(self, body):
        server, options = self.server, body.get("options", {})
        facts = server.models.get(body["model"])
        if facts is None:
            return self.send_json({"error": f"model '{body['model']}' not found"}, 404)
        if body.get("tools") and "tools" not in facts["capabilities"]:
            return self.send_json({"error": f"{body['model']} does not support tools"}, 400)
        if body.get("_debug_render_only"):
            server.rendered.append(body)
            return self.send_json({"_debug_info": {"rendered_template": server.render(body)}})
        reads_ahead = options.get("num_predict") == 1 and not body.keys() & {"logprobs", "format", "prefill"}
        (server.read_ahead if reads_ahead else server.requests).append(body)
        if body.get("truncate") is False and server.count(body) > options.get("num_ctx", facts["window"]):
            return self.send_json({"error": "the input length exceeds the context length"}, 400)
        answer = Say(".", done_reason="length") if reads_ahead else server.next_answer(body)
        if answer.status != 200:
            return self.send_json({"error": answer.error}, answer.status)
        return self.stream(answer, server.count(body))

    def stream(self, answer, prompt_tokens):
        words = [word + " " for word in answer.text.split(" ")] if answer.text else []
        words[-1:] = [word[:-1] for word in words[-1:]]
        if answer.hold_after == 0:
            self.hold(answer)
        self.send_response(200)
        self.send_header("Content-Type", "application/x-ndjson")
        self.end_headers()
        if answer.thinking:
            self.piece(thinking=answer.thinking)
        for sent, word in enumerate(words, 1):
            self.piece(content=word, logprobs=answer.logprobs if sent == 1 else [])
            if sent == answer.hold_after:
                self.hold(answer)
            if answer.delay:
                answer.release.wait(answer.delay)
        if answer.calls:
            self.piece(tool_calls=[{"function": {"name": name, "arguments": given}} for name, given in answer.calls])
        if answer.error:
            self.line({"error": answer.error})
        elif answer.done_reason:
            counts = {"prompt_eval_count": prompt_tokens, "eval_count": max(1, len(words))}
            times = {"prompt_eval_duration": 10**7, "eval_duration": 10**8, "load_duration": 10**6}
            last = {"message": {"role": "assistant", "content": ""}}
            self.line(last | {"done": True, "done_reason": answer.done_reason} | counts | times)

    def piece(self, logprobs=(), **message):
        said = {"message": {"role": "assistant", "content": ""} | message}
        said = {"response": message.get("content", "")} if self.path == "/api/generate" else said
        self.line(said | {"logprobs": logprobs, "done": False})

    def hold(self, answer):
        while not answer.release.wait(0.02):
            if select.select([self.connection], [], [], 0)[0]:
                raise ConnectionResetError
