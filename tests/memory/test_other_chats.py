import time

import pytest

from pannier.chat.conversation import Conversation
from pannier.core.messages import Message
from pannier.memory.policy import Policy, save_policy
from tests.memory.chats import Chatter, text_of
from tests.support.scripted import model

ASKED = "What did you tell me yesterday?"


@pytest.fixture
def earlier(chat):
    """A chat of yesterday."""
    other, last_id = Chatter(chat.engine, chat.ollama, chat.settings), None
    chat.store.chats.rename(other.id, "Sourdough")
    for role, text in (("user", "How long should dough rest?"), ("assistant", "Let it rest for eleven hours.")):
        message = Message(chat_id=other.id, parent_id=last_id, role=role, text=text, created=time.time() - 86400)
        last_id = chat.store.messages.add(message).id
    return other


@pytest.mark.parametrize(
    "question", [ASKED, "In another chat we spoke of dough. How long?", "Was hast du gestern gesagt?"]
)
def test_a_question_about_an_earlier_chat_finds_it(chat, earlier, question):
    (note,) = chat.ask(question).notes
    assert "“Sourdough”" in note.label and "eleven hours" in text_of(chat.sent)


@pytest.mark.parametrize(
    "question", ["How long should dough rest?", "I told my boss of the dough yesterday. Was that wise?"]
)
def test_other_questions_leave_other_chats_alone(chat, earlier, question):
    assert chat.ask(question).notes == []


@pytest.mark.parametrize("bar", ["private", "deleted", "off", "guest", "unlisted", "remote"])
def test_what_keeps_a_chat_out(chat, earlier, engine, ollama, bar):
    chat.store.indexes.set_private(earlier.id, bar == "private")
    save_policy(chat.store, Policy(search_chats=bar != "off"))
    if bar == "deleted":
        chat.store.chats.delete(earlier.id)
    if bar == "remote":
        ollama.models["native:latest"] = model("tools", remote_host="https://ollama.com:443")
    user = engine.guest("visitor") if bar == "guest" else engine.owner
    job = Conversation.new(engine, user, chat.settings, listed=bar != "unlisted").send(ASKED, chat.settings)
    for _ in job.events():
        if job.asked:
            job.answer(job.asked.id, "chat")
    assert job.reply.status == "done" and "eleven" not in text_of(chat.sent)


def test_a_fact_pinned_for_all_chats_reaches_the_users_own(chat, engine):
    chat.store.pins.add_fact(None, "I live in Graz.")
    for user, listed, holds in (
        (engine.owner, True, True),
        (engine.owner, False, False),
        (engine.guest("g"), True, False),
    ):
        Conversation.new(engine, user, chat.settings, listed=listed).send("Hello", chat.settings).wait(60)
        assert ("Graz" in text_of(chat.sent)) == holds
