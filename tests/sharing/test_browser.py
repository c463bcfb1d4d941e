"""An owner, two guests and a visitor, each in a browser of their own."""

from playwright.sync_api import expect

from tests.sharing.steps import button, go_to, last_message
from tests.support.app import send, until
from tests.support.scripted import Say


def offered(request):
    return {tool["function"]["name"] for tool in request["tools"]}


def export(page, kind):
    page.locator(".pn-chat").first.hover()
    page.get_by_label("Chat options").first.click()
    page.locator(".pn-menu").get_by_role("button", name="Export").click()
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
        expect(page.locator(".pn-chat .pn-title")).to_have_text([word])
    owners_tools, guests_tools = offered(ollama.requests[0]), offered(ollama.requests[1])
    assert guests_tools == {"get_current_time", "calculate"} < owners_tools

    # A file's address works for the one who got it, and so does a chat's.
    address = export(first, "Web page").url
    assert [page.request.get(address).status for page in (first, second, owner, visitor)] == [200, 403, 403, 403]
    second.goto(owner.url)
    expect(second.locator(".pn-chat .pn-title")).to_have_text(["secondword"])
    expect(second.get_by_test_id("stChatMessage")).to_have_count(0)

    # No page shows a guest what is another's, or offers to manage anything.
    expect(second.get_by_test_id("stTopNavLink").filter(has_text="Models")).to_have_count(0)
    for title in ("Memory", "Tools", "Tool log", "Prompts", "Compare", "Data"):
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

    owner.get_by_role("button", name="New link").click()
    first.goto(owner.locator(".pn-code pre").inner_text())
    expect(first.locator(".pn-chat .pn-title")).to_have_text(["firstword"])
