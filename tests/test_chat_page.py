import time

import psutil
import pytest
from playwright.sync_api import expect

from pannier.core.messages import Chat
from pannier.tools.tool import Tool
from pannier.ui.chat.welcome import suggestions
from tests.support.app import send, until, until_shown
from tests.support.scripted import Say, model

LOOK_UP_BOB = Say(calls=[("find_customer_by_email", {"email": "bob@demo.local"})])


@pytest.fixture
def app(start_app, page):
    app = start_app("--model", "native", "--tool-mode", "native")
    page.goto(app.url)
    return app


def last_message(page):
    return page.get_by_test_id("stChatMessage").last


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def choose(page, item):
    page.locator(".pn-chat.pn-on").get_by_label("Chat options").click()
    return button(page.locator(".pn-menu"), item)


def box(page):
    return page.get_by_test_id("stChatInputTextArea")


def finished(page, text):
    expect(last_message(page)).to_contain_text(text)
    expect(button(last_message(page), "Inspect")).to_be_visible()


def test_a_suggestion_is_answered_with_a_tool_and_the_chat_can_be_managed(ollama, app, page):
    ollama.say(LOOK_UP_BOB, "Bob is on Trial.")
    button(page, "What is the plan of bob@demo.local?").dblclick()
    finished(page, "Bob is on Trial.")
    expect(page.get_by_test_id("stChatMessage")).to_have_count(2)
    page.go_back()
    expect(page.get_by_text("What shall we try?")).to_be_visible()
    page.go_forward()
    finished(page, "Bob is on Trial.")
    assert last_message(page).inner_text().startswith("Bob is on Trial.")
    expect(last_message(page)).to_contain_text("tokens/s")
    page.get_by_text("find_customer_by_email").click()
    expect(page.get_by_text('"email": "bob@demo.local"')).to_be_visible()

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    button(last_message(page), "Copy").click()
    assert until(lambda: page.evaluate("navigator.clipboard.readText()")) == "Bob is on Trial."

    choose(page, "Rename").click()
    page.get_by_label("Title").fill("<b>Plans</b>")
    page.get_by_label("Title").press("Enter")
    expect(button(page, "<b>Plans</b>")).to_be_visible()
    choose(page, "Pin to the top").click()
    expect(page.get_by_role("heading", name="Pinned")).to_be_visible()
    choose(page, "Move to a folder").click()
    page.get_by_label("Or a new one").fill("Sales")
    page.get_by_label("Or a new one").press("Enter")
    expect(button(page, "Sales")).to_be_visible()
    choose(page, "Delete").click()
    expect(page.get_by_text("What shall we try?")).to_be_visible()
    button(page, "Undo").click()
    finished(page, "Bob is on Trial.")
    page.get_by_placeholder("Search chats").fill("absent")
    expect(page.get_by_text("No chat holds that.")).to_be_visible()
    page.get_by_placeholder("Search chats").fill("trial")
    expect(button(page, "<b>Plans</b>")).to_be_visible()


def test_stop_continue_retry_and_edit(ollama, app, page):
    ollama.say(Say("One two three", hold_after=2), Say("Once upon", done_reason="length"), "a time.", "Edited reply.")
    send(page, "Count")
    expect(last_message(page)).to_contain_text("One two")
    button(page, "Stop").click()
    finished(page, "Stopped.")
    assert ollama.hung_up.is_set()

    button(page, "Retry").click()
    finished(page, "cut at its length limit")
    expect(last_message(page)).to_contain_text("2/2")
    button(page, "Continue").click()
    finished(page, "a time.")

    button(page, "Edit").first.click()
    page.get_by_role("dialog").get_by_role("textbox").fill("Count again")
    button(page.get_by_role("dialog"), "Send").click()
    finished(page, "Edited reply.")
    button(page, "Previous version").click()
    finished(page, "a time.")


def test_a_reply_outlives_a_slider_a_page_change_and_a_reload(ollama, app, page):
    slow = Say("Bob is on Trial.", hold_after=2)
    ollama.say(LOOK_UP_BOB, slow)
    send(page, "What is the plan of bob@demo.local?")
    expect(last_message(page)).to_contain_text("Bob is")
    page.get_by_role("slider", name="Temperature").press("ArrowRight")
    page.wait_for_timeout(500)  # Streamlit holds back a slider's value for a moment
    page.get_by_role("link", name="Tool log").click()
    expect(page.get_by_role("heading", name="Tool log")).to_be_visible()
    page.get_by_role("link", name="Chat").first.click()
    expect(last_message(page)).to_contain_text("Bob is")
    page.reload()
    expect(last_message(page)).to_contain_text("Bob is")
    slow.release.set()
    finished(page, "Bob is on Trial.")
    expect(page.get_by_test_id("stChatMessage")).to_have_count(2)

    send(page, "Thanks")
    finished(page, "OK.")
    assert [request["options"]["temperature"] for request in ollama.requests] == [0.2, 0.2, 0.25]


