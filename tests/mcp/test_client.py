import json
import os
import subprocess
import sys

import mcp_types as types
import psutil
import pytest

from pannier.chat.conversation import Conversation
from pannier.mcp import connection, server
from pannier.mcp.content import tool_result
from pannier.tools.tool import ToolError
from tests.mcp.fake_server import ADDRESS, PIXEL, SCHEMAS, text
from tests.support.app import until
from tests.support.scripted import Say

posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals")


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_an_old_server_lists_every_page_and_its_hints_are_not_believed(launch, fake):
    run = launch(fake.config())
    assert list(run.tools) == sorted(SCHEMAS)
    assert run.tools["ship"].parameters["properties"]["to"] == ADDRESS
    assert all(tool.read_only_hint and tool.needs_approval for tool in run.engine.toolbox.known(run.engine.owner))
    assert run.hub.problems() == []


def test_a_server_that_takes_only_the_newer_handshake_connects(launch, fake):
    assert launch(fake.config("initialize")).call("echo", text="hi") == '{"text": "hi"}'


def test_each_kind_of_result_arrives(launch, fake):
    run = launch(fake.config())
    assert run.call("structured") == '{"total": 3}'
    picture = run.gated("picture")
    assert (picture.result, picture.outputs[0].kind) == ("Look:\nThe user sees the picture image.png.", "image")
    with pytest.raises(ToolError, match="No such parcel"):
        run.call("refuse")
    assert run.do(run.server.read_resource("fake://menu")) == [b"Soup is served at fake://menu."]
    assert run.do(run.server.get_prompt("greet", {"who": "the baker"})) == "Greet the baker."


@pytest.mark.parametrize(
    ("texts", "data", "is_added"),
    [
        (["Found 2 parcels."], {"parcels": ["AB1", "AB2"]}, True),
        (["2"], {"late": 2, "lost": 2}, True),
        (['{\n "a": 1\n}'], {"a": 1}, False),
        (["42"], {"result": "42"}, False),
        (["true"], {"result": True}, False),
        (['{"a": 1}', '{"a": 2}'], {"result": [{"a": 1}, {"a": 2}]}, False),
        (["A file's text"], {"content": "A file's text"}, False),
        ([], {"result": []}, True),
    ],
)
def test_structured_data_arrives_exactly_once(texts, data, is_added):
    result = types.CallToolResult.model_validate({"content": list(map(text, texts)), "structuredContent": data})
    assert tool_result(result).text == "\n".join(texts + [json.dumps(data)] * is_added)


