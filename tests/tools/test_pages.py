import json
import re

import pytest
from playwright.sync_api import expect

from pannier.store import Store
from pannier.ui.tools.table import sortable_table
from tests.support.app import send, until
from tests.support.scripted import Say

SOURCE = """
    @tool
    def divide(a: int, b: int = 1, tags: list[str] | None = None):
        return f"<b>{a / b}</b> {tags}"
"""


def test_a_tool_is_written_tried_switched_and_found_in_the_log(start_app, page, ollama, plugins, write, home):
    write(SOURCE)
    write("\nnonsense", "broken.py")
    app = start_app("--plugins", plugins, "--model", "native")
    ollama.say(Say(calls=[("divide", {"a": 1, "b": 0})]), "It failed.")
    page.goto(app.url)
    send(page, "Divide one by zero.")
    expect(page.get_by_text("It failed.")).to_be_visible()

    page.get_by_role("link", name="Tools").click()
    expect(page.get_by_text("broken.py did not load (line 2): NameError")).to_be_visible()
    page.get_by_role("button", name="divide", exact=True).click()
    page.get_by_role("spinbutton", name="a", exact=True).fill("6")
    page.get_by_role("textbox", name="tags").fill('["x"]')
    page.get_by_role("button", name="Run").dblclick()
    expect(page.get_by_text("<b>6.0</b> ['x']")).to_be_visible()
    write(SOURCE.replace("a / b", "a * 7"))
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_text("<b>42</b> ['x']")).to_be_visible()
    page.get_by_role("dialog").get_by_role("button", name="Close").click()

    for caption in ("0 tools on.", "1 tool on."):
        page.get_by_role("switch", name="On: divide").click()
        expect(page.get_by_text(caption)).to_be_visible()
    store = Store(home)
    page.get_by_role("radio", name="Required").click()
    until(lambda: store.chats.get(store.chats.recent(1)[0].id).settings.tool_choice == "required")
    store.close()

    page.get_by_role("tab", name="Plugins").click()
    page.get_by_role("button", name="New plugin").click()
    expect(page.get_by_text("count_words.py is live")).to_be_visible()

    page.get_by_role("link", name="Tool log").click()
    page.get_by_role("tab", name="Charts").click()
    expect(page.locator(".pn-totals").get_by_text("33.3%")).to_be_visible()
    expect(page.get_by_role("figure").first).to_have_text("Callsdivide3")
    page.get_by_role("main").get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="JSONL").click()
    lines = download.value.path().read_text().splitlines()
    assert [json.loads(line)["origin"] for line in lines] == ["native", "manual", "manual"]
    page.keyboard.press("Escape")
    page.get_by_role("tab", name="Calls").click()
    page.get_by_role("main").get_by_role("textbox", name="Search").fill("zerodivision")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Calls 1 to 1,")).to_be_visible()
    page.get_by_role("link", name="Tools").click()
    expect(page.get_by_role("tab", name="Plugins")).to_be_visible()
    page.get_by_role("link", name="Tool log").click()
    expect(page.get_by_text("Calls 1 to 1,")).to_be_visible()
    page.get_by_role("row").filter(has_text="Divide one by zero.").click()
    expect(page.get_by_role("dialog")).to_contain_text("in divide")
    page.get_by_role("button", name="Go to this turn").click()
    expect(page.get_by_text("It failed.")).to_be_visible()


def test_outputs_are_drawn_fetch_nothing_and_outlive_a_reload(start_app, page, ollama, plugins, write):
    write("""
        import io, os
        from pannier import setting
        @tool
        def report():
            import altair as alt
            from PIL import Image
            rows = [{"shop": setting("SHOP", description="Its name"), "sales": 3}]
            remote = alt.Chart(f"{os.environ['OLLAMA_HOST']}/rows.json").mark_point()
            file = io.StringIO("<script>alert(1)</script>")
            file.name = "report.html"
            bars = alt.Chart({"values": rows}).mark_bar().encode(x="shop:N", y="sales:Q")
            return rows, rows * 2, bars, remote, Image.new("RGB", (40, 30)), file
    """)
    app = start_app("--plugins", plugins, "--model", "native", "--tool-mode", "native")
    ollama.say(Say(calls=[("report", {})]), "Here it is.")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{app.url}/tools")
    page.get_by_role("tab", name="Plugins").click()
    page.get_by_role("textbox", name="SHOP").fill("Hårbour")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("button", name="Forget the saved values")).to_be_visible()
    page.get_by_role("link", name="Chat").first.click()
    send(page, "The report, please.")
    expect(page.get_by_text("Here it is.")).to_be_visible()
    page.reload()
    expect(page.get_by_test_id("stVegaLiteChart")).to_contain_text("Hårbour")
    expect(page.get_by_role("img", name="picture.png")).to_be_visible()
    expect(page.get_by_role("cell", name="Hårbour")).to_have_count(3)
    expect(page.get_by_role("table")).to_have_count(2)
    expect(page.get_by_text("needs the web")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="report.html").click()
    assert download.value.path().read_text() == "<script>alert(1)</script>"
    assert [url for url in asked if not url.startswith((app.url, "blob:", "data:"))] == []


def test_an_approval_outlives_a_reload_runs_once_and_is_not_run_again_after_a_crash(
    start_app, page, ollama, plugins, write, tmp_path
):
    marks = tmp_path / "marks"
    marks.touch()
    write(f"""
        import time
        @tool(writes=True)
        def save(text: str):
            with open({str(marks)!r}, "a") as file:
                file.write(text)
            time.sleep(600)
    """)
    app = start_app("--plugins", plugins, "--model", "native")
    ollama.say(Say(calls=[("save", {"text": "x"})]))
    page.goto(app.url)
    send(page, "Save it.")
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Approve").dblclick()
    until(marks.read_text)
    app.process.kill()

    again = start_app("--plugins", plugins, "--model", "native")
    page.goto(page.url.replace(app.url, again.url))
    expect(page.get_by_text("outcome unknown").first).to_be_visible()
    send(page, "Did it work?")
    expect(page.get_by_text("OK.")).to_be_visible()
    [result] = [message["content"] for message in ollama.requests[-1]["messages"] if message["role"] == "tool"]
    assert "Do not call it again" in result
    assert marks.read_text() == "x"


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ([83252.01, 73435.5, 7, None], ["83,252.01", "73,435.50", "7.00", ""]),
        ([2024, 2025.0], ["2024", "2025.0"]),
        ([1 / 3, 1000.5], ["0.3333333333333333", "1000.5"]),
        ([1.5e-9, 2.5], ["1.5e-09", "2.5"]),
    ],
)
def test_amounts_line_up_and_no_number_is_rounded(values, shown):
    assert re.findall(r"<td[^>]*>([^<]*)", sortable_table(["n"], [[value] for value in values])) == shown
