import json
import re

import pytest

from pannier.chat.events import Working
from pannier.documents.intake import attach
from tests.documents.samples import pdf, picture, prose, text_file
from tests.memory.chats import add_turns
from tests.support.app import until
from tests.support.scripted import Say, embed, embedding_model, model

FACTS = {300: "The zeppelin is moored at gate K-42.", 700: "Refunds take nineteen days."}
LONG = {"long.txt": text_file(900, FACTS)}
SMALL = {"small.txt": b"The door code is 4711.\nThe cat is called Miso.\n"}


def last(body):
    return body["messages"][-1]["content"]


def prompt(ollama):
    return "\n".join(message["content"] for message in ollama.requests[-1]["messages"])


def parts(ollama):
    return [last(body) for body in ollama.requests if last(body).startswith("From ")]


def label(reply):
    return " ".join(note.label for note in reply.notes if note.source == "attached")


def test_a_small_file_goes_in_whole_and_only_once(ollama, send):
    assert "got all of it (2 lines)" in label(send("What is the code?", SMALL))
    assert SMALL["small.txt"].decode() in prompt(ollama)
    assert "still has all of it" in label(send("And the cat?"))
    assert prompt(ollama).count("Miso") == 1
    assert len(ollama.requests) == 2


def test_a_large_file_gives_each_question_its_own_few_passages(ollama, send):
    reply = send("Where is the zeppelin moored?", LONG)
    first, final = map(
        int, re.search(r"only part of its 900 lines: text from lines (\d+)–(\d+)", label(reply)).groups()
    )
    assert first <= 300 <= final
    assert f"[lines {first}–{final}]" in prompt(ollama)
    assert FACTS[300] in prompt(ollama) and len(prompt(ollama)) < 1500
    send("How long does a refund take?")
    assert FACTS[700] in last(ollama.requests[-1])
    assert "in an earlier message" in label(send("Which gate has the zeppelin?"))
    assert prompt(ollama).count(FACTS[300]) == 1
    assert len(ollama.requests) == 3


@pytest.mark.parametrize(
    ("question", "got"), [("Proofread this", "all of it"), ("Where is the zeppelin?", "only part")]
)
def test_a_middling_file_goes_in_whole_unless_a_passage_will_do(ollama, send, question, got):
    assert got in label(send(question, {"draft.txt": text_file(70, {9: FACTS[300]})}))
    assert len(ollama.requests) == 1


def test_a_question_about_something_else_gets_nothing(ollama, send):
    send("Where is the zeppelin?", LONG)
    assert "none of it" in label(send('Thanks! "AND" (NEAR* \0'))
    assert last(ollama.requests[-1]).startswith("Thanks!")


def test_a_file_with_no_question_shows_how_it_begins(ollama, send):
    assert "from lines 1–" in label(send("", LONG))
    assert prose(1)[0] in prompt(ollama)


@pytest.mark.parametrize("question", ["Who keeps the lighthouse?", "What is on page 17?", "Was steht auf Seite 17?"])
def test_a_pdf_is_cited_by_page(ollama, send, question):
    pages = [prose(8, seed) for seed in range(30)]
    pages[16][3] = "Ada keeps the lighthouse."
    assert "text from page 17." in label(send(question, {"book.pdf": pdf(pages)}))
    assert "[page 17]" in prompt(ollama) and "Ada keeps" in prompt(ollama)


def test_rows_come_with_their_header(ollama, send):
    rows = "".join(f"AB-{n};{n * 3}\n" for n in range(3000))
    send("What is the price of ab-2345?", {"stock.csv": f"code;price\n{rows}".encode()}, tool_choice="none")
    assert "code;price\n" in prompt(ollama) and "AB-2345;7035" in prompt(ollama)
    assert "AB-0;" not in prompt(ollama)


def test_each_thing_that_a_question_names_is_sent(ollama, send):
    rows = "".join(f"cust{n} paid {n * 7} on order{n}\n" for n in range(3000))
    send("Compare cust100 and cust2500", {"sales.log": (rows + "cust100 rang.\n" * 99).encode()})
    assert "cust100 " in last(ollama.requests[-1]) and "cust2500 paid 17500" in prompt(ollama)


