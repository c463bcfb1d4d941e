from playwright.sync_api import expect

from pannier.chat import upkeep
from pannier.memory.policy import load_policy
from tests.memory.chats import SUMMARY
from tests.support.app import until

BADGE = "My badge is QX-7781 <b>![x](x.png)</b>"


def test_the_memory_page(chat, ollama, start_app, page):
    def click(name):
        page.get_by_role("button", name=name).click()

    chat.store.chats.rename(chat.id, "Harbour")
    chat.add((BADGE, "Noted."))
    chat.fill(4)
    page.goto(f"{start_app('--no-tools').url}/memory?chat={chat.id}")
    expect(page.get_by_text("What the model is given of “Harbour”")).to_be_visible()

    click("Compact now")
    summary = page.get_by_role("textbox", name="Summary")
    expect(summary).to_have_value(SUMMARY)
    expect(page.locator(".pn-lost")).to_contain_text(BADGE)
    detail, option = page.get_by_role("combobox", name="Detail"), page.get_by_role("option", name="QX-7781")

    def is_offered():
        """The list closes if the page still scrolls or redraws as it opens."""
        detail.click()
        detail.fill("QX")
        page.wait_for_timeout(500)
        return option.is_visible()

    until(is_offered)
    option.click()
    click("Remove")
    until(lambda: "QX-7781" not in chat.dialogue().past.summary_text)
    expect(page.locator(".pn-lost")).to_contain_text("Recalled on demand")

    summary.fill("- Boats.")
    chat.fill(2)
    ollama.say("- A newer one.")
    chat.engine.run(upkeep.compact_now(chat.dialogue()))
    click("Save edit")
    expect(page.get_by_text("A newer summary was written while you edited")).to_be_visible()
    expect(summary).to_have_value("- Boats.")
    click("Replace it with my edit")
    expect(page.get_by_text("Summary, edited by you")).to_be_visible()
    click("Undo compaction")
    expect(summary).to_have_value(SUMMARY)
    click("Redo")
    expect(summary).to_have_value("- Boats.")
    click("Regenerate")
    expect(summary).to_have_value(SUMMARY)

    page.get_by_role("tab", name="Settings").click()
    page.get_by_role("slider", name="Latest turns to keep").press("Home")
    until(lambda: load_policy(chat.store).keep_turns == 1)
    expect(page.get_by_text("would be compacted now, and 1 turn would stay.")).to_be_visible()

    page.get_by_role("tab", name="Other chats").click()
    page.get_by_test_id("stMain").get_by_test_id("stCheckbox").get_by_text("Harbour").click()
    until(lambda: chat.store.indexes.private_chats() == {chat.id})

    ollama.stop()
    page.get_by_role("tab", name="Pins").click()
    page.get_by_label("Pin a fact").fill("Prices are in **euros**")
    click("Pin in all chats")
    expect(page.locator(".pn-pinned")).to_contain_text("Prices are in **euros**")
    assert [pin.chat_id for pin in chat.store.pins.of("")] == [None]
