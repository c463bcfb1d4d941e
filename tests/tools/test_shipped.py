import os
import time

import pytest

from pannier.core.errors import PannierError
from pannier.core.settings import Settings
from pannier.engine import Engine
from pannier.tools.gate import run_by_hand


@pytest.fixture
def folder(plugins):
    (plugins / "logs").mkdir()
    (plugins / "logs" / "app.log").write_text("".join(f"line {n}\n" for n in range(1, 501)))
    return plugins


def test_the_clock_takes_a_zone_or_its_city(shipped):
    for zone in ("Asia/Tokyo", "asia/tokyo", "Tokyo"):
        assert shipped("get_current_time", timezone=zone).result.endswith("in Asia/Tokyo (UTC+0900).")
    for zone in ("Mars/Olympus", "GMT+2", "../UTC"):
        assert "There is no time zone" in shipped("get_current_time", timezone=zone).result


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="TZ has no effect here")
def test_the_clock_defaults_to_the_users_own_zone(monkeypatch, request):
    monkeypatch.setenv("TZ", "NPT-5:45")
    assert request.getfixturevalue("shipped")("get_current_time").result.endswith("local time (UTC+0545).")


def test_customers_are_found_in_any_case_and_a_change_lasts(shipped):
    def find(email):
        return shipped("find_customer_by_email", email=email).result

    assert "Gold" in find(" Alice@Demo.Local") and "Trial" in find("bob@demo.local")
    assert find("o'brien@demo.local").startswith("Not found")
    assert shipped("change_plan", email="BOB@demo.local", plan="silver").status == "ok"
    assert "Silver" in find("bob@demo.local")
    chart = shipped("chart_customers")
    assert chart.result.endswith("Silver,6\nGold,3\nTrial,3")
    assert [output.kind for output in chart.outputs] == ["chart"]
    assert "nothing was changed" in shipped("change_plan", email="eve@demo.local", plan="Gold").result


def test_files_are_listed_read_by_range_and_searched(shipped, folder):
    def read(**lines):
        return shipped("read_file", path="logs\\APP.log", **lines).result

    assert (shipped("list_files").result, shipped("list_files", folder="logs").result) == ("logs/", "logs/app.log")
    assert read(first_line=2, last_line=3) == "[Lines 2 to 3 of 500]\nline 2\nline 3"
    assert read(first_line=-1) == "[Lines 500 to 500 of 500]\nline 500"
    assert read().startswith("[Lines 1 to 200 of 500]")
    assert "has lines 1 to 500" in read(first_line=501)
    assert shipped("search_files", text="LINE 499").result == "logs/app.log:499: line 499"
    assert shipped("search_files", text="line").result.endswith("[The first 40 of 500 matching lines.]")


def test_line_numbers_are_those_of_an_editor_in_any_encoding(shipped, folder):
    for encoding, end in (("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")):
        (folder / "menu.txt").write_bytes(f"Menu\fof the day{end}{end}Crème brûlée{end}".encode(encoding))
        assert shipped("search_files", text="crème").result == "menu.txt:3: Crème brûlée"


def test_a_file_that_is_not_text_is_named_as_skipped(shipped, folder):
    (folder / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    assert "not a text file" in shipped("read_file", path="photo.png").result
    assert shipped("search_files", text="cat").result == "No line holds cat.\n[Not searched: photo.png.]"


@pytest.mark.skipif(os.name == "nt", reason="links and pipes need privileges there")
def test_nothing_outside_or_hidden_can_be_reached(shipped, folder, tmp_path):
    (folder / ".git").mkdir()
    for path in (tmp_path / "outside.txt", folder / ".env", folder / ".git" / "config"):
        path.write_text("hunter2")
    for name, target in {"out": tmp_path / "outside.txt", "up": tmp_path, "env": ".env", "loop": "loop"}.items():
        (folder / name).symlink_to(target)
    (folder / "logs" / "again").symlink_to(folder)
    os.mkfifo(folder / "pipe")
    paths = ["../outside.txt", str(tmp_path / "outside.txt"), "logs/../../outside.txt", "up/outside.txt", "a\0b"]
    for path in [*paths, "out", "env", ".env", ".ENV", ".git/config", "loop", "pipe", "x" * 5000]:
        assert "Error: There is no" in shipped("read_file", path=path).result, path
    assert shipped("list_files").result == "logs/"
    assert shipped("list_files", folder="..").status == "error"
    assert shipped("search_files", text="hunter2").result == "No line holds hunter2."


def test_the_workspace_starts_with_a_demo_and_never_takes_in_the_data_folder(ollama, tmp_path, home):
    with Engine() as engine:
        tools = {tool.name: tool for tool in engine.run(engine.toolbox.offered(engine.owner, Settings()))}

        def read(path):
            return engine.run(run_by_hand(engine.owner, tools["read_file"], {"path": path})).result

        assert "Harbour Bakery" in read("demo.txt")
        with pytest.raises(PannierError, match="There is no folder"):
            engine.toolbox.plugins.choose_workspace(str(tmp_path / "nowhere"))
        (home / "secrets").mkdir(exist_ok=True)
        for path in (tmp_path / "notes.txt", home / "secrets" / "key.txt"):
            path.write_text("words")
        for chosen, path in ((home, "secrets"), (tmp_path, "home/secrets")):
            engine.toolbox.plugins.choose_workspace(f'"{chosen}"')
            assert read(f"{path}/key.txt").startswith("Error")
        assert read("notes.txt") == "words"
