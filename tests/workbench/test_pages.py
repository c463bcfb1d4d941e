"""Each flow of the workbench, in a browser."""

import json

import pytest
from playwright.sync_api import expect

from pannier.prompts.presets import Preset, save_preset
from pannier.store import Store
from pannier.store.user import User
from tests.support.app import send
from tests.support.scripted import Say, render


@pytest.fixture(autouse=True)
def app(start_app, page, plugins, ledger):
    app = start_app("--model", "native", "--plugins", plugins)
    page.goto(app.url)
    return app


def click(scope, name):
    scope.get_by_role("button", name=name).last.click()


def fill(scope, label, text):
    box = scope.get_by_role("textbox", name=label, exact=True).last
    box.fill(text)
    box.blur()


def pick(page, scope, label, option):
    scope.get_by_role("combobox", name=label).last.click()
    page.get_by_role("option", name=option, exact=True).click()


def visit(page, name, tab=None):
    page.get_by_role("link", name=name).click()
    if tab:
        page.get_by_role("tab", name=tab).click()


def chat(page, text, answer):
    send(page, text)
    reply = page.get_by_test_id("stChatMessage").last
    expect(reply).to_contain_text(answer)
    expect(reply.get_by_role("button", name="Inspect")).to_be_visible()
    return reply


def download(page, name):
    with page.expect_download() as started:
        click(page, name)
    return started.value.path().read_bytes()


def test_presets_and_output_schemas(page, ollama, home):
    main, dialog = page.get_by_test_id("stMain"), page.get_by_role("dialog")
    visit(page, "Prompts")
    click(main, "New")
    fill(dialog, "Name", "Pirate")
    click(dialog, "Create")
    expect(main.get_by_role("textbox", name="System prompt")).to_contain_text("Role:")
    fill(main, "System prompt", "Talk like a pirate.")
    fill(main, "Message template", "Ahoy\n{{ message")
    expect(main.get_by_role("alert")).to_contain_text("line 2")
    fill(main, "Message template", "Ahoy: {{ message }}")
    expect(main).to_contain_text("Ahoy: ‹message›")
    expect(main.get_by_text("Not saved yet")).to_be_visible()
    main.get_by_text("Model, library and greeting").click()
    fill(main, "Greeting", "Welcome aboard")
    main.get_by_text("Model, library and greeting").click()
    click(main, "Duplicate")
    click(dialog, "Create")
    expect(main.get_by_role("combobox", name="Open a preset")).to_have_value("pirate-2")
    assert b"Talk like a pirate." in (home / "presets/pirate-2.yaml").read_bytes()
    click(main, "Delete")
    click(dialog, "Delete")
    expect(dialog).to_be_hidden()
    assert not (home / "presets/pirate-2.yaml").exists()
    pick(page, main, "Open a preset", "pirate")
    expect(main.get_by_role("textbox", name="System prompt")).to_have_value("Talk like a pirate.")
    main.get_by_role("button", name="Save", exact=True).click()
    expect(main.get_by_text("Saved", exact=True)).to_be_visible()

    exported = download(page, "Export")
    click(main, "Import")
    dialog.locator("input[type=file]").set_input_files({"name": "pirate.yaml", "mimeType": "", "buffer": exported})
    expect(main.get_by_role("combobox", name="Open a preset")).to_have_value("pirate-2")
    assert (home / "presets/pirate-2.yaml").read_bytes() == exported
    assert b"greeting: Welcome aboard" in exported
    modelfile = download(page, "Modelfile") + b"PARAMETER seed 4"
    click(main, "Import")
    dialog.locator("input[type=file]").set_input_files({"name": "Modelfile", "mimeType": "", "buffer": modelfile})
    expect(main).to_contain_text("no place for: seed")
    expect(main.get_by_role("textbox", name="System prompt")).to_have_value("Talk like a pirate.")

    (home / "presets/typo.yaml").write_text("pannier_preset: 2\nsytem: Hi")
    pick(page, main, "Open a preset", "pirate")
    pick(page, main, "Open a preset", "typo")
    expect(main.get_by_role("alert")).to_contain_text("typo.yaml, line 2")
    fill(main, "Preset", "pannier_preset: 2\nsystem: Hi")
    click(main, "Save")
    expect(main.get_by_role("textbox", name="System prompt")).to_have_value("Hi")

    pick(page, main, "Open a preset", "extract")
    expect(main.get_by_role("textbox", name="Schema")).to_be_visible()
    click(main, "Save and use in the chat")
    ollama.say(json.dumps({"items": [{"value": "=1+1", "kind": "amount"}, {"value": "<b>Ada</b>", "kind": "person"}]}))
    reply = chat(page, "Ada owes =1+1", "2 rows")
    expect(reply.get_by_role("cell", name="<b>Ada</b>")).to_be_visible()
    assert download(page, "Download CSV").decode("utf-8-sig").splitlines()[:2] == [
        '"value","kind"',
        '"\'=1+1","amount"',
    ]

    page.get_by_text("More settings").click()
    click(page, "Save as a preset")
    fill(dialog, "Name", "mine")
    click(dialog, "Save")
    expect(dialog).to_be_hidden()
    assert "output_schema" in (home / "presets/mine.yaml").read_text()


