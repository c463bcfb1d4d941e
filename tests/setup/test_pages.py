from playwright.sync_api import expect

from tests.support.app import send
from tests.support.scripted import ScriptedOllama, model


def test_one_button_leads_to_a_chat_and_its_progress_outlives_a_reload(ollama, library, start_app, page):
    ollama.models.clear()
    library.release.clear()
    page.goto(start_app().url)
    expect(page.get_by_text("2.5 GB")).to_be_visible()
    page.get_by_role("button", name="Set up").click()
    expect(page.get_by_text("500 MB of 2.0 GB")).to_be_visible()
    page.reload()
    expect(page.locator("progress")).to_have_attribute("value", "0.250")
    library.release.set()
    expect(page.locator(".pn-welcome")).to_contain_text("qwen3:4b-instruct")


def test_models_are_added_unloaded_and_deleted_and_a_server_is_added(ollama, library, start_app, page, request):
    def manage(name, action):
        page.locator(f".st-key-manage_{name}-latest").get_by_role("button").click()
        page.get_by_role("menuitem", name=action).click()

    def card(name):
        return page.locator(".pn-model", has=page.get_by_text(name, exact=True))

    ollama.models["vectors:latest"] = model() | {"capabilities": ["embedding"]}
    library.loaded.append("native:latest")
    page.goto(start_app("--no-tools").url + "/models")
    expect(card("native")).to_contain_text("8.0B parameters · 1.0 GB · Q4_K_M · 4,096-token window")
    expect(card("vectors")).to_contain_text("Not a chat model")
    expect(card("native")).to_contain_text("Loaded")
    manage("native", "Unload")
    expect(card("native")).not_to_contain_text("Loaded")

    manage("plain", "Delete")
    assert "plain:latest" in ollama.models
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(card("plain")).to_have_count(0)
    assert "plain:latest" not in ollama.models

    page.get_by_placeholder("qwen3:4b-instruct").fill("ollama pull tiny")
    page.get_by_role("button", name="Add model").click()
    expect(card("tiny")).to_be_visible()

    other = ScriptedOllama()
    request.addfinalizer(other.stop)
    other.respond = lambda body: "From the box."
    page.get_by_role("tab", name="Other servers").click()
    page.get_by_role("button", name="Add a server").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_text("Ollama", exact=True).click()
    dialog.get_by_placeholder("gpu-box").fill("box")
    dialog.get_by_role("textbox", name="Address").fill(other.url)
    dialog.get_by_role("button", name="Connect").click()
    manage("box--plain", "Chat with it")
    expect(page.locator(".pn-welcome")).to_contain_text("box::plain")
    send(page, "Hi")
    expect(page.get_by_text("From the box.")).to_be_visible()
