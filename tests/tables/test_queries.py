import asyncio
import json

import pytest

from pannier.chat.tables import chat_tables
from pannier.core.messages import Attachment, Chat, Message
from pannier.core.settings import Settings
from pannier.documents.intake import attach, read
from pannier.documents.library import Library
from pannier.export.chat_file import import_chat, to_json
from pannier.store import Store
from pannier.tables import process, query
from pannier.tables.sheets import Sheet
from pannier.tables.table import read_tables
from pannier.tables.tool import query_tool
from pannier.tools.tool import ToolError

SALES = """code,day,client,town,price
A-1,2026-01-31,Müller GmbH,Oslo,0.1
A-2,2026-02-03,Birk AS,Rome,0.2
A-3,2026-02-04,Birk AS,Bern,30
"""


def tool_for(text=SALES, question=""):
    return query_tool(read_tables("sales.csv", [Sheet("", text)]), question)


def run(sql, tool=None):
    return asyncio.run((tool or tool_for()).run({"sql": sql}))


ANSWERS = {
    "SELECT SUM(price) = 0.3 AS exact FROM sales WHERE town IN ('OSLO', \"rome\")": "exact: True",
    "SELECT COUNT(*) FROM sales WHERE day LIKE '2026-02%' AND strftime('%d', day) = '03'": "count: 1",
    "SELECT town FROM sales WHERE client = 'Muller'": "'Muller' was taken as 'Müller GmbH'.\ntown: Oslo",
    "SELECT * FROM sales GROUP BY client ORDER BY SUM(price) LIMIT 1": "client: Müller GmbH, sum(price): 0.1",
    "SELECT town AS t, COUNT(*) FROM sales GROUP BY t": "t: Bern, count: 1\nt: Oslo, count: 1\nt: Rome, count: 1",
    "SELECT COUNT(*) AS n FROM sales GROUP BY ROLLUP(client) ORDER BY n": "n: 1\nn: 2\nn: 3",
    "SELECT MAX(price) FROM sales": "max(price): 30, code: A-3",
    "SELECT COUNT(*) FROM sales WHERE town = 'Lima'": "No row has town 'Lima'. It has values 'Bern', 'Oslo', 'Rome'.\ncount: 0",  # noqa: E501
    "SELECT AVG(weight) FROM sales": "The table has no column weight. The columns are: code, day, client, town, price.",
}


@pytest.mark.parametrize(("sql", "text"), ANSWERS.items())
def test_a_query_is_exact_and_forgiving(sql, text):
    assert run(sql).text == text


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT total_price FROM sales", "no column total_price. The columns are"),
        ("SELECT * FROM sales WHERE client = 'Oslo'", "a value of town"),
        ("SELECT * FROM sales WHERE YEAR(day) >= 2025 AND MONTH(day) > 6", "Compare day itself with a date"),
        ("SELECT * FROM read_text('{file}')", "disabled"),
        ("SELECT 1; COPY sales TO '{file}'", "single SELECT"),
    ],
)
def test_a_wrong_query_is_told_why(sql, cause, tmp_path):
    (file := tmp_path / "other.txt").write_text("private")
    with pytest.raises(ToolError, match=cause):
        run(sql.format(file=file))
    assert file.read_text() == "private"


@pytest.mark.parametrize(
    ("module", "limit", "cause"), [(query, "SECONDS", "time"), (process, "MAX_MEGABYTES", "memory")]
)
def test_a_query_ends_at_its_limits(monkeypatch, module, limit, cause):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(ToolError, match=f"{cause} limit"):
        run("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT SUM(i) FROM n")


def test_an_ambiguous_file_gives_both_answers_only_where_they_differ():
    tool = tool_for("day;price\n01/02/2026;1.234\n03/02/2026;5\n")
    assert run("SELECT COUNT(*) FROM sales WHERE YEAR(day) = 2026", tool).text == "count: 2"
    assert run("SELECT SUM(price) AS sum FROM sales WHERE MONTH(day) = 2", tool).text.splitlines()[1:] == [
        "If 01/02/2026 in day means 1 February 2026 and 1.234 in price means 1.234:",
        "sum: 6.234",
        "If 01/02/2026 in day means 2 January 2026 and 1.234 in price means 1234:",
        "sum: none",
    ]


