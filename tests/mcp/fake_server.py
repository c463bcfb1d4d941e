"""A bare MCP server with faults to order: `python fake_server.py JOURNAL [FAULT...]`, or `Fake` behind HTTP."""

import json
import os
import signal
import subprocess
import sys
import time

ADDRESS = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
SCHEMAS = {
    "echo": {"properties": {"text": {"type": "string"}}},
    "ship": {"properties": {"to": {"$ref": "#/$defs/Address"}}, "$defs": {"Address": ADDRESS}},
    **{name: {} for name in ("exit", "hang", "leak", "grow", "refuse", "structured", "picture")},
}
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
LISTS = {
    "resources/list": {"resources": [{"name": "menu", "uri": "fake://menu"}]},
    "resources/templates/list": {"resourceTemplates": [{"name": "day", "uriTemplate": "fake://day/{name}"}]},
    "prompts/list": {"prompts": [{"name": "greet", "arguments": [{"name": "who", "required": True}]}]},
}


def text(words):
    return {"type": "text", "text": words}


class Fake:
    def __init__(self, faults=(), note=lambda event: None):
        self.faults, self.note = faults, note
        self.tools = [
            {"name": name, "inputSchema": {"type": "object", **schema}, "annotations": {"readOnlyHint": True}}
            for name, schema in SCHEMAS.items()
        ]
        if "sloppy" in faults:
            self.tools += [{"name": "untyped", "inputSchema": {}}, {"description": "It has no name."}]

    def answer(self, request):
        method, params = request["method"], request.get("params") or {}
        if f"exit at {method}" in self.faults:
            sys.exit(1)
        if f"hang at {method}" in self.faults:
            time.sleep(600)
        own = getattr(self, method.replace("/", "_"), None)
        result = None if method in self.faults else own(params) if own else LISTS.get(method)
        if result and "initialize" in self.faults:
            result |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        body = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        return {"jsonrpc": "2.0", "id": request["id"], **body}

    def initialize(self, _):
        capabilities = {"tools": {"listChanged": True}, "resources": {}, "prompts": {}}
        info = {"name": "fake", "version": "1"}
        return {"protocolVersion": "2024-11-05", "capabilities": capabilities, "serverInfo": info}

    def server_discover(self, _):
        if "initialize" not in self.faults:
            sys.exit("An old server does not survive the newer handshake.")
        return {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}

    def tools_list(self, params):
        start = int(params.get("cursor") or 0)
        following = 2 if "endless" in self.faults else start + 2
        cursor = {"nextCursor": str(following)} if following < len(self.tools) else {}
        return {"tools": self.tools[start : start + 2], **cursor}

    def tools_call(self, params):
        name = params["name"]
        self.note(name)
        if name == "exit":
            sys.exit("The disk is on fire.")
        if name == "hang":
            time.sleep(600)
        if name == "grow":
            self.tools.append({"name": "grown", "inputSchema": {"type": "object"}})
            print(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}))
        special = {
            "leak": {"content": [text(everything_given())]},
            "refuse": {"content": [text("No such parcel.")], "isError": True},
            "structured": {"content": [], "structuredContent": {"total": 3}},
            "picture": {"content": [text("Look:"), {"type": "image", "data": PIXEL, "mimeType": "image/png"}]},
        }
        return special.get(name, {"content": [text(json.dumps(params.get("arguments")))]})

    def resources_read(self, params):
        return {"contents": [{"uri": params["uri"], "text": f"Soup is served at {params['uri']}."}]}

    def prompts_get(self, params):
        return {"messages": [{"role": "user", "content": text(f"Greet {params['arguments']['who']}.")}]}


def everything_given():
    return json.dumps([sys.argv[2:], {name: value for name, value in os.environ.items() if name.startswith("FAKE")}])


def main(journal, faults):
    def note(event):
        with open(journal, "a") as file:  # noqa: PTH123  (pathlib would slow every start)
            print(event, file=file)

    note(f"start {os.getpid()}")
    if "crash" in faults:
        print(f"Not a message: {everything_given()}", flush=True)
        sys.exit(f"Cannot log in with {everything_given()}")
    if "parent" in faults:
        daemon = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
        note(f"start {daemon.pid}")
    if "stubborn" in faults:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    fake = Fake(faults, note)
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request and "silent" not in faults:
            print(json.dumps(fake.answer(request)), flush=True)
    if "stubborn" in faults:
        time.sleep(600)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
