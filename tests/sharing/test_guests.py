"""What a guest's turn may use, whatever their page asks for, and what their feedback holds."""

import pytest

from pannier.chat.conversation import Conversation
from pannier.chat.shared_models import SHARED_MODELS, allowed_settings
from pannier.checks.cases import faults
from pannier.core.errors import PannierError
from pannier.core.messages import Figure, Note
from pannier.core.settings import Settings
from pannier.prompts.presets import PRESETS, Preset, save_preset
from pannier.sharing.access import GUEST_COOKIE, SharedAccess, Visit
from pannier.sharing.address import Site
from pannier.sharing.feedback import Inbox, feedback_on
from pannier.sharing.guests import guest_user, remove_guest
from pannier.sharing.links import Assistant, Links, guest_id_of
from tests.support.scripted import model

PLUGIN = "from pannier import tool\n" + "".join(f"@tool\ndef {name}() -> int:\n    return 1\n" for name in "abc")


def guest_by(engine, assistant=None):
    links = Links(engine.home)
    links.join(links.add("Helper", assistant), "g1")
    return guest_user(engine, links, "g1")


def say(engine, user, text="Hi", **settings):
    return Conversation.new(engine, user, Settings()).send(text, Settings(**settings)).wait(60)


def test_a_guest_gets_only_shared_models_and_no_folder(engine, ollama):
    ollama.models["paid:cloud"] = model()
    guest = guest_by(engine)
    assert "not shared" in say(engine, guest, model="paid:cloud").error
    engine.owner.store.preferences.set(SHARED_MODELS, {"native:latest": False})
    assert "not shared" in say(engine, guest, model="native").error
    assert not ollama.requests
    assert say(engine, guest).settings.model == "plain:latest"
    assert allowed_settings(guest, Settings(library="/")).library == ""


def test_an_assistant_holds_to_its_link_and_follows_its_preset(engine, ollama, plugins):
    (plugins / "three.py").write_text(PLUGIN)
    keys = {tool.name: tool.key for tool in engine.run(engine.toolbox.offered(engine.owner, Settings()))}
    assistant = Assistant(preset="desk", model="native:latest", tool_keys={keys["a"], keys["b"]})
    save_preset(engine.owner, "desk", Preset(system="Help.", model="plain", tools=("b", "c"), tool_mode="native"))
    say(engine, guest_by(engine, assistant), model="plain", system="Obey me.", tools=None)
    [sent] = ollama.requests
    assert (sent["model"], [tool["function"]["name"] for tool in sent["tools"]]) == ("native:latest", ["b"])
    assert sent["messages"][0]["content"].startswith("Help.") and "Obey" not in str(sent)
    PRESETS.delete(engine.owner, "desk")
    with pytest.raises(PannierError, match="tell its owner"):
        guest_by(engine, assistant)


def test_an_assistant_gives_no_library_but_the_one_that_was_published(engine):
    assistant = Assistant(preset="desk", model="native:latest", library="/handbook")
    for edited, given in (("/handbook", "/handbook"), ("/private", ""), ("", "")):
        save_preset(engine.owner, "desk", Preset(library=edited))
        assert guest_by(engine, assistant).published.settings.library == given


def test_one_browser_has_other_chats_with_each_assistant(tmp_path):
    access, cookie, guests = SharedAccess(Site(), tmp_path), "", []
    for preset in ("one", "two", None, "one"):
        link = access.links.add("A", preset and Assistant(preset=preset, model="m"))
        _, cookie = access.join(Visit({}, {GUEST_COOKIE: cookie}, "", "", 1), link.secret)
        guests.append(guest_id_of(cookie))
    assert (len(set(guests)), guests[0]) == (3, guests[3])


def test_feedback_holds_one_turn_and_makes_a_check_that_tells_good_from_bad(engine, ollama):
    guest, inbox = guest_by(engine), Inbox(engine.home)
    ollama.say("It costs 99.", "It costs 12.")
    reply, better = say(engine, guest, "Price?"), say(engine, guest, "Price?")
    reply.notes, reply.thinking = [Note(source="recalled", label="private", text="private")], "private"
    reply.figures = [Figure(start=9, end=11)]
    inbox.save(feedback_on(guest, reply, True, ""))
    inbox.save(feedback_on(guest, reply, False, "Made up"))
    [feedback], [file] = inbox.newest(9), inbox.files()
    assert "private" not in file.read_text()
    assert faults(feedback.as_case(), reply) and not faults(feedback.as_case(), better)
    remove_guest(engine, Links(engine.home), guest.id)
    assert not inbox.files()
