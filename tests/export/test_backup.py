import io
import sqlite3
import zipfile
from contextlib import closing

import pytest

from pannier.chat.conversation import Conversation
from pannier.core.errors import PannierError
from pannier.export.backup import write_backup
from pannier.export.restore import restore
from pannier.store import Store
from pannier.store.preferences import Preference
from tests.export.contents import contents, dump


def backup(home):
    file = io.BytesIO()
    write_backup(home, file)
    return file


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_commands_bring_back_everything_but_secrets(cli, home, engine, store, rich_chat, tmp_path, monkeypatch):
    chat, guests = rich_chat(), rich_chat(engine.guest("abc"))
    store.preferences.set(Preference("colour", str, ""), "blue")
    write(home / "presets" / "mine.yaml", "system: Mine")
    for name in ("secrets/links.json", "ollama/models/blob", "plugins/.env"):
        write(home / name, "hush-hush")
    (home / "presets" / "link.yaml").symlink_to(home / "secrets" / "links.json")
    path = home / "saved.zip"
    assert cli("backup", path).returncode == 0
    with zipfile.ZipFile(path) as archive:
        assert not [name for name in archive.namelist() if name == path.name or b"hush-hush" in archive.read(name)]

    monkeypatch.setenv("PANNIER_HOME", str(tmp_path / "new"))
    assert "Restored 2 chats" in cli("restore", path).stdout
    new = Store(tmp_path / "new")
    assert contents(new, chat.id) == contents(store, chat.id)
    assert contents(Store(new.folder / "guests" / "abc"), guests.id) == contents(engine.guest("abc").store, guests.id)
    assert new.chats.get(guests.id) is None
    assert new.preferences.get(Preference("colour", str, "")) == "blue"
    assert (new.folder / "presets" / "mine.yaml").read_text() == "system: Mine"


def test_a_restore_destroys_nothing_and_can_be_repeated(home, engine, store, other, rich_chat, settings):
    chat = rich_chat()
    columns = "id, time, model, tool, origin, status, size, repairs, arguments"
    store._db.run(f"INSERT INTO tool_calls ({columns}) VALUES (50, 1, '', 'by_hand', 'manual', 'ok', 2, '', '{{}}')")
    store.pins.add_fact(None, "For every chat")
    store._db.run("INSERT INTO tool_results VALUES (50, '', 'hi')")
    early = backup(home)
    restore(other.folder, early)
    Conversation(engine, engine.owner, chat.id).send("Later", settings).wait(60)
    for one, value in ((store, "old"), (other, "new")):
        one.preferences.set(Preference("colour", str, ""), value)
        write(one.folder / "presets" / "mine.yaml", value)
    assert restore(home, early).chats == 0
    before, late = contents(other, chat.id), backup(home)

    restored = restore(other.folder, late)
    assert restored.chats == 1 and restored.settings_kept and restored.files_set_aside == 1
    assert contents(other, chat.id) == before
    assert other.chats.search("later", 5)[0].title.endswith("(from backup)")
    assert other.preferences.get(Preference("colour", str, "")) == "new"
    assert {path.read_text() for path in other.folder.rglob("mine.yaml")} == {"new", "old"}
    by_hand = "SELECT result FROM tool_calls JOIN tool_results USING (id) WHERE chat_id IS NULL"
    assert [tuple(row) for row in other._db.rows(by_hand)] == [("hi",)]

    assert [pin.text for pin in other.pins.of("any")] == ["For every chat"]

    once = dump(other)
    restore(other.folder, late)
    assert dump(other) == once


