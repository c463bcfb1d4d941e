"""The files in format1/ were written by Pannier 0.1, with a record of every kind. They must never be made again."""

import json
import zipfile
from pathlib import Path

import pytest

from pannier.chat.conversation import Conversation
from pannier.checks.cases import SUITES
from pannier.core.settings import Settings
from pannier.defaults import starting_settings
from pannier.engine import Engine
from pannier.export.restore import restore
from pannier.prompts.presets import load_preset
from pannier.prompts.templates import expand
from pannier.store.grants import Grant
from tests.export.contents import contents, import_chat

FILES = Path(__file__).with_name("format1")
CHAT = json.loads((FILES / "chat.json").read_bytes())


def holds(whole, part):
    """Later releases add fields to a record, and lose none."""
    if isinstance(part, dict):
        return all(holds(whole[name], value) for name, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def assert_whole(store, chat_id):
    found = contents(store, chat_id)
    assert found["tree"] == [None, 0, 1, 2, 1, 4, 4, 6, 7]
    # What a calling mode noted to replay a turn is its own affair.
    unkept = ("id", "chat_id", "parent_id", "mode_data")
    said = [{name: value for name, value in one.items() if name not in unkept} for one in CHAT["messages"]]
    assert holds(found["messages"], said)
    assert [len(requests) for requests in found["requests"]] == [0, 2, 0, 1, 0, 1, 1, 0, 1]
    assert found["requests"][1][0].body["messages"][0] == {"role": "system", "content": "Be brief."}
    assert found["calls"] == [(1, "locker", '{"name": "quokkaname"}', "quokkacode <b>K-42</b>")]
    assert found["pins"] == [(1, "It is **K-42**."), (None, "quokkafact")]
    assert found["compactions"] == [("quokkasummary", [4, 1, 2], [(1, "It is K-42.")]), ("quokkasummary", [1, 1], [])]
    assert found["files"]["notes.txt"] == ["quokkafile says hello"] and found["found"]
    assert found["files"]["dot.png"] and "東京" in found["files"]["sales.csv"][0]
    assert store.attachments.summary(chat_id, "digest") == "quokkapart"
    assert [one.id for one in store.chats.search("отчёт quokkacode sales", 9)] == [chat_id]


@pytest.mark.parametrize("source", ["home.zip", "backup.zip"])
def test_a_data_folder_and_a_backup_open_whole(home, ollama, source):
    with (FILES / source).open("rb") as file:
        zipfile.ZipFile(file).extractall(home) if source == "home.zip" else restore(home, file)
    with Engine() as engine:
        user, store, chat_id = engine.owner, engine.owner.store, CHAT["chat"]["id"]
        assert_whole(store, chat_id)
        assert store.grants.holds(chat_id, Grant("host", "elsewhere"))
        assert [one.title for one in store.chats.deleted(9)] == ["A deleted chat"]
        assert "by hand" in store._db.value("SELECT arguments FROM tool_calls WHERE chat_id IS NULL")
        assert engine.guest("abc").store.chats.search("quokkathird", 9)
        assert "box" in engine.servers.endpoints.all
        assert starting_settings(engine, user).temperature == 1.25
        assert [(home / "workspace" / name).read_text() for name in ("note.txt", ".env.local")] == [
            "quokkanote",
            "KEPT=1",
        ]
        preset = {
            "system": "You are a quokka.",
            "temperature": 0.7,
            "tools": ["locker"],
            "template": "Q: {{ message }}",
        }
        assert holds(load_preset(user, "mine").model_dump(), preset | {"output_schema": {"type": "object"}})
        assert expand(user, "/bug-report x", Settings()) == expand(user, "/bug_report x", Settings()) == "Report: x"
        (case,) = SUITES.load(user, "my-checks").cases
        assert (case.contains, case.calls[0].arguments) == (("K-42",), {"name": "quokkaname"})
        assert (
            Conversation(engine, user, chat_id).send("More", store.chats.get(chat_id).settings).wait(60).text == "OK."
        )
        assert "quokkasummary" in json.dumps(ollama.requests[-1])


def test_a_chat_export_opens_whole(other):
    assert_whole(other, import_chat(other, (FILES / "chat.json").read_bytes()).id)
