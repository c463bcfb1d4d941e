import io
import shutil
import threading
from contextlib import closing
from dataclasses import replace

import docx
import pytest

from pannier.chat.conversation import Conversation
from pannier.chat.indexer import FEW
from pannier.chat.notes import draft_notes
from pannier.core import secrets
from pannier.core.settings import Options
from pannier.documents import library
from pannier.documents.folder import is_key_file
from pannier.engine import Engine
from pannier.search.excerpts import Selection
from pannier.store.user import Published, User
from pannier.tools.gate import run_by_hand
from tests.documents.samples import text_file
from tests.support.app import until
from tests.support.scripted import embed, embedding_model

HOTEL = "What is the hotel limit in our travel policy?"
KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nzeppelin\n"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "handbook"
    (folder / "office").mkdir(parents=True)
    document, data = docx.Document(), io.BytesIO()
    for text in ("Book trains in second class.", "A hotel may cost up to 140 euros a night."):
        document.add_paragraph(text)
    document.save(data)
    (folder / "travel.docx").write_bytes(data.getvalue())
    (folder / "office" / "doors.txt").write_bytes(text_file(200, {120: "The cellar code is 4711."}))
    for name, text in {"id_rsa": "zeppelin", "credentials.json": '"zeppelin"', "innocent.txt": KEY}.items():
        (folder / name).write_text(text)
    return folder


def sent(ollama):
    return ollama.requests[-1]["messages"][-1]["content"]


def test_a_library_cites_its_passages_and_follows_changes(ask, ollama, folder):
    (note,) = ask(HOTEL, library=str(folder)).notes
    assert note.label.startswith("travel.docx, paragraph") and "140 euros" in note.text in sent(ollama)
    assert ask("What is the cellar code?", library=str(folder)).notes[0].label.startswith("office/doors.txt, line")
    (folder / "office" / "doors.txt").write_text("The cellar code is 9000.")
    (folder / "travel.docx").unlink()
    ask("What is the cellar code?", library=str(folder))
    assert "9000" in sent(ollama) and "4711" not in sent(ollama)
    for question in (HOTEL, "Where is the zeppelin?"):
        assert ask(question, library=str(folder)).notes[0].label == "The library has no passage on this."
    assert "is not there" in ask(HOTEL, library=str(folder / "gone")).error


def test_a_full_match_does_not_hide_a_fair_one_in_another_document(ask, ollama, folder):
    (folder / "paris.txt").write_text("In Paris the hotel limit is 190 euros.")
    (folder / "roads.txt").write_text("The speed limit is 30.")
    ask("What is the hotel limit?", library=str(folder))
    assert "190 euros" in sent(ollama) and "140 euros" in sent(ollama)


@pytest.mark.parametrize(
    "name", ["Credentials (1).json", "secrets.prod.yaml", "prod.env.bak", "env.local", "rootkey.csv"]
)
def test_a_copy_of_a_key_file_is_one_too(tmp_path, name):
    (tmp_path / name).write_text("Access key ID,Secret access key\r\nA,B" if "csv" in name else "x")
    assert is_key_file(tmp_path / name)


def test_a_known_secret_in_a_document_is_hidden(ask, ollama, folder, monkeypatch):
    monkeypatch.setattr(secrets, "_spellings", [])
    secrets.remember("sk-4f9a8b77c1")
    (folder / "courier.txt").write_text("The courier portal opens with sk-4f9a8b77c1 on weekdays.")
    ask("How does the courier portal open?", library=str(folder))
    assert "opens with [hidden]" in sent(ollama)


def test_a_guest_gets_only_the_library_of_a_published_assistant(engine, ollama, settings, folder):
    guest, settings = engine.guest("visitor"), settings.changed(library=str(folder))
    assert Conversation.new(engine, guest, settings).send(HOTEL, settings).wait(60).notes == []
    guest = User(guest.id, guest.store, Published("Handbook", settings.changed(model="native:latest"), frozenset()))
    Conversation.new(engine, guest, settings).send(HOTEL, settings).wait(60)
    assert "140 euros" in sent(ollama)


def test_a_draft_gets_the_notes_of_its_turn_and_asks_nothing(engine, ollama, conversation, settings, send, folder):
    settings, question = settings.changed(library=str(folder)), "Is the cellar code on the zeppelin?"
    last = send("Hello", {"long.txt": text_file(900, {300: "The zeppelin is moored."})}, library=str(folder))
    asked = len(ollama.requests)
    dialogue = engine.run(engine.dialogue(engine.owner, conversation.chat_id, last.id, settings))
    notes = engine.run(draft_notes(dialogue, question, engine.indexer, selection=Selection()))
    assert len(ollama.requests) == asked and "4711" in notes[-1].text
    ollama.say("Topic: nothing")
    assert send(question, library=str(folder)).notes == notes


