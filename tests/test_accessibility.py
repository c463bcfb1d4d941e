from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.app import send, until_shown
from tests.support.scripted import Say

REPLY = "Bob owes 120. See https://a.test\n\n| a |\n|---|\n| `b` |\n\n```python\ndef f():  # c\n    return 'a' * 2\n```"


def serious_faults(page, place, within="html"):
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator(".stApp")).to_have_css("color-scheme", scheme)
        page.evaluate("Promise.allSettled(document.getAnimations().map(one => one.finish()))")
        for fault in Axe().run(page, within).response["violations"]:
            if fault["impact"] in ("serious", "critical"):
                for node in fault["nodes"]:
                    yield f"{place}, {scheme}: {fault['id']}: {node['html'][:200]} {node['failureSummary'][26:200]}"


def test_no_page_or_dialog_has_a_serious_fault_in_either_theme(ollama, start_app, page):
    page.goto(start_app("--model", "native", "--tool-mode", "native").url)
    expect(page.get_by_text("What shall we try?")).to_be_visible()
    faults = list(serious_faults(page, "Welcome"))

    change = Say(calls=[("change_plan", {"email": "bob@demo.local", "plan": "Gold"})])
    ollama.say(Say(calls=[("find_customer_by_email", {"email": "bob@demo.local"})]), REPLY, change)
    send(page, "What is the plan of bob@demo.local?")
    expect(page.get_by_role("button", name="Inspect")).to_be_visible()
    send(page, "Move bob@demo.local to Gold")
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    until_shown(page.get_by_text("More settings").click, page.get_by_role("button", name="Save as a preset"))
    faults += serious_faults(page, "Chat")
    page.get_by_role("button", name="Approve").press("Enter")
    expect(page.get_by_role("button", name="Inspect")).to_have_count(2)
    expect(page.get_by_test_id("stChatInputTextArea")).to_be_focused()

    for name in ("Inspect", "Keep as a check", "Template"):
        page.get_by_role("button", name=name).last.press("Enter")
        expect(page.get_by_role("dialog").get_by_role("combobox").first).to_be_visible()
        faults += serious_faults(page, name, "[role=dialog]")
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_be_hidden()

    for name in ("Memory", "Tools", "Tool log", "Prompts", "Compare", "Models", "Data", "Share"):
        page.get_by_role("link", name=name).first.click()
        expect(page.locator(".pn-header h1")).to_contain_text(name)
        expect(page.locator(".stApp")).to_have_attribute("data-test-script-state", "notRunning")
        faults += serious_faults(page, name)
    assert not faults, "\n".join(faults)
