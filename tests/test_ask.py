import json
import subprocess
import sys

import psutil
import pytest

from tests.support.app import until
from tests.support.scripted import Say, model

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and prlimit")


def test_each_message_is_a_turn_of_one_chat(ollama, cli):
    ollama.say(Say(calls=[("find_customer_by_email", {"email": "BOB@demo.local"})]), "Trial.", "You're welcome.")
    done = cli("ask", "--json", "--model", "native", "What is the plan of bob@demo.local?", "Thanks")
    first, second = map(json.loads, done.stdout.splitlines())
    [call] = first["tool_calls"]
    assert (first["reply"], call["status"], second["tool_calls"]) == ("Trial.", "ok", [])
    assert "Trial" in call["result"]
    assert second["prompt_tokens"] > first["prompt_tokens"] > 0


def test_the_prompt_loop_takes_options_and_ends_at_bye(ollama, cli):
    ollama.say("One\x1b[2J.", "Two.")
    options = ["--no-tools", "--system", "Be odd.", "--temperature", "0", "--max-tokens", "9", "--context", "512"]
    done = cli("ask", *options, stdin="a\n\nb\n/bye\nc\n")
    assert (done.returncode, done.stdout) == (0, "One[2J.\nTwo.\n")
    last = ollama.requests[-1]
    assert (last["messages"][0]["content"], "tools" in last) == ("Be odd.", False)
    assert last["options"] == {"num_ctx": 512, "num_predict": 9, "temperature": 0, "top_p": 0.9}


def test_a_remote_model_needs_its_flag(ollama, cli):
    ollama.models["big:cloud"] = model("tools")
    assert "--allow-remote" in cli("ask", "--model", "big:cloud", "Hi").stderr
    assert not ollama.requests
    assert cli("ask", "--model", "big:cloud", "--allow-remote", "Hi").stdout == "OK.\n"


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["--model", "absent"], "native"),
        (["--temperature", "9"], "--help"),
        (["--preset", "absent"], "general"),
        (["--chat", "absent"], "--list"),
    ],
)
def test_an_error_is_one_line_with_the_remedy(cli, arguments, remedy):
    done = cli("ask", *arguments, "Hi")
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert remedy in line


def test_piped_input_is_attached_and_the_chat_can_be_continued(ollama, cli):
    first = json.loads(cli("ask", "--json", "--no-tools", "--system", "Be odd.", "Sum up", stdin="Sales fell").stdout)
    assert "Sales fell" in ollama.requests[-1]["messages"][-1]["content"]
    assert (first["figures"], first["remarks"]) == ([], [])
    assert cli("ask", "--no-tools", "--chat", first["chat"], "Why?").stdout == "OK.\n"
    system, question, *rest = (one["content"] for one in ollama.requests[-1]["messages"])
    assert (system, "Sales fell" in question, rest[0], rest[1][-4:]) == ("Be odd.", True, "OK.", "Why?")


@linux_only
def test_an_idle_input_is_passed_over_but_a_slow_pipeline_is_awaited(ollama):
    ask = [sys.executable, "-m", "pannier", "ask", "--no-tools", "Sum up"]
    with subprocess.Popen(ask, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as idle:
        with (
            subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as slow,
            subprocess.Popen(ask, stdin=slow.stdout, stderr=subprocess.PIPE, text=True) as patient,
        ):
            assert "Waiting" in patient.stderr.readline()
            slow.stdin.write("Sales fell")
            slow.stdin.close()
            assert patient.wait(60) == 0
        assert idle.wait(60) == 0
        assert "--attach -" in idle.stderr.read()
    assert sorted("Sales fell" in str(request) for request in ollama.requests) == [False, True]


def test_a_servers_error_cannot_drive_the_terminal_and_the_text_so_far_stays(ollama, cli):
    ollama.say(Say("Half", error="bad \x1b]0;title\x07 \x9b2J"))
    done = cli("ask", "--no-tools", "Hi")
    assert (done.returncode, done.stdout) == (1, "Half\n")
    assert "title" in done.stderr and done.stderr.strip().isprintable()


def test_a_folder_is_searched_and_an_unsupported_figure_is_named(ollama, cli, tmp_path):
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers" / "travel.txt").write_text("The hotel limit is 140 euros a night.")
    ollama.say("It is 140 euros, or 975 a week.")
    done = cli("ask", "--json", "--no-tools", "--attach", tmp_path / "papers", "What is the hotel limit?")
    assert {one["text"]: one["supported"] for one in json.loads(done.stdout)["figures"]} == {"140": True, "975": False}
    assert done.stderr.strip().endswith(": 975")


@linux_only
def test_a_reply_that_cannot_be_stored_stays_in_view_and_fails(ollama):
    ollama.say(answer := Say("Worth keeping", hold_after=1))
    ask = [sys.executable, "-m", "pannier", "ask", "--no-tools", "Hi"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(ask, text=True, **pipes) as process:
        until(lambda: ollama.requests)
        psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (0, 0))  # as a full disk, for this process alone
        answer.release.set()
        out, errors = process.communicate(timeout=60)
    assert (process.returncode, out, len(errors.splitlines())) == (1, "Worth keeping\n", 1)
    assert "disk" in errors