def test_a_file_is_found_without_loading_the_branch(ollama, send, conversation, monkeypatch):
    send("Hello", LONG, context=2048)
    add_turns(conversation.user.store, conversation.chat_id, [("Go on with it.", "As you wish.")] * 300)
    send("Hello", context=2048)
    monkeypatch.setattr(conversation.user.store.messages, "branch", None)
    send("Where is the zeppelin moored?", context=2048)
    assert FACTS[300] in prompt(ollama)


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("Production line 3 stopped when a belt tore.", "Why did production line 3 stop?"),
        ("A torn belt stopped production on L3.", "Why did production line 3 stop?"),
        ("产品的保修期是三年。", "保修期是多久？"),
        ("Die Kündigungsfristen betragen drei Monate.", "Wie lang ist die KUNDIGUNGSFRIST?"),
        ("Гарантия действует три года.", "Какой срок гарантии?"),
        ("वारंटी तीन साल की है।", "वारंटी कितनी है?"),
        ("The ﬁnal oﬀer was nine.", "What was the final offer?"),
    ],
)
def test_passages_are_found_in_any_script(ollama, send, fact, question):
    send(question, {"long.txt": text_file(900, {500: fact})})
    assert fact in prompt(ollama)


def test_a_file_belongs_to_its_branch(ollama, send, conversation, settings):
    first = send("Hello")
    send("Where is the zeppelin?", LONG)
    question = conversation.user.store.messages.get(first.parent_id)
    assert conversation.edit(question, "Where is the zeppelin?", settings).wait(60).notes == []
    assert "K-42" not in prompt(ollama)


def test_a_file_is_not_lost_with_a_failed_reply(ollama, send):
    ollama.say(Say(status=500, error="out of memory"))
    assert send("Read this", SMALL).status == "error"
    send("Try again")
    assert prompt(ollama).count("Miso") == 1


def test_a_new_version_of_a_file_is_sent_although_the_name_is_the_same(ollama, send):
    send("Read this", SMALL)
    send("And now?", {"small.txt": b"The door code is 9000.\n"})
    assert "9000" in last(ollama.requests[-1])


def test_files_stay_usable_after_their_turn_is_compacted(ollama, send):
    send("Where is the zeppelin?", SMALL | LONG, context=2048)
    for seed in range(12):
        send(f"Note {seed}: " + "lorem ipsum dolor " * 50, context=2048)
    assert "Miso" not in prompt(ollama)
    reply = send("What is the cat called, and where is the zeppelin?", context=2048)
    notes = "".join(note.text for note in reply.notes if note.source == "attached")
    assert "Miso" in notes and "K-42" in notes and "Miso" in prompt(ollama)


def test_a_label_never_counts_on_text_that_making_room_took_away(ollama, send):
    send("Read this", SMALL | {"notes.txt": text_file(15)}, context=2048)
    labels = []
    for turn in range(10):
        labels.append(label(send("What of notes.txt? " + "lorem ipsum " * (70 + turn), context=2048)))
        assert prompt(ollama).count(prose(1)[0]) == 1
    assert any("notes.txt: the model got all" in one for one in labels)


def test_many_files_never_overflow_the_window(send):
    files = {f"{n}.txt": text_file(18, {1: f"File {n} has a zeppelin."}) for n in range(20)}
    reply = send("Which has a zeppelin?", files, context=2048)
    assert (reply.status, len(reply.notes)) == ("done", 20)
    assert "got all of it" in label(reply) and "window is full" in label(reply)


@pytest.mark.parametrize("context", [1024, 4096])
def test_a_summary_covers_every_line_with_progress(ollama, conversation, settings, context):
    ollama.respond = lambda body: "A part. " * 25
    attached = attach(conversation.user.store, conversation.chat_id, "long.txt", LONG["long.txt"])
    job = conversation.send("Summarize this", settings.changed(context=context), [attached])
    progress = [event.text for event in job.events() if isinstance(event, Working)]
    reply, read = job.wait(60), "\n".join(parts(ollama))
    assert all(line in read for line in LONG["long.txt"].decode().splitlines())
    assert any(re.match(r"Reading long.txt: part 2 of \d+", text) for text in progress)
    assert reply.status == "done" and "read all of it (900 lines) in parts" in label(reply)
    assert "[lines 1–" in prompt(ollama) and "–900]" in prompt(ollama)


def test_a_stopped_summary_goes_on_where_it_stopped(ollama, conversation, settings, send):
    ollama.say("First.", "Second.", Say("Never.", hold_after=0))
    attached = attach(conversation.user.store, conversation.chat_id, "long.txt", LONG["long.txt"])
    job = conversation.send("Summarize long.txt", settings, [attached])
    until(lambda: len(ollama.requests) == 3)
    job.stop()
    assert job.wait(60).status == "stopped"
    assert conversation.retry(job.reply, settings).wait(60).status == "done"
    assert [parts(ollama).count(part) for part in parts(ollama)[:3]] == [1, 1, 2]
    assert "First." in prompt(ollama)
    assert "still has its summaries" in label(send("tl;dr"))


