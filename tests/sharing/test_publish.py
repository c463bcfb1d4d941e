"""An owner publishes an assistant and makes an API key, in a browser."""

from concurrent.futures import ThreadPoolExecutor

from axe_playwright_python.sync_playwright import Axe
from openai import OpenAI
from playwright.sync_api import expect

from tests.sharing.steps import button, go_to, last_message
from tests.support.scripted import Say

PRESET = """\
pannier_preset: 1
system: You help with orders.
greeting: Ask me about any order.
suggestions: ["Where is order 7?"]
template: "{{ message }} Sign as the desk."
tools: [track, cancel]
tool_mode: native
"""
PLUGIN = """
from pannier import tool

@tool
def track(order: int) -> str:
    return "In Graz"

@tool(writes=True)
def cancel(order: int) -> str:
    return "Cancelled"
"""


def assert_accessible(page):
    page.evaluate("Promise.allSettled(document.getAnimations().map(one => one.finish()))")
    found = Axe().run(page).response["violations"]
    assert not [(one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")]


def test_an_assistant_its_feedback_and_an_api_key(start_shared, visit, ollama, home, plugins):
    (home / "presets").mkdir(parents=True)
    (home / "presets" / "orders.yaml").write_text(PRESET)
    (plugins / "orders.py").write_text(PLUGIN)
    app = start_shared("--plugins", plugins)
    owner = visit(app.owner_link)
    go_to(owner, "Share")
    owner.get_by_role("button", name="Publish an assistant").click()
    owner.get_by_role("dialog").get_by_label("Preset").click()
    owner.get_by_role("option", name="orders").click()
    expect(owner.get_by_role("dialog")).to_contain_text("track")
    owner.get_by_label("Name that guests see").fill("Order desk")
    owner.get_by_label("Name that guests see").press("Tab")
    button(owner, "Publish").click()
    expect(owner.get_by_alt_text("QR code of the link")).to_have_count(2)
    assert_accessible(owner)

    link = owner.locator(".pn-code pre").first.inner_text()
    guest = visit(link, viewport={"width": 390, "height": 800}, has_touch=True)
    expect(guest.get_by_role("heading", name="Order desk")).to_be_visible()
    expect(guest.get_by_text("Ask me about any order.")).to_be_visible()
    ollama.say(Say(calls=[("track", {"order": 7})]), "It is in Graz.")
    button(guest, "Where is order 7?").tap()
    expect(last_message(guest)).to_contain_text("It is in Graz.")
    button(guest, "Good reply").tap()
    guest.get_by_label("Comment").fill("Just *right*")
    assert_accessible(guest)
    assert not (home / "feedback").exists()
    button(guest, "Send to the owner").tap()
    expect(guest.get_by_text("Sent. Thank you.")).to_be_visible()
    the_owners = "Temperature", "Inspect", "Tool log", "You help with", "What was sent"
    assert not [one for one in the_owners if one in guest.content()]

    owner.get_by_role("tab", name="Feedback").click()
    expect(owner.get_by_text("Just *right*")).to_be_visible()
    assert_accessible(owner)
    owner.get_by_role("tabpanel").get_by_role("button", name="Keep as a check").click()
    expect(owner.get_by_text("Kept in")).to_be_visible()
    assert "name: track" in (home / "checks" / "feedback-orders.yaml").read_text()

    owner.get_by_role("tab", name="API").click()
    owner.get_by_role("button", name="New key").click()
    expect(owner.get_by_text("not shown again")).to_be_visible()
    client = OpenAI(base_url=f"{app.url}/v1", api_key=owner.locator(".pn-code pre").inner_text())
    ollama.say(Say(calls=[("cancel", {"order": 7})]), "Done.")
    messages = [{"role": "user", "content": "Cancel order 7"}]
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(client.chat.completions.create, model="preset/orders", messages=messages)
        expect(button(owner, "Approve")).to_be_visible()
        assert_accessible(owner)
        button(owner, "Approve").click()
        assert answer.result().pannier["tool_calls"][0]["result"] == "Cancelled"
    owner.get_by_role("tab", name="Links").click()
    owner.get_by_role("button", name="Show large").first.click()
    expect(owner.get_by_role("dialog").get_by_alt_text("QR code of the link")).to_be_visible()
    owner.keyboard.press("Escape")
    owner.get_by_role("tab", name="API").click()
    expect(owner.get_by_text("Latest requests")).to_be_visible()
    owner.get_by_role("button", name="Inspect").click()
    expect(owner.get_by_role("dialog")).to_contain_text("Cancel order 7")