def test_a_killed_app_loses_no_message(ollama, app, page, start_app):
    ollama.say(Say("Never finished", hold_after=0))
    send(page, "Do not lose me")
    until(lambda: ollama.requests)
    page.wait_for_url("**chat=*")
    app.process.kill()
    page.goto(page.url.replace(app.url, start_app().url))
    expect(page.get_by_test_id("stChatMessage").first).to_contain_text("Do not lose me")
    button(last_message(page), "Retry").first.click()
    finished(page, "OK.")


def test_a_page_that_outlives_a_restart_sends_its_draft(ollama, app, page, start_app):
    send(page, "Before")
    finished(page, "OK.")
    box(page).fill("After")
    app.stop()
    expect(box(page)).to_be_disabled()
    ollama.models["native:latest"] = model("tools", window=2048)
    start_app("--model", "native", port=app.port)
    expect(page.locator(".pn-meter")).to_contain_text("2,048", timeout=60_000)
    ollama.say("Still here.")
    box(page).press("Enter")
    finished(page, "Still here.")
    assert ollama.requests[-1]["messages"][-1]["content"] == "After"


@pytest.mark.skipif(not psutil.LINUX, reason="sets another process's limits")
def test_a_full_disk_keeps_the_reply_in_view_and_a_dead_server_shows_one_box(ollama, app, page):
    held, process = Say("This must stay", hold_after=1), psutil.Process(app.process.pid)
    ollama.say(held)
    send(page, "Go")
    expect(last_message(page)).to_contain_text("This")
    limits = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (1, limits[1]))
    held.release.set()
    finished(page, "cannot save")
    expect(last_message(page)).to_contain_text("This must")
    send(page, "Nor can this be saved")
    expect(page.get_by_role("alert")).to_contain_text("cannot save")
    expect(box(page)).to_have_value("Nor can this be saved")
    process.rlimit(psutil.RLIMIT_FSIZE, limits)

    ollama.stop()
    box(page).press("Enter")
    finished(page, "does not answer")
    expect(page.locator(".pn-error, .stAlert")).to_have_count(1)


def test_a_models_text_stays_as_written_and_fetches_nothing(ollama, app, page):
    literal = ["$5 or $10", "$HOME/$USER", ":note[x]", ":red[x]", "a -> b -- c", ":tada:", "~5 to ~6", "<b>b</b>"]
    images = (
        "![a](http://127.0.0.2:9/a.png) !![b][r] `` ` ``![c](http://127.0.0.2:9/c.png)\n\n[r]: http://127.0.0.2:9/b.png"
    )
    diagrams = ("graph LR\nA --> B", 'graph LR\nA@{ img: "http://127.0.0.2:9/d.png" }')
    blocks = [*(f"```mermaid\n{diagram}\n```" for diagram in diagrams), "```sh\necho $A :b[c] $D\n```"]
    ollama.say("\n\n".join([*literal, "$$x^2$$ and \\(x\\) and $y_1$", images, *blocks]))
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    send(page, "**as typed** $1")
    finished(page, "echo $A :b[c] $D")
    for text in literal:
        expect(last_message(page)).to_contain_text(text)
    expect(last_message(page).locator(".katex")).to_have_count(3)
    size = "one => parseFloat(getComputedStyle(one).fontSize)"
    base, exponent = (page.locator(".katex-html").get_by_text(text).first.evaluate(size) for text in "x2")
    assert exponent < 0.8 * base
    expect(last_message(page).locator("img")).to_have_count(1)
    expect(last_message(page).get_by_test_id("stMermaidChart").locator("img")).to_be_visible()
    expect(page.get_by_test_id("stChatMessage").first).to_contain_text("**as typed** $1")
    assert all(url.startswith((app.url, "data:", "blob:")) for url in fetched)


