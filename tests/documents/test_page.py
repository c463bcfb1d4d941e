from playwright.sync_api import expect

from tests.documents.samples import pdf, picture, prose
from tests.support.app import send
from tests.support.scripted import Say


def drop(page, name, data):
    box = page.get_by_test_id("stChatInput")
    with page.expect_response("**/upload_file/**"):
        box.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": data})
    expect(box).to_contain_text(name)


def test_a_pdf_is_refused_or_asked_about_and_summarized(ollama, start_app, page):
    pages = [prose(20, seed) for seed in range(20)]
    pages[16][3] = "Ada keeps the lighthouse."
    page.goto(start_app("--no-tools").url)

    drop(page, "scan.pdf", picture("PDF"))
    send(page, "Who keeps the lighthouse?")
    expect(page.get_by_text("scan.pdf has no text")).to_be_visible()
    expect(page.get_by_test_id("stChatInputTextArea")).to_have_value("Who keeps the lighthouse?")

    drop(page, "book.pdf", pdf(pages))
    send(page, "Who keeps the lighthouse?")
    expect(page.get_by_test_id("stChatMessage").last).to_contain_text("OK.")
    page.get_by_text("only part of its 20 pages: text from page 17").click()
    expect(page.get_by_text("Ada keeps the lighthouse.")).to_be_visible()

    second = Say("Second part.", hold_after=0)
    ollama.say("First part.", second)
    send(page, "Summarize this")
    expect(page.get_by_text("Reading book.pdf: part 2 of")).to_be_visible()
    second.release.set()
    expect(page.get_by_text("read all of it (20 pages) in parts")).to_be_visible()
