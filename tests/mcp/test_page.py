from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from pannier.ui import session
from pannier.ui.mcp.picker import has_picks
from tests.support.app import send, until


def test_a_pasted_server_is_reviewed_started_used_and_removed(start_app, page, fake, plugins, ollama):
    app = start_app("--plugins", plugins)
    page.goto(f"{app.url}/tools")
    page.get_by_role("tab", name="MCP servers").click()
    page.get_by_label("Paste a config").fill(fake.text(env={"FAKE_KEY": "opensesame"}))
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_test_id("stCode")).to_contain_text("fake_server.py")
    expect(page.get_by_test_id("stMain")).not_to_contain_text("opensesame")
    assert fake.pids == []
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("9 tools · 2 resources · 1 prompt")).to_be_visible()

    page.get_by_role("link", name="Chat").first.click()
    page.get_by_role("button", name="From MCP").click()
    page.get_by_role("dialog").get_by_role("button", name="Attach").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.get_by_role("button", name="From MCP").click()
    page.get_by_role("dialog").get_by_text("Prompts").click()
    page.get_by_label("who").fill("the baker")
    page.get_by_role("button", name="Put in the chat box").click()
    expect(page.get_by_test_id("stChatInputTextArea")).to_have_value("Greet the baker.")
    send(page, "What is served?")
    assert "Soup is served" in until(lambda: ollama.requests)[0]["messages"][-1]["content"]

    page.goto(f"{app.url}/tools")
    page.get_by_role("tab", name="MCP servers").click()
    page.get_by_role("button", name="Remove").click()
    page.get_by_role("button", name="Remove this server").click()
    expect(page.get_by_text("No MCP servers yet")).to_be_visible()


def test_a_guest_gets_no_picks_and_no_controls(launch, fake, monkeypatch):
    run = launch(fake.config())
    monkeypatch.setattr(session, "engine", lambda: run.engine)
    monkeypatch.setattr(session, "user", lambda: run.engine.owner)
    assert has_picks()
    monkeypatch.setattr(session, "user", lambda: run.engine.guest("visitor"))
    assert not has_picks()
    tab = AppTest.from_string("from pannier.ui.mcp.servers import show_servers\nshow_servers()").run(timeout=30)
    assert [element.type for element in tab.main.children.values()] == ["html"]
    assert "fake" not in str(tab.main.children[0].proto)