def test_a_long_reply_and_a_long_chat_are_drawn_whole(ollama, start_app, page, ask, conversation):
    for number in range(12):
        ollama.say("A line.\n\n" * 4 + "OK.")
        ask(f"Question {number}.")
    page.goto(f"{start_app().url}/?chat={conversation.chat_id}")
    finished(page, "OK.")
    expect(page.get_by_test_id("stChatMessage")).to_have_count(10)
    expect(last_message(page)).to_be_in_viewport()
    button(page, "Show earlier messages").click()
    expect(page.get_by_test_id("stChatMessage")).to_have_count(20)
    expect(page.get_by_text("Question 7.")).to_be_in_viewport()

    page.get_by_text("Question 3.").scroll_into_view_if_needed()
    held = Say("Another way", hold_after=1)
    ollama.say(held)
    button(page.get_by_test_id("stChatMessage").nth(3), "Retry").click()
    expect(page.get_by_test_id("stChatMessage").locator("visible=true")).to_have_count(4)
    held.release.set()
    finished(page, "Another way")
    button(page, "Previous version").click()
    expect(page.get_by_text("1/2")).to_be_in_viewport()
    button(page, "Go to the latest message").click()
    expect(page.get_by_text("Question 11.")).to_be_in_viewport()

    ollama.say(Say("\n\n".join(f"Paragraph {number} of many." for number in range(150)), hold_after=440, delay=0.002))
    send(page, "Write a lot")
    expect(last_message(page)).to_contain_text("Paragraph 146")
    expect(page.get_by_text("Paragraph 145")).to_be_in_viewport()
    assert last_message(page).locator("p").all_inner_texts()[:146] == [f"Paragraph {n} of many." for n in range(146)]


def test_a_draft_is_read_ahead_but_a_remote_model_asks_first(ollama, app, page):
    ollama.models["big:cloud"] = model("tools")
    expect(page.get_by_text("What shall we try?")).to_be_visible()
    page.get_by_test_id("stChatInputTextArea").fill("A draft in progress")
    until(lambda: any("A draft in progress" in body["prompt"] for body in ollama.read_ahead))
    send(page, "Hi")
    finished(page, "OK.")

    button(page, "Retry with…").click()
    page.get_by_role("dialog").get_by_role("combobox").click()
    page.get_by_role("option", name="big:cloud").click()
    button(page.get_by_role("dialog"), "Retry").click()
    expect(page.get_by_text("Send this chat to ollama.com?")).to_be_visible()
    assert len(ollama.requests) == 1
    button(page, "Send, for this chat").click()
    finished(page, "ollama.com")
    send(page, "Back home")
    until(lambda: len(ollama.requests) == 3)
    assert [request["model"] for request in ollama.requests] == ["native:latest", "big:cloud", "native:latest"]


def test_typed_text_outlives_pages_refusals_and_the_end_of_a_reply(ollama, app, page):
    send(page, "First")
    finished(page, "OK.")
    box(page).fill("Half a thought")
    page.get_by_role("link", name="Tool log").click()
    expect(page.get_by_role("heading", name="Tool log")).to_be_visible()
    page.go_back()
    expect(box(page)).to_have_value("Half a thought")
    button(page, "New chat").click()
    expect(box(page)).to_have_value("")
    button(page, "First").click()
    finished(page, "OK.")
    page.reload()
    expect(box(page)).to_have_value("Half a thought")

    page.locator("input[type=file]").set_input_files({"name": "notes.txt", "mimeType": "text/plain", "buffer": b"Hi"})
    chips = page.get_by_test_id("stFileChipName")
    expect(chips).to_have_text(["notes.txt"])
    button(page, "New chat").click()
    expect(page.get_by_text("What shall we try?")).to_be_visible()
    expect(chips).to_have_count(0)
    page.get_by_role("link", name="Tool log").click()
    expect(page.get_by_role("heading", name="Tool log")).to_be_visible()
    button(page, "First").click()
    expect(chips).to_have_text(["notes.txt"])
    box(page).fill("/translate")
    for _ in range(2):  # the template's blanks are not filled
        page.get_by_test_id("stChatInputSubmitButton").click()
        expect(page.get_by_role("alert")).to_be_visible()
        expect(box(page)).to_have_value("/translate")
    button(page, "New chat").click()
    expect(button(page, "Remove notes.txt")).to_be_hidden()
    button(page, "First").click()
    button(page, "Remove notes.txt").click()

    first, second = Say("One two three", hold_after=1), Say("Four five six", hold_after=1)
    ollama.say(first, second)
    send(page, "Count")
    expect(last_message(page)).to_contain_text("One")
    box(page).press("ArrowUp")
    editor = page.get_by_role("dialog").get_by_role("textbox")
    expect(editor).to_be_focused()
    page.keyboard.type(" on")
    page.mouse.click(5, 500)
    first.release.set()
    expect(last_message(page)).to_contain_text("tokens/s")
    expect(editor).to_have_value("Count on")
    page.keyboard.press("Escape")
    finished(page, "One two three")
    page.reload()
    finished(page, "One two three")
    box(page).press("ArrowUp")
    expect(editor).to_have_value("Count on")
    ollama.script.appendleft("On and on")
    button(page.get_by_role("dialog"), "Send").click()
    finished(page, "On and on")
    assert ollama.requests[-1]["messages"][-1]["content"] == "Count on"

    send(page, "More")
    expect(last_message(page)).to_contain_text("Four")
    page.get_by_label("System prompt").fill("Not yet saved")
    second.release.set()
    finished(page, "Four five six")
    expect(page.get_by_label("System prompt")).to_have_value("Not yet saved")


