"""Plugins run outside Pannier: crashes, runaways, and what lives between calls."""

import subprocess
import sys

import psutil
import pytest

from pannier.core.settings import Options, Settings
from pannier.engine import Engine
from pannier.tools.gate import run_by_hand
from pannier.tools.plugin import SHIPPED
from pannier.tools.source import Source
from tests.support.app import until
from tests.support.scripted import Say

COUNTER = """
    import asyncio, ctypes, os, re, subprocess, sys, time
    calls = []
    @tool
    def count{}():
        calls.append(1)
        return len(calls)
"""


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_crash_or_a_runaway_fails_its_call_and_harms_no_other_plugin(engine, write, run):
    write(COUNTER.format("_next_door"), "other.py")
    write(
        COUNTER.format("")
        + """
    @tool(writes=True)
    def segfault():
        ctypes.string_at(0)
    @tool
    def leaves():
        os._exit(7)
    @tool(timeout=0.2)
    def endless():
        re.match("(a+)+$", "a" * 99 + "b")
    @tool(timeout=0.05)
    async def patient():
        await asyncio.sleep(600)
    @tool
    def pid():
        return os.getpid()
    """
    )
    assert [run(name).result for name in ("count_next_door", "count")] == ["1", "1"]
    assert "time limit" in run("patient").result
    assert run("count").result == "2"
    before = run("pid").result
    assert "time limit of 0.2 s" in run("endless").result
    until(lambda: is_gone(before))
    assert run("leaves").result == "Error: leaves failed: its process ended with status 7"
    assert "Outcome unknown" in run("segfault").result
    log = engine.owner.store.tool_log.calls()
    assert "in segfault" in log.call(log.page()[0]["id"])["traceback"]
    assert [run(name).result for name in ("count_next_door", "count")] == ["2", "1"]


def test_stop_ends_a_call_and_the_programs_it_started_but_not_a_call_beside_it(engine, write, offered, tmp_path):
    pids, go = tmp_path / "pids", tmp_path / "go"
    write(f"""
        import os, pathlib, subprocess, sys, time
        @tool
        def busy():
            child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
            pathlib.Path({str(pids)!r}).write_text(f"{{os.getpid()}} {{child.pid}}")
            child.wait()
        @tool
        def beside():
            os.mkdir({str(tmp_path / "began")!r})
            while not os.path.exists({str(go)!r}):
                time.sleep(0.01)
            return "finished"
    """)
    tools = offered()
    busy, beside = (engine.submit(run_by_hand(engine.owner, tools[name], {})) for name in ("busy", "beside"))
    until(lambda: pids.exists() and pids.read_text() and (tmp_path / "began").exists())
    busy.cancel()
    until(lambda: "stopped" in [row["status"] for row in engine.owner.store.tool_log.calls().page()])
    go.touch()
    assert beside.result(30).result == "finished"
    until(lambda: all(map(is_gone, pids.read_text().split())))


def test_a_file_that_only_defines_things_has_no_process_until_it_is_called(ollama, plugins, write, tmp_path):
    write("\n@tool\ndef plain():\n    return 'here'")
    write(f"\nlog = open({str(tmp_path / 'log')!r}, 'a')\nlog.write('loaded ')\n@tool\ndef other(): ...", "opens.py")
    for _ in range(2):
        with Engine(Options(plugins=plugins)) as engine:
            tools = {tool.name: tool for tool in engine.run(engine.toolbox.offered(engine.owner, Settings()))}
            running = [one for one in psutil.Process().children() if "tools.worker" in " ".join(one.cmdline())]
            assert engine.run(run_by_hand(engine.owner, tools["plain"], {})).result == "here"
    assert len(running) == 1
    assert is_gone(running[0].pid)
    assert (tmp_path / "log").read_text() == "loaded loaded "  # flushed, as the process ended in good order


@pytest.mark.parametrize(
    "line",
    [
        "import psycopg",
        "X = open('a').read()",
        "def f(day=date.today()): ...",
        "K = os.environ['K']",
        "@app.get\ndef f(): ...",
    ],
)
def test_a_file_whose_tools_may_vary_is_loaded_at_every_start(plugins, line):
    (plugins / "a.py").write_text(line)
    assert not Source(plugins / "a.py").only_defines


def test_the_shipped_plugins_and_importing_pannier_cost_little():
    shipped = ("calculator", "clock", "customers", "files", "web")
    assert [path.name for path in SHIPPED.glob("*.py") if path.stem in shipped and not Source(path).only_defines] == []
    code = "import sys; from pannier import *; print({'pydantic', 'asyncio', 'httpx'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


DAEMON = """
    import os, subprocess, sys, time
    from pannier import workspace
    @tool(timeout=1)
    def detach(then: str):
        start = "import subprocess as s; print(s.Popen(['sleep', '60'], stdout=-3, start_new_session=True).pid)"
        (workspace() / "pid").write_bytes(subprocess.check_output([sys.executable, "-c", start]))
        exec(then)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs sessions")
@pytest.mark.parametrize("then", ["os._exit(1)", "time.sleep(60)", "pass", "os.kill(os.getppid(), 9)"])
def test_a_daemon_ends_with_the_plugin_that_started_it(write, plugins, home, ollama, cli, then):
    write(DAEMON)
    ollama.say(Say(calls=[("detach", {"then": then})]))
    cli("ask", "--model", "native", "--tool-mode", "native", "--plugins", plugins, f"Detach, then {then}")
    until(lambda: is_gone((home / "workspace" / "pid").read_text()))
