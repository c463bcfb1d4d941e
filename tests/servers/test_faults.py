"""Servers that stall, flood or send what they should not."""

import json
import subprocess
import sys

import pytest

from pannier.core.errors import ServerError, UnreadableCall
from pannier.servers import http
from tests.support.scripted import Say


def sending(data, status=200):
    def route(handler, _):
        handler.send_response(status)
        handler.end_headers()
        handler.wfile.write(data)

    return route


def test_a_stalled_reply_is_reported_then_given_up_and_keeps_its_text(ollama, ask, monkeypatch):
    monkeypatch.setattr(http, "PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(http, "STALL_SECONDS", 0.1)
    ollama.say(Say("Half a reply", hold_after=1))
    reply = ask("Hi", tools=())
    assert (reply.text.strip(), reply.status) == ("Half", "error")
    assert "sent nothing" in reply.error
    assert any("went silent" in notice for notice in reply.notices)
    assert ollama.hung_up.wait(30)


def test_the_wait_for_a_first_token_is_no_stall(openai, add, complete, monkeypatch):
    def chat(handler, _):
        sending(b'data: {"choices": [{"delta": {"role": "assistant"}}]}\n\n')(handler, _)
        openai.hung_up.wait(0.2)
        handler.wfile.write(b'data: {"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}\n\n')

    add()
    monkeypatch.setattr(http, "PAUSE_SECONDS", 0.05)
    openai.routes["/v1/chat/completions"] = chat
    assert complete().notices == []


@pytest.mark.parametrize(("path", "status"), [("/api/chat", 200), ("/api/chat", 500), ("/api/tags", 200)])
def test_a_flood_is_refused(ollama, complete, path, status):
    ollama.routes[path] = sending(b"x" * 50_000_000, status)
    with pytest.raises(ServerError, match="MB in one piece"):
        complete("native")


@pytest.mark.parametrize("figure", [b"null", b'"soon"', b"[]", b"NaN", b"1e999", b"-5"])
def test_a_figure_that_is_no_number_costs_no_reply(ollama, ask, figure):
    names = [b"eval_duration", b"eval_count", b"prompt_eval_count", b"load_duration"]
    figures = b", ".join(b'"%s": %s' % (name, figure) for name in names)
    ollama.routes["/api/chat"] = sending(b'{"message": {"content": "Hi"}, "done": true, %s}' % figures)
    reply = ask("Hi")
    assert (reply.text, reply.status, reply.usage.reply_tokens) == ("Hi", "done", 0)


@pytest.mark.parametrize(
    "line",
    [
        b"<html>",
        b"[1]",
        b'{"message": "Hi"}',
        b'{"message": {"content": 5}}',
        b'{"message": {"tool_calls": [1]}}',
        b"[" * 9999,
    ],
    ids=range(6),
)
def test_a_line_of_another_shape_is_one_sentence(ollama, complete, line):
    ollama.routes["/api/chat"] = sending(line)
    with pytest.raises(ServerError, match="cannot read"):
        complete("native")


@pytest.mark.parametrize("status", [200, 400, 500])
def test_escape_codes_in_an_error_stay_out_of_the_terminal(ollama, complete, status):
    ollama.say(Say(status=status, error="\x1b]0;title\x07\x9b2Jout of memory"))
    with pytest.raises(ServerError, match="out of memory") as failure:
        complete("native")
    assert str(failure.value).isprintable()


@pytest.mark.parametrize("status", [200, 500])
@pytest.mark.parametrize(
    "error",
    ["error parsing tool call: raw='the context is too long'", "XML syntax error on line 3", "failed to parse JSON"],
)
def test_a_call_that_the_server_cannot_parse_is_told_apart(ollama, complete, status, error):
    ollama.say(Say(status=status, error=error))
    with pytest.raises(UnreadableCall):
        complete("native")


def test_the_ollama_package_is_imported_whatever_the_environment_holds(monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "::1")
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:1")
    program = "from pannier.servers.ollama import *; Ollama('http://[::1]')._client; print(os.getenv('OLLAMA_HOST'))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "::1\n"


def test_nulls_in_a_models_description_and_arguments_as_text_are_read(ollama, complete):
    ollama.routes["/api/show"] = sending(b'{"template": null, "modelfile": null, "model_info": null}')
    call = {"function": {"name": "f", "arguments": '{"a": 1}'}}
    ollama.routes["/api/chat"] = sending(json.dumps({"message": {"tool_calls": [call]}, "done": True}).encode())
    assert complete("native").calls == [{"name": "f", "arguments": {"a": 1}}]


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (400, {"message": "Unsupported value.", "param": "temperature"}),
        (400, {"message": "Choose between `temperature` and `top_p`."}),
        (500, {"message": "litellm.UnsupportedParamsError: does not support ['temperature']", "param": "None"}),
        (200, {"message": "temperature is not supported", "code": 400}),
    ],
)
def test_a_refused_setting_is_left_out_however_the_refusal_comes(openai, add, complete, status, error):
    text, answer = json.dumps({"error": error}).encode(), openai.routes["/v1/chat/completions"]
    refuse = sending(b": waiting\n\ndata: " + text if status == 200 else text, status)
    openai.routes["/v1/chat/completions"] = lambda to, body: (refuse if "temperature" in body else answer)(to, body)
    add()
    openai.reply("Hi")
    assert "refuses the setting temperature" in complete().notices[-1]