def test_passages_that_were_read_while_typing_stay_first(engine, ollama, conversation, settings, send, monkeypatch):
    monkeypatch.setattr("pannier.chat.read_ahead.LARGEST_PIECE", 48)  # a slow server
    tulips = {line: f"Bed {line} has tulips that grow along the long south wall." for line in range(300, 900, 20)}
    last = send("Line 1?", {"garden.txt": text_file(900, tulips | {5: "The shed has tulips in pots."})})
    dialogue = engine.run(engine.dialogue(engine.owner, conversation.chat_id, last.id, settings))
    engine.loop.call_soon_threadsafe(engine.read_ahead.want, dialogue, "Where are the tulips")
    read = until(lambda: [one["prompt"] for one in ollama.read_ahead if "Where are the" in one["prompt"]])[0]
    (note,) = send("Where are the tulips by the wall or the shed?").notes
    assert note.text.partition("south wall")[0] in read and note.text.index("south wall") < note.text.index("in pots")


def test_meaning_finds_what_words_miss_and_indexing_holds_up_no_reply(engine, ask, ollama, folder):
    ollama.models["mini:latest"], release = embedding_model(), threading.Event()
    ollama.embed = lambda text: release.wait(60) and embed("bed" if "hotel" in text or "lodging" in text else text)
    assert ask("What is the cellar code?", library=str(folder)).status == "done"
    assert until(lambda: engine.indexer.progress(folder.resolve())).done == 0
    release.set()
    until(lambda: not engine.indexer.is_at(folder.resolve()))
    ask("How dear can lodging be?", library=str(folder))
    assert "140 euros" in sent(ollama)
    assert not any("zeppelin" in text for text in ollama.embedded)


def test_the_file_tools_folder_is_searched_and_its_keys_are_refused(ollama, settings, folder):
    (folder / "big.log").write_text("".join(f"entry {number}\r" for number in range(1, 200_001)))
    with Engine(Options(files=folder)) as engine:
        tools = {tool.name: tool for tool in engine.run(engine.toolbox.offered(engine.owner, settings))}

        def call(name, **arguments):
            return engine.run(run_by_hand(engine.owner, tools[name], arguments)).result

        assert call("read_file", path="big.log", first_line=-1) == "[Lines 200000 to 200000 of 200000]\nentry 200000"
        (folder / "big.log").unlink()
        for name in ("id_rsa", "credentials.json", "innocent.txt"):
            assert "keys or passwords" in call("read_file", path=name)
        assert call("search_files", text="zeppelin").startswith("No line holds zeppelin.\n")
        assert "140 euros" in call("read_file", path="travel.docx")
        assert "140 euros" in call("search_files", text="limit for hotels")
        settings = settings.changed(tool_mode="native")
        conversation = Conversation.new(engine, engine.owner, settings)
        assert conversation.send(HOTEL, settings).wait(60).notes[0].label.startswith("travel.docx, paragraph")
        assert conversation.send("What is the capital of Peru?", settings).wait(60).notes == []
        namesake = replace(tools["search_files"], key="")  # as an API client may bring
        assert conversation.send(HOTEL, settings, tools=[namesake]).wait(60).notes == []


def test_no_reply_waits_for_many_new_documents(ask, engine, folder, monkeypatch):
    release, read = threading.Event(), library.read_document
    monkeypatch.setattr(library, "read_document", lambda path: release.wait(60) and read(path))
    monkeypatch.setattr("pannier.chat.notes.WAIT_SECONDS", 600)
    for number in range(FEW):
        (folder / f"{number}.txt").write_text("Nothing.")
    assert "Only 0 of 105 new documents" in ask(HOTEL, library=str(folder)).notices[0]
    release.set()
    until(
        lambda: (
            engine.indexer.opened(str(folder)).files and not engine.indexer.is_at(engine.indexer.opened(str(folder)))
        )
    )
    assert "140 euros" in ask(HOTEL, library=str(folder)).notes[0].text


def test_the_index_keeps_no_text_of_a_deleted_document_or_folder(home, folder):
    def stored():
        return b"".join(file.read_bytes() for file in home.glob("libraries/*/*"))

    with closing(library.Library(folder, home)) as opened:
        for new in opened.scan().items():
            opened.add(*new)
    (folder / "travel.docx").unlink()
    library.clear_out(home.glob("libraries/*"), home)
    assert b"cellar code" in stored() and b"140 euros" not in stored()
    shutil.rmtree(folder)
    with Engine():
        until(lambda: not list(home.glob("libraries/*")))