def test_a_result_says_what_it_left_out():
    tool = tool_for("town,price\n" + "Oslo,1\n" * 9 + "Rome,about 5\nBern,1,5\n", "Which supplier is dearest?")
    text = run("SELECT town, SUM(price) FROM sales GROUP BY town", tool).text
    assert "1 cell, such as 'about 5'" in text
    assert "Row 12 has more cells than the header" in text
    assert "no column for “supplier" in text


def test_one_figure_is_no_answer_for_each_group():
    result = run("SELECT COUNT(*) FROM sales", tool_for(question="How many for each client?"))
    assert result.text == "count: 2, client: Birk AS\ncount: 1, client: Müller GmbH"


def test_a_groups_lowest_value_is_not_its_lowest_total():
    sql = "SELECT client, MIN(price) FROM sales GROUP BY client"
    with pytest.raises(ToolError, match="highest average, which needs AVG"):
        run(sql.replace("MIN", "MAX"), tool_for(question="Who has the highest average price?"))
    assert "0.2" in run(sql, tool_for(question="What is each client's lowest price?")).text


def test_the_user_sees_more_rows_than_the_model_and_a_chart():
    result = run("SELECT 'n' || range AS name, range FROM range(20)")
    assert result.text.startswith("20 rows match.")
    assert len(result.text.splitlines()) == 16
    assert [(one.kind, len(json.loads(one.data)["rows"])) for one in result.outputs] == [("chart", 20), ("table", 20)]


def test_a_table_with_quantities_shows_how_to_add_them_up():
    assert "units in all?\nSELECT SUM(qty)" in tool_for("item,qty,price\nLamp,2,9.5\nDesk,3,80\n").description
    assert "units" not in tool_for().description


def test_the_recipe_names_values_and_finds_the_query():
    recipe = tool_for().recipe
    assert "(client 'Birk AS', town 'Rome')" in recipe.ask("What did birk buy in Rome?")
    assert recipe.parse("Here:\n```sql\nSELECT ';'\nFROM sales;\n```") == {"sql": "SELECT ';'\nFROM sales"}
    for more in ["\n\nThis gives one.", "\nNONE", "\n\nOR\n\nSELECT 2", "\nOR\nSELECT 2"]:
        assert recipe.parse(f"SELECT 1\n\nFROM sales{more}") == {"sql": "SELECT 1\n\nFROM sales"}
    assert recipe.parse("NONE") is None


def total_in(store, chat_id, library=None):
    tables = asyncio.run(chat_tables(store, chat_id, store.chats.get(chat_id).head_id, library))
    return run("SELECT SUM(price) AS sum FROM sales", tables.tool).text


@pytest.mark.parametrize("is_format_1", [False, True])
def test_a_table_survives_an_export(home, is_format_1):
    store = Store(home)
    chat = store.chats.add(Chat(settings=Settings()))
    if is_format_1:
        file = Attachment(id="old", name="sales.csv")
        store.attachments.add(chat.id, file, read("sales.md", SALES.encode()).passages, "line", 4)
    else:
        file = attach(store, chat.id, "sales.csv", SALES.encode())
    store.messages.add(Message(chat_id=chat.id, role="user", attachments=[file]))
    other = Store(home / "other")
    assert total_in(other, import_chat(other, json.loads(to_json(store, chat))).id) == "sum: 30.3"


def test_a_library_table_follows_its_file(home, tmp_path_factory):
    store, folder = Store(home), tmp_path_factory.mktemp("library")
    chat, library = store.chats.add(Chat(settings=Settings())), Library(folder, home)
    for text, total in [(SALES, "sum: 30.3"), (SALES.replace(",30", ",400"), "sum: 400.30")]:
        (folder / "sales.csv").write_text(text, "utf-8")
        for document in library.scan().items():
            library.add(*document)
        assert total_in(store, chat.id, library) == total
