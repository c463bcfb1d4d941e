import json
from types import SimpleNamespace

import pytest

from pannier.core.errors import PannierError
from pannier.core.settings import Options, Settings
from pannier.engine import Engine
from pannier.tools import plugins as plugins_module
from pannier.tools.plugin import SLOT_SECONDS
from tests.support.app import until
from tests.support.scripted import Say

ANSWER = """
@tool
def answer():
    return {!r}
"""


def test_a_saved_file_is_live_at_once_and_a_deleted_one_is_gone(write, run, offered):
    write(ANSWER.format("one"))
    assert run("answer").result == "one"
    path = write(ANSWER.format("two"))
    assert run("answer").result == "two"
    path.unlink()
    assert offered() == {}


def test_an_unchanged_file_keeps_its_state_when_another_changes(write, run):
    write("""
        calls = []
        @tool
        def count():
            calls.append(1)
            return len(calls)
    """)
    run("count")
    write(ANSWER.format("x"), "other.py")
    assert run("count").result == "2"


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("\n\ndef broken(:", "(line 3): SyntaxError"),
        ("\nimport no_such_library", "(line 2): ModuleNotFoundError"),
        ("\nimport sys\nsys.exit(3)", "(line 3): it called sys.exit(3)"),
        ("\n\n@tool\ndef f(*names): ...", "(line 3): TypeError: a model cannot fill in *names"),
        ("\nimport socket\n@tool\ndef f(s: socket.socket): ...", "(line 3): TypeError: f has a parameter"),
        ("\n@tool('name')\ndef f(): ...", "(line 2): TypeError: @tool goes above a function"),
    ],
)
def test_a_file_that_fails_is_shown_with_its_line_while_the_others_work(engine, write, offered, source, said):
    write(source, "bad.py")
    write(ANSWER.format("fine"))
    assert list(offered()) == ["answer"]
    [problem] = engine.toolbox.problems()
    assert problem.startswith(f"bad.py did not load {said}")


def test_files_as_windows_saves_them(engine, plugins, run):
    source = "from pannier import tool" + ANSWER.format("café")
    (plugins / "Mine.PY").write_bytes(source.replace("\n", "\r\n").encode("utf-8-sig"))
    (plugins / "wide.py").write_bytes(source.encode("utf-16"))
    (plugins / "western.py").write_bytes(source.encode("cp1252"))
    (plugins / "._Mine.py").write_bytes(b"\0\5")
    assert run("answer").result == "café"
    assert [problem.endswith("save the file as UTF-8") for problem in engine.toolbox.problems()] == [True, True]


def test_a_file_that_hangs_as_it_loads_holds_up_no_other_and_joins_later(engine, write, offered, monkeypatch, home):
    write(ANSWER.format("fine"))
    offered()
    monkeypatch.setattr(plugins_module, "LOAD_SECONDS", 0.05)
    write(
        f"""
        import os, time
        while not os.path.exists({str(home / "go")!r}):
            time.sleep(0.02)
        @tool
        def late(): ...
    """,
        "slow.py",
    )
    assert list(offered()) == ["answer"]
    assert "still running" in engine.toolbox.problems()[0]
    (home / "go").touch()
    until(lambda: "late" in offered())


def test_a_helper_next_door_can_be_imported_and_is_reloaded(write, run, offered):
    write("\nWORD = 'one'", "_words.py")
    write("\nimport _words\n@tool\ndef word():\n    return _words.WORD")
    assert run("word").result == "one"
    write("\nWORD = 'two'", "_words.py")
    write("\nfrom mine import word", "user.py")
    assert run("word").result == "two"
    assert list(offered()) == ["word"]


