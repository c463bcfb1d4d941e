import shutil

import pytest

from pannier.core.errors import PannierError
from pannier.store.database import MIGRATIONS, Database


@pytest.mark.parametrize(
    ("wanted", "found"),
    [("parcels", True), ("ROTTER", True), ("cafe", True), ("東京", True), ("lisbon", False), ('" OR *', False)],
)
def test_search_finds_words_in_any_message_and_takes_syntax_as_text(ollama, ask, engine, wanted, found):
    ollama.say("The parcel is at a café in Rotterdam, 私は東京にいます")
    ask("Hi")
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
    with pytest.raises(PannierError):
        Database(path, migrations)
    script.write_text("ALTER TABLE preferences ADD COLUMN note TEXT;")
    assert [tuple(row) for row in Database(path, migrations).rows("SELECT * FROM preferences")] == [("kept", "1", None)]

    with pytest.raises(PannierError, match="newer Pannier"):
        Database(path)


def test_a_damaged_file_is_named_and_left_alone(tmp_path):
    path = tmp_path / "data.db"
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(PannierError, match="move it aside"):
        Database(path)
    assert path.read_bytes() == b"not a database" * 100
