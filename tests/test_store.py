import shutil
import sqlite3

import pytest

from pannier.core.errors import PannierError
from pannier.core.messages import Call, Chat, Message, Round
from pannier.core.settings import Settings
from pannier.documents.intake import attach
from pannier.store import Store
from pannier.store.database import MIGRATIONS, Database, StoreError


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ("parcels", True),
        ("ROTTER", True),
        ("cafe", True),
        ("東京", True),
        ("lisbon", False),
        ('" OR *', False),
        ("deploym", True),
        ("отчёт", True),
        ("Budget März", True),
        ("budget lisbon", False),
        ("itinerary", True),
        ("🙂", False),
    ],
)
def test_search_finds_words_in_any_message_and_takes_syntax_as_text(
    ollama, conversation, settings, engine, wanted, found
):
    ollama.say("The parcel is at a café in Rotterdam, 私は東京にいます. Deployment im März.")
    file = attach(engine.owner.store, conversation.chat_id, "Itinerary.txt", b"Hello")
    conversation.send("Hi", settings, [file]).wait(60)
    engine.owner.store.chats.rename(conversation.chat_id, "Отчёт, Budget")
    assert bool(engine.owner.store.chats.search(wanted, 10)) is found


def test_a_deleted_chat_is_hidden_until_it_is_restored(ask, conversation):
    ask("A title  made of\nthe first message")
    chats = conversation.user.store.chats
    chats.delete(conversation.chat_id)
    assert chats.recent(10) == chats.search("title", 10) == []
    chats.restore(conversation.chat_id)
    assert [chat.title for chat in chats.recent(10)] == ["A title made of the first message"]


def test_a_migration_keeps_the_data_and_a_failed_one_changes_nothing(tmp_path):
    path, migrations = tmp_path / "data.db", shutil.copytree(MIGRATIONS, tmp_path / "migrations")
    old = Database(path)
    old.run("INSERT INTO preferences VALUES ('kept', '1')")
    version = old.value("PRAGMA user_version")
    old.close()
    script = migrations / str(version + 1) / "change.sql"
    script.parent.mkdir()

    script.write_text("DELETE FROM preferences; NOT SQL;")
    with pytest.raises(sqlite3.OperationalError):
        Database(path, version + 1, migrations)
    script.write_text("ALTER TABLE preferences ADD COLUMN note TEXT;")
    new = Database(path, version + 1, migrations)
    assert [tuple(row) for row in new.rows("SELECT * FROM preferences")] == [("kept", "1", None)]

    with pytest.raises(PannierError, match="newer Pannier"):
        Database(path)


def test_a_damaged_file_is_named_and_left_alone(tmp_path):
    path = tmp_path / "data.db"
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(PannierError, match="move it aside"):
        Database(path)
    assert path.read_bytes() == b"not a database" * 100


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "store")
    store.chats.add(Chat(id="c", settings=Settings()))
    yield store
    store.close()


def test_a_full_disk_is_one_sentence_and_saving_works_again_once_there_is_room(store):
    message = store.messages.add(Message(chat_id="c", role="user", text="short"))
    store._db.rows("PRAGMA max_page_count = 1")
    message.text = "long " * 100_000
    with pytest.raises(StoreError, match="the disk is full"):
        store.messages.save(message)
    assert store.messages.get(message.id).text == "short"
    store._db.rows("PRAGMA max_page_count = 100000")
    store.messages.save(message)
    assert store.messages.get(message.id) == message


def test_half_a_surrogate_pair_is_stored_wherever_it_stands(store):
    half = "a\ud83d"
    calls = [Call(name="f", arguments={half: half, "n": float("inf")}, result=half)]
    message = Message(chat_id="c", role="assistant", text=half, thinking=half, rounds=[Round(calls=calls)])
    stored = store.messages.get(store.messages.add(message).id)
    assert (stored.text, stored.thinking, stored.calls[0].result, stored.calls[0].arguments) == (
        *["a?"] * 3,
        {"a?": "a?", "n": None},
    )
    store.chats.save_settings("c", Settings(system=half))
    assert store.chats.get("c").settings.system == "a?"


def test_pinned_chats_come_first_and_folders_ignore_letter_case(store):
    chats = store.chats
    chats.add(Chat(id="newer", settings=Settings()))
    chats.pin("c", True)
    assert [one.id for one in chats.recent(9)] == ["c", "newer"]
    chats.move_to_folder("c", " Büro ")
    assert [one.id for one in chats.recent(9, "Büro")] == ["c"]
    chats.move_to_folder("newer", "BÜRO")
    assert chats.folders() == {"Büro": 2}


def test_every_walk_of_a_branch_agrees_across_pages(store):
    ids = [None]
    with store.transaction():
        for _ in range(300):
            store.messages.add(Message(chat_id="c", parent_id=ids[-1], role="user"))  # on another branch
            ids.append(store.messages.add(Message(chat_id="c", parent_id=ids[-1], role="user")).id)
    messages, after = store.messages, ids[10]
    assert [one.id for one in messages.branch(ids[-1], after=after)] == ids[11:]
    assert list(messages.ids_back(ids[-1], after=after)) == ids[:10:-1]
    assert [one.id for page in messages.pages_back(ids[-1], after=after) for one in page[::-1]] == ids[:10:-1]
    assert messages.branch(None) == messages.branch(after, after=after) == []