def test_two_tabs_tell_of_each_others_changes(ollama, app, page):
    send(page, "Hi")
    finished(page, "OK.")
    other = page.context.new_page()
    other.goto(page.url)
    finished(other, "OK.")
    for tab, prompt in ((page, "Speak French."), (other, "Speak German.")):
        tab.get_by_label("System prompt").fill(prompt)
        tab.get_by_label("System prompt").press("Control+Enter")
        until(lambda prompt=prompt: any(prompt in str(body) for body in ollama.rendered))
    expect(other.get_by_text("Your edit has replaced theirs.")).to_be_visible()
    send(page, "Again")
    expect(page.get_by_text("Another tab changed this chat’s system prompt.")).to_be_visible()
    expect(page.get_by_label("System prompt")).to_have_value("Speak German.")
    page.get_by_text("The replaced prompt").click()
    expect(page.get_by_text("Speak French.")).to_be_visible()


def test_a_tap_opens_a_chat_and_the_list_keeps_its_place(start_app, engine, settings, browser):
    chats = engine.owner.store.chats
    for number in range(40):
        chats.add(Chat(settings=settings, title=f"Chat {number}", updated=time.time() - number * 86_400))
    with browser.new_context(has_touch=True, viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.goto(start_app().url)
        expect(button(page, "Chat 8")).to_be_in_viewport()
        row = page.locator(".pn-chat").nth(1).bounding_box()
        expect(page.locator(".stApp")).to_have_attribute("data-test-script-state", "notRunning")
        until_shown(
            lambda: page.touchscreen.tap(row["x"] + row["width"] - 8, row["y"] + 12), page.locator(".pn-chat.pn-on")
        )
        expect(page.locator(".pn-chat.pn-on")).to_have_text("Chat 1")
        choose(page, "Delete").dblclick()
        button(page, "Show more").click()
        expect(page.locator(".pn-chat")).to_have_count(39)
        expect(button(page, "Chat 29")).to_be_in_viewport()
    assert [listing.title for listing in chats.deleted(5)] == ["Chat 1"]


def test_suggestions_come_from_tools_without_examples():
    def tool(name, description, source, required=(), **more):
        return Tool(name, description, {"required": list(required)}, None, source, **more)

    tools = [
        tool("wipe", "Deletes a parcel.", "post.py", writes=True),
        tool("track", "Fetches a parcel's place. It is slow.", "post.py", ["parcel_code"]),
        tool("depots", "Queries the depots", "map.py"),
    ]
    assert suggestions(tools)[:2] == [
        ("Fetch a parcel's place", "track", "parcel code"),
        ("Query the depots", "depots", ""),
    ]
    assert [one.tool for one in suggestions([])] == [""] * 4


def test_the_tour_runs_each_step_and_leaves_the_other_pages_something_to_show(ollama, app, page):
    by_region = "SELECT region, sum(revenue) AS revenue FROM sales GROUP BY region"
    ollama.say(LOOK_UP_BOB, "Bob is on Trial and owes 4711.")
    ollama.say(Say(calls=[("change_plan", {"email": "alice@demo.local", "plan": "Silver"})]), "Moved.")
    ollama.say(Say(calls=[("query_tables", {"sql": "SELECT sum(revenue) FROM sales"})]), "It is 53200.")
    ollama.say(Say(calls=[("query_tables", {"sql": by_region})]), "East leads.", "- Bob is on Trial.")
    button(page, "Take the tour").click()
    expect(last_message(page).locator(".pn-unsupported")).to_have_text("4711")
    button(page, "Next: an approval").click()
    button(page, "Approve").click()
    button(page, "Next: a table question").click()
    last_message(page).locator(".pn-traced", has_text="53200").focus()
    expect(page.get_by_role("tooltip")).to_contain_text("query_tables")
    button(page, "Next: a chart").click()
    expect(last_message(page).get_by_test_id("stVegaLiteChart")).to_be_visible()
    button(last_message(page), "revenue").click()
    expect(last_message(page).locator("td.pn-number")).to_have_text(["7800", "10000", "15000", "20400"])
    button(page, "Next: a compaction").click()
    expect(button(page, "Compaction: 6 messages above this line")).to_be_visible()
    button(page, "Next: a comparison").click()
    expect(button(page, "Continue from this")).to_have_count(2)
    expect(page.get_by_text("That ends the tour")).to_be_visible()
    expect(page.locator(".pn-old")).to_have_count(0)