def test_connections_made_at_import_and_in_earlier_calls_stay_usable(write, run):
    write("""
        import asyncio, sqlite3
        database, loops = sqlite3.connect(":memory:"), set()
        @tool
        def query():
            return database.execute("SELECT 7").fetchone()[0] + asyncio.run(asyncio.sleep(0, 1))
        @tool
        async def loops_seen():
            loops.add(asyncio.get_running_loop())
            return len(loops)
    """)
    assert [run(name).result for name in ("query", "loops_seen", "query", "loops_seen")] == ["8", "1", "8", "1"]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("None", "Nothing was found."),
        ("''", "The result is empty."),
        ("{'día': datetime.date(2027, 1, 2), 'n': (1, 2)}", '{"día":"2027-01-02","n":[1,2]}'),
        ("(n for n in range(3))", "[0,1,2]"),
        ("'a\\udc80'", "a?"),
        ("b'ok \\xff'", "ok \\xff"),
    ],
)
def test_what_a_function_returns_becomes_text(write, run, value, text):
    write(f"\nimport datetime\n@tool\ndef give():\n    return {value}")
    assert run("give").result == text


def test_printing_exiting_and_hanging_harm_neither_the_output_nor_the_exit(cli, ollama, plugins, write):
    write("""
        import asyncio, subprocess, sys, time
        print("at import")
        @tool
        def noisy():
            print("in a call")
            subprocess.run([sys.executable, "-c", "print('in a child')"])
            exit(2)
        @tool(timeout=0.05)
        def sleeps():
            time.sleep(600)
        @tool(timeout=0.05)
        async def blocks():
            time.sleep(600)
        @tool(timeout=0.05)
        async def waits_for_a_thread():
            await asyncio.to_thread(time.sleep, 600)
    """)
    ollama.say(Say(calls=[(name, {}) for name in ("noisy", "sleeps", "blocks", "waits_for_a_thread")]), "Done.", "Hi.")
    done = cli("ask", "--json", "--plugins", plugins, "--model", "native", "--tool-mode", "native", stdin="Go\nHello\n")
    first, second = map(json.loads, done.stdout.splitlines())
    assert [call["status"] for call in first["tool_calls"]] == ["error"] * 4
    assert (done.returncode, first["reply"], second["reply"]) == (0, "Done.", "Hi.")
    assert "in a child" in done.stderr


def test_a_new_plugin_works_and_never_replaces_a_file(engine, run):
    path = engine.toolbox.plugins.create("Count Words.py")
    assert run("count_words", text="one two").result == "The text has 2 words."
    path.write_text("# mine")
    for name in ("count_words", "../outside", "class", "7up"):
        with pytest.raises(PannierError, match="another name"):
            engine.toolbox.plugins.create(name)
    assert path.read_text() == "# mine"


def test_an_installed_pannier_has_a_folder_of_the_users_own(ollama, home, plugins, monkeypatch):
    monkeypatch.setattr(plugins_module, "paths", SimpleNamespace(INSTALLED=True))

    def names(engine):
        return {tool.name for tool in engine.run(engine.toolbox.offered(engine.owner, Settings()))}

    with Engine() as engine:
        assert engine.toolbox.plugins.create("mine") == home / "plugins" / "mine.py"
        assert {"mine", "calculate"} <= names(engine)
    with Engine(Options(plugins=plugins)) as engine:
        assert names(engine) == {"mine"}


def test_a_file_with_no_tool_gets_a_hint_unless_it_is_a_helper(engine, write, offered):
    write("\ndef forgot(): ...", "forgot.py")
    write("\nWORD = 1", "words.py")
    write("\nimport words\n@tool\ndef word(): ...")
    offered()
    [problem] = engine.toolbox.problems()
    assert problem.startswith("forgot.py did not load: it has no tool; put `@tool` above a function")


def test_many_new_files_load_in_turn_and_one_that_hangs_gives_up_its_place(write, plugins, ollama, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    monkeypatch.setattr(plugins_module, "LOAD_SECONDS", 0.05)
    write("\nwhile True: pass", "a.py")
    write(ANSWER.format("fine"), "b.py")
    with Engine(Options(plugins=plugins)) as engine:
        until(engine.toolbox.plugins.tools)
        hanging, other = engine.toolbox.plugins.all()
        assert other.started >= hanging.started + SLOT_SECONDS
        assert "a.py did not load: it is still running" in engine.toolbox.problems()[0]