def test_an_empty_part_summary_is_an_error_and_is_not_kept(ollama, send, conversation, settings):
    ollama.say("", "")
    reply = send("Summarize this", LONG)
    assert "no summary of long.txt, lines 1–" in reply.error
    assert conversation.retry(reply, settings).wait(60).status == "done"
    assert parts(ollama)[0] == parts(ollama)[2]


def test_a_part_on_which_the_model_loops_is_asked_again_more_freely(ollama, send):
    ollama.say(Say("the the the", done_reason=None), "A harbour.")
    reply = send("Summarize this", LONG)
    assert reply.status == "done" and "asked again" in reply.notices[0]
    assert [body["options"]["temperature"] > 0 for body in ollama.requests[:2]] == [False, True]
    assert "A harbour." in prompt(ollama) and "the the the" not in prompt(ollama)


def test_a_part_that_the_server_finds_too_long_is_halved(ollama, send):
    ollama.count = lambda body: len(json.dumps(body["messages"])) * 2 // 3
    assert send("Summarize this", {"long.txt": text_file(300)}).status == "done"
    accepted = "\n".join(last(body) for body in ollama.requests if ollama.count(body) <= 4096)
    assert all(line in accepted for line in prose(300))


@pytest.mark.parametrize(
    ("question", "topic", "is_whole"),
    [
        ("Mistä tämä kertoo?", "the whole file", True),
        ("这个文件讲了什么？", "the content of the document", True),
        ("Summarize our talk", "the conversation", False),
        ("Kuka allekirjoitti?", "the signer", False),
        ("Summarize what it says on refunds", "refunds", False),
        ("Summarize this in nineteen words", "the whole file", True),
    ],
)
def test_the_model_judges_what_the_words_leave_open(ollama, send, question, topic, is_whole):
    send("Hello")
    ollama.say(f"Topic: {topic}")
    send(question, LONG)
    assert bool(parts(ollama)) == is_whole
    before, judging = ollama.requests[:2]
    assert judging["messages"][: len(before["messages"])] == before["messages"]


def test_a_short_aside_or_a_tiny_model_starts_no_long_read(ollama, send):
    ollama.models["tiny:latest"] = model(parameters=135_000_000)
    ollama.respond = lambda body: "Topic: the whole file"
    send("Kuka allekirjoitti tämän?", LONG, model="tiny")
    send("Go on")
    assert len(ollama.requests) == 2


def test_the_topic_finds_passages_for_a_question_in_another_language(ollama, send):
    ollama.say("Topic: the refund")
    send("Kauanko hyvitys kestää?", LONG)
    assert FACTS[700] in prompt(ollama)


def test_a_loose_question_waits_for_meaning_and_gets_whole_sentences(ollama, send):
    clause = "A grant ends on any breach, but it\ncomes back if the breach is cured\nwithin thirty days."
    ollama.models["mini:latest"] = embedding_model()
    ollama.embed = lambda text: embed("lapse" if "breach" in text or "mistake" in text else text)
    send("If I make a mistake, how long until I lose my rights?", {"terms.txt": text_file(400, {300: clause})})
    assert clause in prompt(ollama) and len(ollama.requests) == 1


def test_with_words_alone_a_loose_question_is_put_into_the_files_own_terms(ollama, send):
    clause = "A grant ends on any breach, but is reinstated if the breach is cured in thirty days."
    ollama.say("Topic: mistakes", "Terms: breach, remedy, termination")
    reply = send("If I make a mistake, how long until I lose my rights?", {"terms.txt": text_file(900, {400: clause})})
    assert clause in prompt(ollama) and "a loose match" in reply.notes[0].label


def test_an_image_goes_only_to_a_model_that_can_see(ollama, send):
    ollama.models["eyes:latest"] = model("vision")

    def images():
        return [image for message in ollama.requests[-1]["messages"] for image in message.get("images", [])]

    assert "cannot see images" in label(send("What is this?", {"red.webp": picture("WEBP")}))
    assert "cannot see images" in prompt(ollama) and not images()
    assert "got the image" in label(send("And you?", model="eyes"))
    assert "still has the image" in label(send("Which colour?", model="eyes"))
    assert [image[:5] for image in images()] == ["iVBOR"]
    assert "cannot see images" in label(send("Sure?"))
    assert not images()


def test_the_command_line_attaches_and_says_what_the_model_got(ollama, cli, tmp_path):
    (tmp_path / "long.txt").write_bytes(LONG["long.txt"])
    result = cli("ask", "--no-tools", "--attach", tmp_path / "long.txt", "Where is the zeppelin?")
    assert "long.txt: the model got only part" in result.stderr
    assert FACTS[300] in prompt(ollama)
