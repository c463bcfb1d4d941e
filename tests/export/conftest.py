import pytest

from pannier.chat.conversation import Conversation
from pannier.core import outputs
from pannier.core.settings import Options
from pannier.documents.intake import attach
from pannier.engine import Engine
from pannier.store import Store
from pannier.store.compactions import Compaction
from pannier.store.grants import Grant
from tests.support.scripted import Say

PLUGIN = '''
from pannier import tool

@tool
def locker(name: str) -> str:
    """Tells the code of a locker."""
    return "quokkacode <b>K-42</b>"
'''


@pytest.fixture
def engine(ollama, plugins):
    (plugins / "locker.py").write_text(PLUGIN)
    with Engine(Options(plugins=plugins)) as engine:
        engine.ready.result()
        engine.toolbox.rules.set(engine.toolbox.entries()[0].tool.key, "shared", True)
        yield engine


@pytest.fixture
def store(engine):
    return engine.owner.store


@pytest.fixture
def other(tmp_path):
    store = Store(tmp_path / "other")
    yield store
    store.close()


@pytest.fixture
def rich_chat(engine, store, ollama, settings):
    """Makes a chat with an attachment, a tool call, an edit, a retry, compactions, an output, a pin and a grant."""

    settings = settings.changed(tool_mode="native")

    def make(user=engine.owner):
        conversation = Conversation.new(engine, user, settings)
        note = attach(user.store, conversation.chat_id, "notes.txt", b"quokkafile says hello")
        ollama.say(Say(calls=[("locker", {"name": "quokkaname"})]), Say("It is **K-42**.", thinking="quokkathought"))
        ollama.say("quokkafirst", "quokkasecond", "quokkathird")
        conversation.send("quokkaquestion: what is the code?", settings, [note]).wait(60)
        reply = conversation.send("And then?", settings).wait(60)
        reply = conversation.edit(user.store.messages.get(reply.parent_id), "And after that?", settings).wait(60)
        conversation.retry(reply, settings.changed(temperature=1.5)).wait(60)
        replies = [one.error or one.text for one in user.store.messages.all(reply.chat_id) if one.role == "assistant"]
        assert replies == ["It is **K-42**.", "quokkafirst", "quokkasecond", "quokkathird"]
        first, abandoned, *_ = user.store.messages.all(conversation.chat_id)[1:]
        user.store.pins.toggle(first)
        user.store.outputs.add(first.chat_id, outputs.file("a.bin", b"quokkabytes\xff"))
        user.store.chats.move_to_folder(first.chat_id, "Work")
        older = Compaction(anchor_id=first.id, through_id=first.id, count=2, summary="quokkasummary")
        user.store.compactions.save(first.chat_id, older)
        later = {"id": 0, "previous_id": older.id, "anchor_id": reply.parent_id, "elsewhere": {abandoned.id}}
        user.store.compactions.save(first.chat_id, older.model_copy(update=later))
        user.store.grants.add(conversation.chat_id, Grant("host", "elsewhere"))
        return conversation.chat

    return make
