import pytest

from pannier.chat.notes import draft_notes
from pannier.core.messages import Message
from pannier.documents.intake import attach
from pannier.memory.details import find_details, missing_from
from pannier.search.excerpts import Selection
from tests.memory.chats import Chatter, text_of
from tests.support.app import until
from tests.support.scripted import embed, embedding_model


def recalled(chat, question):
    reply = chat.ask(question)
    assert all(note.text in chat.sent["messages"][-1]["content"] for note in reply.notes)
    return "\n".join(note.text for note in reply.notes if note.source == "recalled")


@pytest.mark.parametrize(
    ("told", "question"),
    [
        ("We painted the shed in March.", "When was the painting done?"),
        ("Der Schlüssel liegt unter dem Blumentopf.", "Wo ist der Schlussel?"),
        ("Мой поезд уходит в семь.", "Когда поезд?"),
        ("我的护照号码是E1234567。", "护照是多少？"),
        ("会議は火曜日の三時です。", "会議はいつですか？"),
    ],
)
def test_a_compacted_fact_is_placed_beside_its_question(chat, told, question):
    chat.add((told, "Noted."))
    chat.fill(40)
    assert told in recalled(chat, question)


def test_a_fact_in_other_words_is_found_by_its_meaning(chat, ollama):
    ollama.models["mini:latest"] = embedding_model()
    ollama.embed = lambda text: embed("animal" if "tortoise" in text or "pet" in text else text)
    chat.add(("Our tortoise is Herbert.", "Noted."))
    chat.fill(40)
    chat.ask("Hello")
    until(lambda: not chat.engine.indexer.is_at((chat.engine.owner.id, chat.id, "messages")))
    assert "Herbert" in recalled(chat, "What is the pet's name?")


def test_recall_leaves_the_tokens_beside_a_question_to_its_file(chat):
    chat.add(("Where does the zeppelin land?", "The zeppelin lands in a field."), ("My zeppelin is red.", "Noted."))
    chat.fill(40)
    log = "".join(f"The zeppelin flew round {number} of the lake.\n" for number in range(400))
    file = attach(chat.store, chat.id, "log.txt", log.encode())
    _, recalled = chat.conversation.send("Which zeppelin?", chat.settings, [file]).wait(60).notes
    assert "is red" in recalled.text and "field" not in recalled.text


def test_a_recalled_question_brings_its_answer(chat):
    chat.add(("Suggest a title for the newsletter.", "Call it Tidings."))
    chat.fill(40)
    assert "Tidings" in recalled(chat, "Which newsletter title did you suggest?")


def test_an_old_fact_is_found_under_many_later_uses_of_its_word(chat):
    chat.add(("My boat is the Petrel.", "Noted."))
    chat.fill(60)
    assert "Petrel" in recalled(chat, "Which boat is mine?")


def test_an_unrelated_question_recalls_nothing(chat):
    chat.add(("My locker code is 4471.", "Noted."))
    chat.fill(40)
    assert recalled(chat, 'How do magnets work? "NEAR( * AND -') == ""


def test_a_question_that_got_no_answer_stays_out(chat):
    chat.add(("My locker code is 4471.", ""))
    chat.fill(40)
    assert recalled(chat, "What opens my locker?") == ""


def test_a_pasted_document_does_not_crowd_out_what_the_user_said(chat):
    document = " ".join(f"Clause {number} binds Party{number} from {1900 + number}." for number in range(70))
    chat.add(("I cannot eat celery.", "Noted."), (document, "Read."))
    chat.fill(40)
    chat.ask("Hello")
    assert "celery" in chat.sent["messages"][1]["content"]


def test_recall_keeps_the_prefix_and_is_counted_apart(chat):
    chat.add(("My locker code is 4471.", "Noted."))
    chat.fill(40)
    recalled(chat, "What opens my locker?")
    first = chat.sent["messages"]
    assert chat.dialogue().prompt().sources["recalled"] > 0
    chat.ask("Thanks")
    assert chat.sent["messages"][: len(first)] == first


def test_a_correction_follows_what_it_corrects(chat):
    chat.add(("My locker code is 4471.", "Noted."), ("My locker code changed to 9902.", "Noted."))
    chat.fill(40)
    text = recalled(chat, "What is my locker code?")
    assert text.index("4471") < text.index("9902")


def test_what_was_read_while_typing_stays_first_and_the_best_match_joins_it(chat):
    chat.add(*((f"My garden has {number} beds of tulips by the long south wall.", "Noted.") for number in range(30)))
    chat.add(("My garden shed has the code 4471.", "Noted."))
    chat.fill(40)
    chat.ask("Hello")
    dialogue, selection = chat.dialogue(), Selection(is_sent=False)

    def typed(text):
        return chat.engine.run(draft_notes(dialogue, text, chat.engine.indexer, selection=selection))[0].text

    selection.read = typed("Which garden tulips")[:500]
    assert "4471" not in selection.read
    selection.is_sent = True
    sent = typed("Which garden tulips, and which shed?")
    assert sent.startswith(selection.read[:300]) and "4471" in sent and len(sent) < 1000


def test_nothing_comes_from_another_branch_or_chat(chat, engine, ollama):
    Chatter(engine, ollama, chat.settings).add(("My locker code is 1111.", "Noted."))
    question, _ = chat.add(("My locker code is 2222.", "Noted."))
    chat.conversation.edit(question, "My locker code is 3333.", chat.settings).wait(60)
    chat.fill(40)
    assert "3333" in recalled(chat, "What is my locker code?")
    assert "1111" not in text_of(chat.sent) and "2222" not in text_of(chat.sent)


def test_dropped_details_outlast_many_compactions(chat):
    chat.add(("Write to ana.ruiz@example.org about case ZX-40417.", "Done."), ("I cannot eat celery.", "Noted."))
    for _ in range(4):
        chat.fill(17)
        memory = chat.idle().prompt().messages[1]["content"]
    assert all(value in memory for value in ("ana.ruiz@example.org", "ZX-40417", "celery"))


def test_a_value_is_missing_unless_the_summary_has_it_whole():
    text = "Pay Dr. Ines Varga 1,250.50 for K-42 at iv@example.org."
    (detail,) = find_details([Message(chat_id="", role="user", text=text)])
    assert missing_from(detail, "- Dr. Ines Varga is owed 11,250.50 for K-421") == [
        "1,250.50",
        "K-42",
        "iv@example.org",
    ]
