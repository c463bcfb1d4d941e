import json

from playwright.sync_api import expect

from tests.export.test_moving_in import TRAINS, chatgpt
from tests.support.app import send, until


def test_export_import_delete_for_good_and_restore(start_app, page, plugins):
    def button(name, scope=page):
        return scope.get_by_role("button", name=name, exact=True)

    def upload(name, data, action):
        page.get_by_role("tabpanel").locator("input[type=file]").set_input_files(
            {"name": name, "mimeType": "", "buffer": data}
        )
        button(action).click()

    def choose(action):
        chats.first.hover()
        chats.first.get_by_label("Chat options").click()
        page.locator(".pn-menu").get_by_role("button", name=action).click()

    def download(name):
        with page.expect_download() as started:
            page.get_by_role("button", name=name).click()
        return started.value.suggested_filename, started.value.path().read_bytes()

    page.goto(start_app("--model", "native", "--plugins", plugins).url)
    chats, last_message = page.locator(".pn-chat"), page.get_by_test_id("stChatMessage").last
    send(page, "Keep *this*")
    expect(last_message.get_by_role("button", name="Inspect")).to_be_visible()
    choose("Export")
    exported = download("JSON")
    assert exported[0] == "chat-keep-this.json"
    # A key that comes while the download redraws the dialog is lost.
    until(lambda: page.keyboard.press("Escape") or not page.get_by_role("dialog").count())
    page.get_by_role("link", name="Data").click()
    upload(*exported, "Import")
    expect(last_message).to_contain_text("OK.")
    page.get_by_role("link", name="Data").click()
    upload("conversations.json", json.dumps([chatgpt(*TRAINS)]).encode(), "Import")
    expect(page.get_by_role("tabpanel")).to_contain_text("Imported 1 chat from ChatGPT.")
    expect(page.get_by_role("tabpanel")).to_contain_text("1 image")
    expect(chats).to_have_count(3)

    page.get_by_role("tab", name="Backup").click()
    backup = download("Download a backup")
    page.get_by_role("tab", name="Recently deleted").click()
    choose("Delete")
    button("Delete for good").click()
    expect(page.get_by_role("dialog")).to_contain_text("Keep *this*")
    button("Delete for good", page.get_by_role("dialog")).click()
    expect(page.get_by_text("Nothing was deleted")).to_be_visible()
    choose("Delete")
    expect(chats).to_have_count(1)
    button("Restore").click()
    expect(chats).to_have_count(2)

    page.get_by_role("tab", name="Backup").click()
    upload(*backup, "Restore")
    expect(page.get_by_text("Restored 1 chat")).to_be_visible()
    expect(chats).to_have_count(3)
