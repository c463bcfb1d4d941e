"""An owner, two guests and a visitor, each in a browser of their own."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.app import send, until
from tests.support.scripted import Say


@pytest.fixture
def visit(browser):
    with ExitStack() as contexts:

        def open_page(url):
            page = contexts.enter_context(browser.new_context(viewport={"width": 1280, "height": 900})).new_page()
            page.goto(url)
            return page

        yield open_page


def button(where, name):
    return where.get_by_role("button", name=name, exact=True)


def go_to(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).click()
    expect(page.locator(".pn-header h1")).to_have_text(title)


def last_message(page):
    return page.get_by_test_id("stChatMessage").last


def offered(request):
    return {tool["function"]["name"] for tool in request["tools"]}


def export(page, kind):
    page.locator(".pn-chat").first.hover()
    button(page, "Export").first.click()
    with page.expect_download() as started:
        page.get_by_role("dialog").get_by_role("button", name=kind).click()
    started.value.path()
    button(page.get_by_role("dialog"), "Close").click()
    return started.value


def test_a_demo_to_a_team(start_shared, visit, ollama, home):
    app = start_shared("--model", "native")
    visitor = visit(f"{app.url}/tools")  # a deep link, before any page has run
    expect(visitor.get_by_text("valid secret link")).to_be_visible()
    owner, first, second = visit(app.owner_link), visit(app.guest_link), visit(app.guest_link)
    assert owner.url == first.url == f"{app.url}/"

    # They queue in order of arrival, and each gets their own reply.
    slow = Say("Answer for owner", hold_after=1)
    ollama.say(slow, Say(calls=[("calculate", {"expression": "6 * 7"})]))
    ollama.respond = lambda body: "Answer for " + body["messages"][1]["content"]
    send(owner, "ownerword")
    expect(last_message(owner)).to_contain_text("Answer")
    for place, (page, word) in enumerate([(first, "firstword"), (second, "secondword")], 1):
        send(page, word)
        expect(page.get_by_text(f"number {place} in the queue")).to_be_visible()
    slow.release.set()
    for page, word in ((first, "firstword"), (second, "secondword")):
        expect(last_message(page)).to_contain_text(f"Answer for {word}")
    for page, word in ((owner, "ownerword"), (first, "firstword"), (second, "secondword")):
        expect(page.locator(".pn-chat")).to_have_text([word])
    owners_tools, guests_tools = offered(ollama.requests[0]), offered(ollama.requests[1])
    assert guests_tools == {"get_current_time", "calculate"} < owners_tools

    # A file's address works for the one who got it, and so does a chat's.
    address = export(first, "Web page").url
    assert [page.request.get(address).status for page in (first, second, owner, visitor)] == [200, 403, 403, 403]
    second.goto(owner.url)
    expect(second.locator(".pn-chat")).to_have_text(["secondword"])
    expect(second.get_by_test_id("stChatMessage")).to_have_count(0)

    # No page shows a guest what is another's, or offers to manage anything.
    expect(second.get_by_test_id("stTopNavLink").filter(has_text="Models")).to_have_count(0)
    for title in ("Memory", "Tools", "Tool log", "Prompts", "Compare", "Share"):
        go_to(second, title)
        expect(second.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
        shown = second.content()
        others = ["ownerword", "firstword", "6 * 7", "/join/", str(home), *(owners_tools - guests_tools)]
        assert not [one for one in [*others, "MCP servers", ">Plugins<", ">Backup<", "fault of its"] if one in shown]

    # One more tick gives guests one more tool.
    go_to(owner, "Tools")
    shared = owner.get_by_role("switch", name="Shared: find_customer_by_email")
    shared.click()
    expect(shared).to_be_checked()
    go_to(owner, "Share")
    send(first, "again")
    until(lambda: "again" in str(ollama.requests[-1]))
    assert offered(ollama.requests[-1]) == guests_tools | {"find_customer_by_email"}

    # Revoking ends open sockets and running replies, and removing a guest deletes their data.
    ollama.say(Say("Never ends", hold_after=1))
    send(first, "once more")
    expect(last_message(first)).to_contain_text("Never")
    expect(owner.get_by_role("heading", name="2 guests")).to_be_visible()
    expect(owner.get_by_text("plain HTTP")).to_be_visible()
    button(owner, "Revoke").click()
    button(owner.get_by_role("dialog"), "Revoke").click()
    for page in (first, second):
        expect(page.get_by_text("valid secret link")).to_be_visible()
        assert page.goto(app.guest_link).status == 403
    assert ollama.hung_up.wait(30)
    owner.get_by_placeholder("Choose a guest").click()
    owner.get_by_role("option", name="Guest 2").click()
    button(owner, "Remove").click()
    button(owner.get_by_role("dialog"), "Remove").click()
    expect(owner.get_by_role("heading", name="1 guest")).to_be_visible()
    assert len(list((home / "guests").iterdir())) == 1

    button(owner, "New link").click()
    first.goto(owner.get_by_test_id("stCode").inner_text())
    expect(first.locator(".pn-chat")).to_have_text(["firstword"])


def test_export_import_delete_for_good_and_restore(start_shared, visit, tmp_path):
    def upload(download, action):
        download.save_as(tmp_path / download.suggested_filename)
        page.get_by_role("tabpanel").locator("input[type=file]").set_input_files(tmp_path / download.suggested_filename)
        button(page, action).click()

    page = visit(start_shared().owner_link)
    chats = page.locator(".pn-chat")
    send(page, "Keep *this*")
    expect(last_message(page)).to_contain_text("OK.")
    exported = export(page, "JSON")
    assert exported.suggested_filename == "chat-keep-this.json"
    go_to(page, "Share")
    page.get_by_role("tab", name="Import").click()
    upload(exported, "Import")
    expect(last_message(page)).to_contain_text("OK.")
    expect(chats).to_have_count(2)

    go_to(page, "Share")
    page.get_by_role("tab", name="Backup").click()
    with page.expect_download() as backup:
        page.get_by_role("button", name="Download a backup").click()
    backup.value.path()
    page.get_by_role("tab", name="Recently deleted").click()
    for left in (1, 0):
        chats.first.hover()
        button(page, "Delete").first.click()
        expect(chats).to_have_count(left)
    expect(button(page, "Restore")).to_have_count(2)
    button(page, "Restore").first.click()
    expect(button(page, "Restore")).to_have_count(1)
    button(page, "Delete for good").click()
    expect(page.get_by_role("dialog")).to_contain_text("Keep *this*")
    button(page.get_by_role("dialog"), "Delete for good").click()
    expect(page.get_by_text("Nothing was deleted")).to_be_visible()
    expect(chats).to_have_count(1)

    page.get_by_role("tab", name="Backup").click()
    upload(backup.value, "Restore")
    expect(page.get_by_text("Restored 1 chat")).to_be_visible()
    expect(chats).to_have_count(2)