def test_a_bad_backup_changes_nothing(home, other, rich_chat, tmp_path):
    def with_member(name, data="x"):
        file = io.BytesIO(good)
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr(name, data)
        return file

    rich_chat()
    good, before = backup(home).getvalue(), dump(other)
    with zipfile.ZipFile(stranger := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", "x")
    middle = len(good) // 2
    for file, cause in [
        (io.BytesIO(good[:middle]), "cannot be read"),
        (io.BytesIO(good[:middle] + bytes(40) + good[middle + 40 :]), "cannot be read"),
        (stranger, "not a Pannier backup"),
        (with_member("../escaped.txt"), "outside"),
        (with_member(str(tmp_path / "escaped.txt")), "outside"),
        (with_member("guests/abc/pannier.db", "x" * 5000), "cannot be read"),
    ]:
        with pytest.raises(PannierError, match=cause):
            restore(other.folder, file)
    assert dump(other) == before
    restore(other.folder, with_member("Secrets/mcp.json"))
    assert not [*tmp_path.rglob("escaped.txt"), *other.folder.rglob("mcp.json")]


def test_a_backup_keeps_every_file_or_says_why_not(home, store, other):
    kept = [
        "travel-journal/day1.txt",
        "Thumbs.db",
        "uv.lock",
        "brick-wal",
        "pannier.db",
        "old/pannier.db-wal",
        "old/pannier.lock",
        "models/a.txt",
        ".env.example",
        "empty.db",
        "presets/reset-password.yaml",
    ]
    secret = [".env.local", "prod.env", "keys/id_rsa", ".ENV", ".ssh", ".kube", "credentials.json", ".netrc"]
    for name in kept + secret:
        write(home / "workspace" / name, "" if name == "empty.db" else name)
    with closing(sqlite3.connect(home / "workspace" / "notes.data", isolation_level=None)) as open_database:
        open_database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (x); INSERT INTO t VALUES (7);")
        left_out = write_backup(home, file := io.BytesIO()).left_out
    assert {name for name in left_out if "/" in name} == {f"workspace/{name}" for name in secret}
    restore(other.folder, file)
    assert restore(other.folder, file).files_set_aside == 0
    folder = other.folder / "workspace"
    assert {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()} == {
        *kept,
        "notes.data",
    }
    with closing(sqlite3.connect(folder / "notes.data")) as copy:
        assert copy.execute("SELECT x FROM t").fetchall() == [(7,)]


def test_a_restore_adds_servers_beside_those_that_are_there(home, store, other):
    servers = Preference("servers", dict[str, dict], {})
    store.preferences.set(servers, {"old": {"port": 1}, "both": {"port": 2}})
    other.preferences.set(servers, {"both": {"port": 3}})
    assert restore(other.folder, backup(home)).settings_kept == 1
    assert other.preferences.get(servers) == {"both": {"port": 3}, "old": {"port": 1}}


@pytest.mark.parametrize("part", ["header", "sqlite_master", "messages", "pins"])
def test_a_damaged_database_is_one_sentence_and_a_restore_sets_it_aside(home, other, rich_chat, store, part):
    chat = rich_chat()
    saved, path = backup(home), other.folder / "pannier.db"
    restore(other.folder, saved)
    page = other._db.value("SELECT rootpage FROM sqlite_master WHERE name = ?", part)
    other.close()
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096 if page else 0 if part == "header" else 100)
        file.write(b"\xff" * 60)
    damaged = path.read_bytes()
    with pytest.raises(PannierError, match="is damaged; run `pannier restore`"), closing(Store(other.folder)) as opened:
        opened.archive.take(chat.id)
    with pytest.raises(PannierError, match="is damaged"):
        backup(other.folder)
    assert "Set a damaged database aside" in restore(other.folder, saved).summary
    assert contents(Store(other.folder), chat.id) == contents(store, chat.id)
    assert [one.read_bytes() for one in other.folder.glob("damaged/*/pannier.db")] == [damaged]


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (b"CREATE TABLE pins", b"CREATE T\xffBLE pins"),
        (b'"temperature":', b'"tempera\xffure":'),
        (b'"top_p":', b'"top_p"?'),
    ],
)
def test_damage_inside_a_text_is_found_too(home, other, rich_chat, store, good, bad):
    chat = rich_chat()
    saved, path = backup(home), other.folder / "pannier.db"
    restore(other.folder, saved)
    other.close()
    path.write_bytes(path.read_bytes().replace(good, bad))
    with pytest.raises(PannierError, match="is damaged; run `pannier restore`"), closing(Store(other.folder)) as opened:
        opened.archive.take(chat.id)
    assert "Set a damaged database aside" in restore(other.folder, saved).summary
    assert contents(Store(other.folder), chat.id) == contents(store, chat.id)


def test_a_restore_saves_the_newer_chats_of_a_damaged_database_that_is_open(home, store, other, rich_chat):
    old = rich_chat()
    saved, newer = backup(home), rich_chat()
    restore(other.folder, backup(home))
    page = other._db.value("SELECT rootpage FROM sqlite_master WHERE name = 'chats_by_folder'")
    other._db.rows("PRAGMA wal_checkpoint(TRUNCATE)")
    with (other.folder / "pannier.db").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 60)
    assert "saved 2 chats" in restore(other.folder, saved).summary
    assert [contents(other, one.id) for one in (old, newer)] == [contents(store, one.id) for one in (old, newer)]


def test_restored_api_requests_can_still_be_listed_and_deleted(home, store, rich_chat, other):
    chat = rich_chat()
    store.api_replies.add(chat.head_id, "key", "asked")
    restore(other.folder, backup(home))
    assert other.api_replies.chat_ids() == [chat.id]