def test_no_base64_reaches_the_model_and_a_damaged_file_costs_no_other():
    blocks = [
        {"type": "audio", "data": "A", "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "file:///tmp/a%20b.bin", "blob": PIXEL}},
    ]
    result = tool_result(types.CallToolResult.model_validate({"content": blocks, "structuredContent": {"x": PIXEL}}))
    assert [(output.kind, output.name) for output in result.outputs] == [("file", "a b.bin")]
    assert "left out" in result.text
    assert result.text.endswith('{"x": "[attached]"}')


def test_a_server_that_exits_during_a_call_is_named_and_comes_back(launch, fake, ollama, settings):
    run = launch(fake.config())
    run.do(run.hub.set_trusted(run.server, True))
    ollama.say(Say(calls=[("exit", {})]), "It failed.", Say(calls=[("echo", {"text": "hi"})]), "Done.")
    chat = Conversation.new(run.engine, run.engine.owner, settings)
    [failed], [worked] = (chat.send(words, settings).wait(60).calls for words in ("Exit.", "Echo."))
    assert failed.status == "error"
    assert 'The MCP server "fake" stopped during exit' in failed.result
    assert "The disk is on fire." in failed.result
    assert worked.status == "ok"
    assert fake.calls == ["exit", "echo"]
    assert ollama.requests[0]["tools"] == ollama.requests[-1]["tools"]


def test_a_server_that_hangs_during_a_call_is_named_and_replaced(launch, fake, monkeypatch):
    run = launch(fake.config())
    monkeypatch.setattr(connection, "PROBE_SECONDS", 0.1)
    with monkeypatch.context() as hurried, pytest.raises(ToolError, match='"fake" did not answer hang'):
        hurried.setattr(server, "CALL_SECONDS", 0.3)
        run.call("hang")
    assert run.call("echo") == "{}"
    assert fake.calls == ["hang", "echo"]
    assert is_gone(fake.pids[0])


def test_a_server_that_dies_while_idle_shows_as_lost(launch, fake):
    run = launch(fake.config())
    psutil.Process(fake.pids[0]).kill()
    until(lambda: run.server.status == "lost")
    assert run.call("echo") == "{}"
    assert run.server.status == "connected"


def test_a_failed_resource_list_leaves_the_tools_and_names_the_step(launch, fake):
    run = launch(fake.config("resources/list", "resources/templates/list"))
    assert run.call("echo") == "{}"
    assert run.hub.problems() == ['The MCP server "fake" works in part: resources/list failed: Method not found.']
    assert len(run.server.offers["prompts"]) == 1


@pytest.mark.parametrize("fault", ["exit", "hang"])
def test_a_resource_list_that_ends_the_server_is_left_out(launch, fake, monkeypatch, fault):
    monkeypatch.setattr(connection, "LIST_SECONDS", 0.5)
    monkeypatch.setattr(connection, "PROBE_SECONDS", 0.1)
    run = launch(fake.config(f"{fault} at resources/list"))
    assert run.call("echo") == "{}"
    assert "resources/list failed" in run.hub.problems()[0]


def test_one_malformed_tool_costs_no_other(launch, fake):
    run = launch(fake.config("sloppy"))
    assert set(run.tools) == {*SCHEMAS, "untyped"}
    assert "malformed tool" in run.hub.problems()[0]


def test_paging_that_loops_ends(launch, fake):
    run = launch(fake.config("endless"))
    assert len(run.tools) == 4
    assert "tools/list went on too long" in run.hub.problems()[0]


def test_a_changed_tool_list_is_followed(launch, fake):
    run = launch(fake.config())
    run.call("grow")
    assert until(lambda: run.tools.get("grown"))


def test_a_failed_start_shows_the_stderr(launch, fake):
    [problem] = launch(fake.config("crash")).hub.problems()
    assert problem.startswith('The MCP server "fake" did not start: it exited.')
    assert "Cannot log in" in problem


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "no-such-program"}, "no-such-program was not found; install it"),
        ({"command": "no-such-program --fast"}, 'put its arguments in "args"'),
        ({"command": sys.executable, "cwd": "no-such-folder"}, "does not exist"),
    ],
)
def test_a_command_that_cannot_run_names_the_cause(launch, entry, cause):
    assert cause in launch(entry).hub.problems()[0]


def test_a_silent_server_holds_up_no_chat_and_no_exit(launch, fake, settings):
    run = launch(fake.config("silent"), wait=False)
    until(lambda: fake.pids)
    assert Conversation.new(run.engine, run.engine.owner, settings).send("Hi", settings).wait(60).text == "OK."
    assert run.server.status == "starting"
    launch.end()
    assert is_gone(fake.pids[0])


def test_a_silent_server_is_given_up(launch, fake, monkeypatch):
    monkeypatch.setattr(connection, "START_SECONDS", 0.2)
    assert "did not answer" in launch(fake.config("silent")).hub.problems()[0]


def test_a_servers_own_children_end_with_it(launch, fake):
    launch(fake.config("parent"))
    launch.end()
    assert len(fake.pids) == 2
    until(lambda: all(map(is_gone, fake.pids)))


@posix
def test_a_stubborn_server_ends_even_when_pannier_is_killed(ollama, fake):
    command = [sys.executable, "-m", "pannier", "ask", "--mcp", fake.config("stubborn", "parent")]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as pannier:
        until(lambda: len(fake.pids) == 2, 60)
        pannier.kill()
    assert until(lambda: all(map(is_gone, fake.pids)))


def test_ask_calls_a_tool_of_a_given_server_and_shows_no_secret(cli, ollama, fake, plugins):
    servers = {"good": fake.entry(), "bad": fake.entry("crash", env={"FAKE_KEY": "opensesame"})}
    fake.file.write_text(json.dumps({"mcpServers": servers}))
    ollama.say(Say(calls=[("ship", {"to": {"city": "Oslo"}})]), "Sent.")
    done = cli("ask", "--json", "--approve", "--model", "native", "--plugins", plugins, "--mcp", fake.file, "Ship it.")
    assert json.loads(done.stdout)["tool_calls"][0]["result"] == '{"to": {"city": "Oslo"}}'
    assert '"bad" did not start' in done.stderr
    assert "opensesame" not in done.stderr


def test_the_sdk_is_not_imported_without_a_server(ollama):
    script = "from pannier.engine import Engine\nwith Engine() as e: e.ready.result()\nimport sys; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "pannier.mcp.hub" in imported
    assert "mcp" not in imported