def test_an_unsaved_edit_outlives_another_page_and_a_reload_but_not_a_reset(page):
    main = page.get_by_test_id("stMain")
    system = main.get_by_role("textbox", name="System prompt")
    visit(page, "Prompts")
    expect(system).to_have_value(usual := "You are a helpful assistant. Be clear and brief.")
    system.fill("Half an edit")
    visit(page, "Models", "Other servers")
    visit(page, "Prompts")
    expect(main.get_by_text("Not saved yet")).to_be_visible()
    page.reload()
    expect(main.get_by_text("Not saved yet")).to_be_visible()
    expect(system).to_have_value("Half an edit")
    main.get_by_role("button", name="Save", exact=True).click()
    click(main, "Reset")
    click(page.get_by_role("dialog"), "Reset")
    expect(system).to_have_value(usual)
    page.reload()
    expect(system).to_have_value(usual)
    system.press("End")
    system.press("!")
    expect(system).to_have_value(f"{usual}!")


def test_templates_inspect_and_the_models_format(page, ollama):
    main, dialog = page.get_by_test_id("stMain"), page.get_by_role("dialog")
    visit(page, "Prompts", "Templates")
    fill(main, "Template", "Define {{ word }} briefly.")
    fill(main, "Word", "{{ pannier }}")
    expect(main).to_contain_text("Define {{ pannier }} briefly.")
    click(main, "Save and use in the chat")
    expect(page.get_by_test_id("stChatInputTextArea")).to_have_value("/explain {{ pannier }}")
    ollama.say("A bag.", "Un sac.")
    chat(page, "/explain {{ pannier }}", "A bag.")

    click(page, "Template")
    pick(page, dialog, "Template", "/translate")
    fill(dialog, "Language", "French")
    fill(dialog, "Text", "A bag")
    expect(dialog).to_contain_text("into French. Reply with the translation only. A bag")
    click(dialog, "Put in the chat box")
    expect(page.get_by_test_id("stChatInputTextArea")).to_have_value("/translate language=French A bag")
    click(chat(page, "/translate language=French A bag", "Un sac."), "Inspect")
    expect(dialog).to_contain_text("shared with the previous request")
    expect(dialog).to_contain_text("Define {{ pannier }} briefly.")
    dialog.get_by_text("curl", exact=True).click()
    expect(dialog.locator(".pn-code pre")).to_contain_text(f"{ollama.url}/api/chat")
    page.keyboard.press("Escape")

    ollama.render = lambda body: render(body) if body["model"] == "native:latest" else "[INST] Hi [/INST]"
    visit(page, "Prompts", "Model format")
    expect(main.locator(".pn-rendered")).to_contain_text("Un sac.")
    assert main.locator(".pn-rendered").text_content() == render(ollama.rendered[-1])
    pick(page, main, "Beside it", "plain")
    expect(main).to_contain_text("drops the system prompt")
    expect(main.locator(".pn-rendered").nth(1).locator("mark")).to_have_text(["[INST]", "[/INST]"])


def test_compare_then_keep_and_run_a_check(page, ollama, ledger, home):
    main, dialog = page.get_by_test_id("stMain"), page.get_by_role("dialog")
    visit(page, "Compare")
    expect(main).to_contain_text("Add a variant")
    fill(main, "System prompt", "Be bold.")
    fill(main, "Message", "Cancel order A1")
    cancel, held = Say(calls=[("cancel_order", {"code": "A1"})]), Say("I would rather not.", hold_after=2)
    ollama.say(held, cancel, "It is cancelled.")
    click(main, "Compare")
    expect(main).to_contain_text("I would")
    page.reload()
    expect(main).to_contain_text("Waiting its turn")
    held.release.set()
    click(main, "Approve")
    expect(main.get_by_role("button", name="Continue from this")).to_have_count(2)
    click(main, "Continue from this")
    expect(page.get_by_test_id("stChatMessage").last).to_contain_text("It is cancelled.")
    expect(page.get_by_test_id("stSidebar").get_by_role("textbox", name="System prompt")).to_have_value("Be bold.")

    click(page, "Keep as a check")
    fill(dialog, "The answer must contain", "cancelled")
    click(dialog, "Keep")
    expect(dialog).to_be_hidden()
    visit(page, "Compare")
    main.get_by_text("The open chat's last turn").click()
    expect(main.get_by_role("textbox", name="Message", exact=True)).to_be_hidden()
    ollama.respond = lambda body: f"Said at {body['options']['temperature']:g}."
    click(main, "Temperature sweep")
    expect(main).to_contain_text("Said at 1.5.")

    page.get_by_role("tab", name="Saved checks").click()
    expect(main.get_by_role("button", name="Run 1 check")).to_be_visible()
    click(main, "Add a variant")
    expect(main).to_contain_text("Variant B")
    ollama.say(cancel, "Cancelled.", "No.")
    click(main, "Run 1 check")
    expect(main.locator("tfoot")).to_contain_text("1 of 1 passed")
    expect(main.locator("tbody td").nth(2)).to_contain_text("Did not call cancel_order")
    assert ledger() == ["cancel A1"]
    expect(main).to_contain_text("With its own system prompt")
    expect(main.locator(".pn-old")).to_have_count(0)
    save_preset(User("owner", Store(home)), "general", Preset(system="Edited."))
    page.get_by_role("tab", name="Side by side").click()
    page.get_by_role("tab", name="Saved checks").click()
    expect(main.get_by_role("tabpanel", name="Saved checks")).to_contain_text("These results are old")

    ollama.say(Say("Slow.", hold_after=0))
    click(main, "Run 1 check")
    expect(main).to_contain_text("0 of 2 done")
    click(main, "Stop")
    expect(main).to_contain_text("Stopped after 0 of 2.")
