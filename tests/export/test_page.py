import json

from playwright.sync_api import expect

from pannier.chat.conversation import Conversation
from pannier.engine import Engine
from pannier.servers.endpoints import Endpoint
from tests.export.conftest import PLUGIN
from tests.export.test_moving_in import TRAINS, chatgpt
from tests.support.app import send, until, until_shown
from tests.support.scripted import Say, ScriptedOllama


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


def test_what_is_restored_into_a_running_app_works_at_once(start_app, page, cli, home, settings, tmp_path, monkeypatch):
    box, config, saved = ScriptedOllama(), tmp_path / "mcp.json", tmp_path / "backup.zip"
    config.write_text(json.dumps({"mcpServers": {"notes": {"command": "notes-server"}}}))
    with Engine() as old:
        (home / "plugins").mkdir(exist_ok=True)
        (home / "plugins" / "locker.py").write_text(PLUGIN)
        old.run(old.servers.endpoints.add(Endpoint(name="box", url=box.url, api="ollama")))
        old.run(old.toolbox.mcp.add_file(str(config)))
        chat = Conversation.new(old, old.owner, settings := settings.changed(model="box::native", tool_mode="native"))
        chat.send("An old question", settings).wait(60)
    assert cli("backup", saved).returncode == 0

    monkeypatch.setenv("PANNIER_HOME", str(tmp_path / "new"))
    page.goto(start_app().url)
    send(page, "A new question")
    last_message = page.get_by_test_id("stChatMessage").last
    expect(last_message.get_by_role("button", name="Inspect")).to_be_visible()
    assert "Restored 1 chat" in cli("restore", saved).stdout

    page.reload()
    page.locator(".pn-chat", has_text="An old question").click()
    expect(page.get_by_test_id("stChatMessage").first).to_contain_text("An old question")
    box.say(Say(calls=[("locker", {"name": "mine"})]), "It is K-42.")
    send(page, "What is the code of my locker?")
    expect(last_message).to_contain_text("It is K-42.")
    assert "quokkacode" in box.requests[-1]["messages"][-1]["content"]
    page.get_by_role("link", name="Tools").click()
    until_shown(page.get_by_role("tab", name="MCP servers").click, page.get_by_test_id("stCode"))
    expect(page.get_by_test_id("stCode")).to_contain_text("notes-server")
    box.stop()
