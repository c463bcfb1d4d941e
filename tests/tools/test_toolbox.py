import shutil

import pytest

from pannier.core.settings import Settings
from pannier.engine import Engine
from pannier.tools.plugin import SHIPPED
from pannier.tools.tool import Tool

SEARCH = "\n@tool\ndef search(): ...\n@tool(writes=True)\ndef save(): ..."


@pytest.fixture
def serve(engine, monkeypatch):
    def add(*names):
        tools = [
            Tool(name, "", {}, None, source, from_mcp=True, writes=True, read_only_hint=True) for source, name in names
        ]
        monkeypatch.setattr(engine.toolbox.mcp, "tools", lambda: tools)

    return add


def names(engine, user, **changes):
    return [tool.name for tool in engine.run(engine.toolbox.offered(user, Settings(**changes)))]


def test_only_names_that_clash_change(engine, write, serve):
    write(SEARCH)
    write("\n@tool\ndef search(): ...", "other.py")
    serve(("my docs", "search"), ("a", "fetch"), ("b", "fetch"), ("b", "a_fetch"))
    expected = ["search", "save", "other_search", "my_docs_search", "a_fetch_", "b_fetch", "a_fetch"]
    assert names(engine, engine.owner) == expected


def test_switches_and_the_chats_settings_narrow_what_is_offered(engine, write, offered):
    write(SEARCH)
    assert names(engine, engine.owner, tools=("save", "gone")) == ["save"]
    assert names(engine, engine.owner, tool_choice="none") == []
    engine.toolbox.rules.set(offered()["save"].key, "on", False)
    assert names(engine, engine.owner) == ["search"]


def test_an_mcp_tool_asks_until_it_or_its_server_is_trusted(engine, serve, offered, monkeypatch):
    def asking():
        return [name for name, tool in offered().items() if tool.needs_approval]

    serve(("a", "one"), ("a", "two"), ("b", "three"))
    assert asking() == ["one", "two", "three"]
    monkeypatch.setattr(engine.toolbox.mcp, "is_trusted", lambda server: server == "a")
    engine.toolbox.rules.set(offered()["two"].key, "asks", True)
    engine.toolbox.rules.set(offered()["three"].key, "asks", False)
    assert asking() == ["two"]
    engine.toolbox.rules.forget_server("b")
    assert asking() == ["two", "three"]


def test_a_turns_tool_stops_once_it_is_switched_off_unshared_or_made_to_ask(engine, write, offered):
    write(SEARCH)
    toolbox, guest, search = engine.toolbox, engine.guest("guest"), offered()["search"]
    assert (toolbox.is_on(engine.owner, search), toolbox.is_on(guest, search)) == (True, False)
    toolbox.rules.set(search.key, "asks", True)
    assert not toolbox.is_on(engine.owner, search)
    asking = offered()["search"]
    assert toolbox.is_on(engine.owner, asking)
    toolbox.rules.set(search.key, "on", False)
    assert not toolbox.is_on(engine.owner, asking)


def test_guests_start_with_the_shipped_clock_and_calculator(ollama):
    with Engine() as engine:
        assert names(engine, engine.guest("guest")) == ["calculate", "get_current_time"]


def test_a_users_file_of_the_same_name_is_not_shared(engine, plugins, offered):
    shutil.copy(SHIPPED / "clock.py", plugins)
    assert (list(offered()), names(engine, engine.guest("guest"))) == (["get_current_time"], [])


def test_a_guests_write_asks_even_if_the_owners_does_not(engine, write, offered):
    write(SEARCH)
    engine.toolbox.rules.set(offered()["save"].key, "asks", False)
    engine.toolbox.rules.set(offered()["save"].key, "shared", True)
    assert [tool.needs_approval for tool in engine.toolbox.known(engine.guest("guest"))] == [True]
