from playwright.sync_api import expect

from pannier.memory.policy import load_policy
from tests.memory.chats import SUMMARY
from tests.support.app import until


def test_compact_edit_pin_and_undo_on_the_page(chat, start_app, page):
    chat.add(("My badge is QX-7781 <b>![x](x.png)</b>", "Noted."))
    chat.fill(4)
    page.goto(f"{start_app('--no-tools').url}/memory?chat={chat.id}")
    expect(page.get_by_text("Nothing has been compacted")).to_be_visible()

    page.get_by_role("button", name="Compact now").click()
    summary = page.get_by_role("textbox", name="Summary")
    expect(summary).to_have_value(SUMMARY)
    expect(page.locator(".pn-lost")).to_contain_text("My badge is QX-7781 <b>![x](x.png)</b>")

    summary.fill("- Boats.")
    page.get_by_role("button", name="Save edit").click()
    expect(page.get_by_text("Summary, edited by you")).to_be_visible()
    assert chat.dialogue().past.compaction.summary == "- Boats."
    page.get_by_role("button", name="Regenerate").click()
    expect(summary).to_have_value(SUMMARY)

    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Nothing has been compacted")).to_be_visible()

    page.get_by_role("tab", name="Pins").click()
    page.get_by_label("Pin a fact").fill("Prices are in **euros**")
    page.get_by_label("Pin a fact").press("Enter")
    expect(page.locator(".pn-pinned")).to_contain_text("Prices are in **euros**")

    page.get_by_role("tab", name="Settings").click()
    page.get_by_role("slider", name="Latest turns to keep").press("Home")
    until(lambda: load_policy(chat.store).keep_turns == 1)
    expect(page.get_by_text("8 messages would compaction now, and 1 turn would stay.")).to_be_visible()
