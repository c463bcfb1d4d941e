import json
import random

import pytest

from pannier.chat.conversation import Conversation
from pannier.core.errors import PannierError
from pannier.export.chat_file import _digest, to_json
from pannier.export.formats import FORMATS
from tests.export.contents import contents, dump, import_chat


@pytest.fixture
def exported(store, rich_chat):
    return json.loads(to_json(store, rich_chat()))


def signed(file):
    """Returns a changed file as someone who knows the format would write it."""
    return json.dumps(file | {"records_digest": _digest(file["records"])}).encode()


def test_a_chat_imports_whole(store, other, rich_chat):
    rich_chat()
    chat = rich_chat()
    before = contents(store, chat.id)
    assert before["tree"] == [None, 0, 1, 2, 1, 4, 4]
    assert before["pins"] == [(1, "It is **K-42**.")] and len(before["compactions"]) == 2
    assert before["calls"] and before["found"] and before["outputs"] and all(before["requests"][1::2])
    for target in (other, store):
        copy = import_chat(target, to_json(store, chat).encode())
        assert copy.id != chat.id
        assert contents(target, copy.id) == before
        assert copy.id in [found.id for found in target.chats.search("quokkasecond", 10)]
    assert contents(store, chat.id) == before


def test_an_imported_chat_goes_on_as_the_original_would(store, exported, ollama, engine, settings):
    copy = import_chat(store, json.dumps(exported).encode())
    for chat_id in (exported["chat"]["id"], copy.id):
        assert Conversation(engine, engine.owner, chat_id).send("More", settings).wait(60).status == "done"
    assert ollama.requests[-1] == ollama.requests[-2]


def test_an_export_does_not_tell_where_the_library_is(store, rich_chat):
    chat = rich_chat()
    reply = store.messages.get(chat.head_id)
    reply.settings = reply.settings.changed(library="/home/owner/handbook")
    store.messages.save(reply)
    store.chats.save_settings(chat.id, reply.settings)
    assert "/home/owner" not in to_json(store, chat)


def test_an_import_allows_nothing_and_leaves_nothing_waiting(other, exported):
    assert "grants" not in exported["records"]
    exported["records"]["grants"] = [{"chat_id": "x", "name": "host:elsewhere"}]
    exported["messages"][1]["status"] = "running"
    exported["chat"]["settings"]["library"] = exported["messages"][1]["settings"]["library"] = "/home"
    exported["messages"][1]["rounds"][0]["calls"][0]["status"] = "waiting"
    reply = other.messages.all(import_chat(other, json.dumps(exported).encode()).id)[1]
    assert (reply.status, reply.calls[0].status) == ("stopped", "error")
    assert not other._db.rows("SELECT * FROM grants")
    assert reply.settings.library == other.chats.get(reply.chat_id).settings.library == ""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again(store, other, exported, encoding):
    text = json.dumps(exported, indent=4, sort_keys=True, ensure_ascii=False).replace("\n", "\r\n")
    assert contents(other, import_chat(other, text.encode(encoding)).id) == contents(store, exported["chat"]["id"])


