import io
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from PIL import Image

from pannier.core import outputs
from pannier.core.messages import Call, Round
from pannier.documents.intake import attach
from pannier.export.formats import FORMATS
from tests.support.scripted import Say

UNRULY = [
    "![a](http://127.0.0.1:9/a.png)",
    "![b][later]",
    "[later]: http://127.0.0.1:9/b.png",
    '<img src="http://127.0.0.1:9/c.png"><script>document.title = "ran"</script>',
    "```python\nprint('cut short",
    "<!-- never closed",
    "[click](javascript:alert(1)) $$<img src=x>$$ \\(<script>\\)",
]


@pytest.fixture
def unruly_chat(ask, ollama, conversation):
    for text in UNRULY:
        ollama.say(Say(text, thinking=text))
        ask(text, system=text)
    return conversation.chat


@pytest.mark.parametrize("kind", ["html", "markdown"])
def test_a_document_has_the_open_branch_with_steps_settings_and_counts(store, rich_chat, kind):
    chat = rich_chat()
    text = FORMATS[kind].write(store, chat)
    usage = store.messages.get(chat.head_id).usage
    wanted = ["quokkaquestion", "notes.txt", "locker", "quokkaname", "quokkacode", "quokkathought", "Be brief.", "1.5"]
    for part in [*wanted, "And after that?", "quokkathird", "version 2 of 2", f"{usage.prompt_tokens} prompt tokens"]:
        assert part in text
    assert "quokkafirst" not in text


def test_html_runs_and_requests_nothing(store, unruly_chat, page, tmp_path):
    path = tmp_path / "chat.html"
    path.write_text(FORMATS["html"].write(store, unruly_chat), "utf-8")
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(path.as_uri())
    assert requested == [path.as_uri()]
    assert page.locator("script, img, link, a[href^=javascript]").count() == 0
    assert page.locator(".typed").all_inner_texts() == UNRULY


def test_html_carries_attached_images(store, conversation, settings, page):
    Image.new("RGB", (40, 30), "red").save(photo := io.BytesIO(), "JPEG")
    attached = attach(store, conversation.chat_id, "photo.jpg", photo.getvalue())
    conversation.send("Look", settings, [attached]).wait(60)
    page.set_content(FORMATS["html"].write(store, conversation.chat))
    assert page.locator("img").evaluate("image => image.naturalWidth") == 40


def test_markdown_loads_nothing_and_no_message_swallows_the_next(store, unruly_chat):
    shown = MarkdownIt().render(FORMATS["markdown"].write(store, unruly_chat))
    assert shown.count("<h2>") == 2 * len(UNRULY)
    assert not [tag for tag in ("<img", "<script", "<!--") if tag in shown]


def test_formulas_and_prices_keep_their_characters(store, ask, ollama, conversation):
    ollama.say(r"It costs $5 or $10, as \(a*b*c\) and $$x_1 \\ y_1$$ show.")
    ask("Sums")
    text = FORMATS["html"].write(store, conversation.chat)
    assert "$5 or $10" in text and "a*b*c" in text and r"x_1 \\ y_1" in text


def test_commands_export_and_import(cli, store, rich_chat, tmp_path):
    chat, path = rich_chat(), tmp_path / "Chat.JSON"
    assert cli("export", "-o", path).returncode == 0
    saved = path.read_bytes()
    again = cli("export", chat.id, "--format", "html", "-o", path)
    assert again.returncode == 1 and "already exists" in again.stderr and path.read_bytes() == saved
    assert "Imported 7 messages" in cli("import", path).stdout
    assert cli("export", "--list").stdout.count("quokkaquestion") == 2


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", [("export", "-o", "-"), ("export", "--list"), ("ask", "--no-tools", "Hi")])
def test_printing_to_a_full_disk_gives_one_sentence(ask, monkeypatch, arguments):
    ask("Hello")
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "pannier", *arguments]
        done = subprocess.run(command, input="", stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr == "Reading or writing failed (No space left on device); check the disk and try again.\n"


@pytest.mark.parametrize("kind", FORMATS)
def test_an_export_that_is_printed_cannot_steer_the_terminal(store, ask, ollama, conversation, kind):
    ollama.say("red \x1b[31m \x9b2J \x07")
    ask("title \x1b]0;x\x07")
    assert not set(FORMATS[kind].write(store, conversation.chat)) & set("\x1b\x9b\x07")


@pytest.mark.parametrize("kind", ["html", "markdown"])
def test_text_stays_as_written_and_a_tools_outputs_come_along(store, ask, ollama, conversation, kind):
    ollama.say(text := r"2*3*4 in C:\Users\bob\.ssh and __init__.py for $5 to $10, or 5$")
    reply = ask("Hello")
    made = [outputs.table(["city"], [["<b>Oslo|Bergen</b>"]], "Sales"), outputs.file("report.bin", b"\0")]
    call = Call(name="sales", status="ok", outputs=[store.outputs.add(reply.chat_id, one) for one in made])
    reply.rounds = [Round(calls=[call])]
    store.messages.save(reply)
    shown = FORMATS[kind].write(store, conversation.chat)
    shown = MarkdownIt("js-default").render(shown) if kind == "markdown" else shown
    assert text in shown and "<td>&lt;b&gt;Oslo|Bergen&lt;/b&gt;</td>" in shown and "report.bin" in shown
