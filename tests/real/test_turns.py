"""Whole turns on a real model, which is too small to be wise: these check the plumbing."""

import json
import re
import shutil
import sys
from pathlib import Path

import psutil
import pytest
from jsonschema import validate

from pannier.chat import upkeep
from pannier.chat.conversation import Conversation
from pannier.core.settings import Options
from pannier.engine import Engine
from pannier.servers.endpoints import Endpoint
from pannier.setup.managed import ManagedOllama
from tests.sharing.tab import Tab, cookie_from, fetch
from tests.support.app import free_port, until

QUESTION = "Where is parcel ZX81?"
PLUGIN = '''
from pannier import tool

@tool
def track_parcel(code: str) -> str:
    """Tells where a parcel is now."""
    return f"Parcel {code} is in Lisbon."
'''
SCHEMA = {
    "type": "object",
    "properties": {"city": {"enum": ["Paris", "Rome"]}, "floors": {"type": "integer", "minimum": 1, "maximum": 9}},
    "required": ["city", "floors"],
    "additionalProperties": False,
}
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; {location} }}
}}
"""


def test_a_tool_is_called_and_its_result_answers(plugins, ask):
    (plugins / "parcels.py").write_text(PLUGIN)
    reply = ask(QUESTION, tool_choice="required", max_tokens=48)
    assert [(call.status, call.result) for call in reply.calls] == [("ok", "Parcel ZX81 is in Lisbon.")]
    assert "Lisbon" in reply.text


def test_a_reply_is_held_to_a_schema(ask):
    reply = ask("Describe a house in France.", output_schema=SCHEMA, max_tokens=48)
    assert reply.status == "done", reply.error
    validate(json.loads(reply.text), SCHEMA)


def test_a_summary_stands_in_for_the_start_and_the_chat_goes_on(engine, conversation, settings, ask):
    for text in ("My booking code is QK-4471.", "Name a colour.", "Name a fruit."):
        last = ask(text, max_tokens=8)
    dialogue = engine.run(engine.dialogue(engine.owner, conversation.chat_id, last.id, settings))
    compaction = engine.run(upkeep.compact_now(dialogue, keep_turns=1))
    assert compaction.summary
    reply = ask("Name an animal.")
    prompt = [message["content"] for message in engine.owner.store.requests.of(reply.id)[-1].body["messages"]]
    assert reply.text
    assert "Name a colour." not in prompt
    assert "QK-4471" in "".join(prompt)


def test_ollama_killed_in_mid_reply_keeps_the_text_and_is_started_again(real_ollama, home, settings, monkeypatch):
    monkeypatch.delenv("OLLAMA_HOST", raising=False)
    home.mkdir()
    (own := ManagedOllama(home)).choose("private")
    for name in ("env", "models"):
        (own.folder / name).symlink_to(ManagedOllama(real_ollama.home).folder / name)
    with Engine(Options(no_tools=True)) as engine:
        chat = Conversation.new(engine, engine.owner, settings)
        job = chat.send("Write a long story about a mule.", settings.changed(max_tokens=1000))
        begun = until(lambda: job.reply.text, 120)
        server = psutil.Process(json.loads((own.folder / "process.json").read_text())[0])
        (runner,) = server.children()
        server.kill()
        reply = job.wait(60)
        assert (reply.status, reply.text[: len(begun)]) == ("error", begun)
        assert "connection to Ollama broke" in reply.error
        assert chat.retry(reply, settings).wait(120).status in ("done", "length")
        assert not runner.is_running() or runner.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_real_mcp_server_is_called(cli, ollama, plugins, tmp_path, serve, transport):
    script = str(Path(__file__).with_name("parcel_server.py"))
    entry = {"command": sys.executable, "args": [script]}
    if transport == "http":
        serve(port := free_port(), sys.executable, script, port)
        entry = {"url": f"http://127.0.0.1:{port}/mcp"}
    (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"parcels": entry}}))
    tools = ["--plugins", plugins, "--mcp", config, "--approve", "--tool-choice", "required"]
    done = cli("ask", "--json", "--model", ollama.model, "--temperature", 0, "--context", 2048, *tools, QUESTION)
    assert done.returncode == 0, done.stderr
    (call,) = json.loads(done.stdout)["tool_calls"]
    assert call["status"] == "ok"
    assert f"Parcel {call['arguments']['code']} is in Lisbon." in call["result"]


@pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not installed")
def test_a_guest_chats_through_nginx_set_up_as_the_manual_says(start_app, ollama, serve, tmp_path):
    public = f"http://localhost:{(port := free_port())}"
    model = ["--model", ollama.model, "--temperature", 0, "--context", 2048, "--max-tokens", 24, "--no-tools"]
    app = start_app("--share", "--host", "127.0.0.1", *model, env={"PANNIER_PUBLIC_URL": public})
    manual = (Path(__file__).parents[2] / "docs" / "sharing.md").read_text("utf-8")
    location = re.search(r"location / \{.*?\}", manual, re.S)[0].replace("8501", str(app.port))
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, location=location))
    serve(port, "nginx", "-e", "stderr", "-p", tmp_path, "-c", "nginx.conf")
    until(lambda: "Ctrl+C" in app.output)
    owner_link, guest_link, *_ = re.findall(r"http\S+/join/\w+", app.output)
    assert fetch(public).status_code == 403
    assert fetch(owner_link.replace(app.url, public)).status_code == 403
    assert guest_link.startswith(public)
    with Tab(public, cookie_from(guest_link)) as tab:
        tab.send("What is the capital of France?")
        tab.wait_for("Paris")


@pytest.mark.skipif(not shutil.which("llama-server"), reason="llama.cpp is not installed")
def test_llama_cpp_with_the_models_jinja_template(real_ollama, engine, plugins, ask, serve):
    blobs = ManagedOllama(real_ollama.home).folder / "models" / "blobs"
    weights = max(blobs.iterdir(), key=lambda path: path.stat().st_size)
    serve(port := free_port(), "llama-server", "--jinja", "-m", weights, "--alias", "smol", "-c", 2048, "--port", port)
    until(lambda: fetch(f"http://127.0.0.1:{port}/health").is_success, 120)
    engine.run(engine.servers.endpoints.add(Endpoint(name="cpp", url=f"127.0.0.1:{port}")))
    validate(json.loads(ask("Describe a house.", model="cpp::smol", output_schema=SCHEMA, max_tokens=48).text), SCHEMA)
    (plugins / "parcels.py").write_text(PLUGIN)
    reply = ask(QUESTION, model="cpp::smol", tool_choice="required", max_tokens=48)
    assert [call.status for call in reply.calls] == ["ok"], reply.error
    assert "Lisbon" in reply.text
