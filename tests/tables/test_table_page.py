from playwright.sync_api import expect

from tests.documents.test_page import drop
from tests.support.app import send

SALES = "Sales in May\n\nTown;Price\nOslo;1.200,50\nRome;80,00\nBern;7,25\nOslo;100,00\nTotal;1.387,75\n"


def test_a_question_on_a_table_shows_the_query_and_its_result(ollama, start_app, page, plugins):
    page.goto(start_app("--model", "plain", "--plugins", plugins).url)
    ollama.say("SELECT town, SUM(price) AS total FROM sales GROUP BY town ORDER BY total DESC", "Oslo leads.")
    drop(page, "sales.csv", SALES.encode())
    send(page, "Which town sold most?")
    expect(page.get_by_text("Oslo leads.")).to_be_visible()
    assert "town: Oslo, total: 1300.50" in ollama.requests[-1]["messages"][-1]["content"]
    assert "80,00" not in str(ollama.requests)

    page.reload()
    expect(page.get_by_text("can query its 4 rows. The header is row 3. Left out as a total: row 8.")).to_be_visible()
    expect(page.locator("[class*=st-key-output_] table")).to_contain_text("Oslo")
    expect(page.get_by_test_id("stVegaLiteChart")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_test_id("stDownloadButton").first.click()
    assert b'"Oslo",1300.5' in download.value.path().read_bytes()