def test_a_damaged_file_changes_nothing(store, exported):
    def changed(path, value):
        file = place = json.loads(json.dumps(exported))
        for step in path[:-1]:
            place = place[step]
        place[path[-1]] = value
        return file

    good = json.dumps(exported).encode()
    refusals = [
        (good[:-200], "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"\x89PNG\xff", "not valid JSON"),
        (b"[1]", "not a Pannier chat"),
        (good.replace(b"quokkafile", b"other"), "were changed"),
        (signed(changed(["version"], 3)), "upgrade"),
        (signed(changed(["messages", 2, "parent_id"], 3)), "out of place"),
        (signed(changed(["messages", 2, "role"], "system")), "messages.2.role"),
        (signed(changed(["messages", 1, "created"], 1e300)), "damaged"),
        (signed(changed(["messages", 1, "usage", "seconds"], "NaN")), "damaged"),
        (signed(changed(["chat", "head_id"], 99)), "last message"),
        (signed(changed(["records", "preferences"], [{"name": "a", "value": "1"}])), "unknown kind"),
        (signed(changed(["records", "tool_calls", 0, "message_id"], 99)), "belongs to nothing"),
        (signed(changed(["records", "tool_results", 0, "id"], None)), "belongs to nothing"),
        (signed(changed(["records", "tool_calls", 0, "time"], "noon")), "wrong fields"),
        (signed(changed(["records", "attachment_passages", 0, "attachment_id"], "x")), "damaged"),
    ]
    before = dump(store)
    for data, cause in refusals:
        with pytest.raises(PannierError, match=cause):
            import_chat(store, data)
    assert dump(store) == before


def test_any_changed_value_is_refused_or_gives_a_chat_that_can_be_shown(other, exported):
    def places(value):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield value, key
            if isinstance(inner, dict | list):
                yield from places(inner)

    chance, outcomes = random.Random(7), set()
    for holder, key in chance.sample(list(places(exported)), 120):
        kept, holder[key] = holder[key], chance.choice([None, -1, 10**30, 1e300, "", "x\0", [], {}, [[1]], True])
        count = len(other.chats.recent(-1))
        try:
            chat = import_chat(other, signed(exported))
            assert FORMATS["markdown"].write(other, chat)
            outcomes.add("imported")
        except PannierError:
            assert len(other.chats.recent(-1)) == count
            outcomes.add("refused")
        holder[key] = kept
    assert outcomes == {"imported", "refused"}


def test_deleting_for_good_leaves_nothing_in_any_table_or_file(store, rich_chat, ask):
    kept = ask("Something else")
    chat = rich_chat()
    store.archive.erase([chat.id])
    assert not [line for line in dump(store) if chat.id in line or "quokka" in line]
    for path in store.folder.glob("pannier.db*"):
        assert b"quokka" not in path.read_bytes(), path.name
    assert [found.id for found in store.chats.search("something", 5)] == [kept.chat_id]


def test_every_table_with_a_part_of_a_chat_goes_when_the_chat_does(store):
    for table in store.archive.tables:
        keys = store._db.rows("SELECT * FROM pragma_foreign_key_list(?)", table.name)
        assert not table.of_chat or any(key["on_delete"] == "CASCADE" for key in keys), table.name


@pytest.mark.parametrize("names_its_chat", [True, False])
def test_what_another_chat_quoted_goes_with_its_source(store, engine, ollama, settings, ask, names_its_chat):
    source = Conversation.new(engine, engine.owner, settings)
    source.send('The "quokka" safe opens with 73519.', settings).wait(60)
    ollama.say("It was 73519.")
    reply = ask("In another chat I spoke of a safe. What opens it?")
    ask("Thanks")
    assert "quokka" in reply.notes[0].text
    reply.notes[0].chat_id = source.chat_id * names_its_chat
    store.messages.save(reply)
    store.archive.erase([source.chat_id])
    assert not [line for line in dump(store) if "quokka" in line]
    assert store.messages.get(reply.id).text == "It was 73519."
    assert "deleted for good" in str(store.requests.of(reply.id)[-1].body)


def test_an_export_holds_no_pin_for_all_chats_even_one_since_removed(store, other, ollama, conversation, ask):
    store.pins.add_fact(conversation.chat_id, "The van is blue.")
    ask("Hello")
    store.pins.add_fact(None, "My quokka licence is 88213.\n\nSo is my quokka's.")
    ollama.say("It is 88213.")
    ask("Which number?")
    store.pins.remove(store.pins.of(conversation.chat_id)[0].id)
    text = to_json(store, conversation.chat)
    assert "quokka" not in text
    first = other.messages.all(import_chat(other, text.encode()).id)[1]
    assert "The van is blue." in str(other.requests.of(first.id)[-1].body)
