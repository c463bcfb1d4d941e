import pytest
from playwright.sync_api import expect

from tests.support.app import send, until
from tests.support.scripted import Say, model

LOOK_UP_BOB = Say(calls=[("find_customer_by_email", {"email": "bob@demo.local"})])


@pytest.fixture
def app(start_app, page):
    app = start_app("--model", "native")
    page.goto(app.url)
    return app


def last_message(page):
    return page.get_by_test_id("stChatMessage").last


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def finished(page, text):
    expect(last_message(page)).to_contain_text(text)
    expect(button(last_message(page), "Inspect")).to_be_visible()


def test_a_suggestion_is_answered_with_a_tool_and_the_chat_can_be_managed(ollama, app, page):
    ollama.say(LOOK_UP_BOB, "Bob is on Trial.")
    button(page, "What is the plan of bob@demo.local?").click()
    finished(page, "Bob is on Trial.")
    assert last_message(page).inner_text().startswith("Bob is on Trial.")
    expect(last_message(page)).to_contain_text("tokens/s")
    page.get_by_text("find_customer_by_email").click()
    expect(page.get_by_text('"email": "bob@demo.local"')).to_be_visible()

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    button(last_message(page), "Copy").click()
    assert until(lambda: page.evaluate("navigator.clipboard.readText()")) == "Bob is on Trial."

    button(page, "Rename").click()
    page.get_by_label("Title").fill("<b>Plans</b>")
    page.get_by_label("Title").press("Enter")
    expect(button(page, "<b>Plans</b>")).to_be_visible()
    button(page, "Delete").click()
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


def test_a_models_text_stays_as_written_and_fetches_nothing(ollama, app, page):
    literal = ["$5 or $10", "$HOME/$USER", ":note[x]", ":red[x]", "a -> b -- c", ":tada:", "~5 to ~6", "<b>b</b>"]
    images = (
        "![a](http://127.0.0.2:9/a.png) !![b][r] `` ` ``![c](http://127.0.0.2:9/c.png)\n\n[r]: http://127.0.0.2:9/b.png"
    )
    ollama.say("\n\n".join([*literal, "$$x^2$$ and \\(x\\) and $y_1$", images, "```sh\necho $A :b[c] $D\n```"]))
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    send(page, "**as typed** $1")
    finished(page, "echo $A :b[c] $D")
    for text in literal:
        expect(last_message(page)).to_contain_text(text)
    expect(last_message(page).locator(".katex")).to_have_count(3)
    expect(last_message(page).locator("img")).to_have_count(0)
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
