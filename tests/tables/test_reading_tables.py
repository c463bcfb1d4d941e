import io
from datetime import date, datetime
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pannier.tables.sheets import find_sheets
from pannier.tables.table import read_tables
from tests.documents.samples import workbook

CLEAN = "Item,Day,Price\nLamp,2026-01-31,1200.5\nDesk,2026-02-03,-80\nLamp,2026-03-04,7.25\n"
ROWS = [
    {"item": "Lamp", "day": date(2026, 1, 31), "price": Decimal("1200.5")},
    {"item": "Desk", "day": date(2026, 2, 3), "price": Decimal(-80)},
    {"item": "Lamp", "day": date(2026, 3, 4), "price": Decimal("7.25")},
]
HEADER, BODY = CLEAN.split("\n", 1)


def tables_of(content, name="a.csv"):
    return read_tables(name, find_sheets(name, content.encode() if isinstance(content, str) else content))


def rows_of(table):
    return pq.read_table(io.BytesIO(table.parquet[0])).to_pylist()


SAVED = {
    "german": "Item;Day;Price\nLamp;31.01.2026;1.200,50 €\nDesk;03.02.2026;80,00- €\nLAMP ;04.03.26;7,25 €\n",
    "american": 'Item,Day,Price\nLamp,1/31/2026,"$1,200.50"\nDesk,2/3/2026,($80.00)\nLamp,3/4/2026,$7.25\n',
    "french": "Item\tDay\tPrice\nLamp\t31 janv. 2026\t1\u202f200,5\nDesk\t3 févr. 2026\t−80\nLamp\t4 mars 2026\t7,25",
    "names": 'Item,Day,Price\nLamp,"Jan 31, 2026",1200.5\nDesk,3rd February 2026,-80\nLamp,04-Mar-26,７.25\n',
    "title": f"Quarterly sales,Acme Ltd,Q1,\n{CLEAN}",
    "details": f"Report,Sales\nExported,2026-04-01\n\n{CLEAN}",
    "sep": f"sep=,\n{CLEAN}",
    "units": f"{HEADER}\n,,EUR\n{BODY}",
    "total and note": f"{CLEAN},,\nGrand Total,,1127.75\nPrices exclude tax\n",
    "total in another language": f"{CLEAN}Yhteensä,,1127.75\n",
    "subtotal": CLEAN.replace("Desk", "Lamp total,,1200.5\nDesk"),
    "header again": CLEAN.replace("Desk", f"\n{HEADER}\nDesk"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "workbook": workbook({"A": [["Sales"], [], ["", *HEADER.split(",")], *(["", *row.values()] for row in ROWS)]}),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_equals_the_clean_one(content):
    (table,) = tables_of(content)
    assert (rows_of(table), len(table.parquet)) == (ROWS, 1)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["01234", "12345", "54321"], ["01234", "12345", "54321"]),
        (["12345678901234567890", "1", "2"], ["12345678901234567890", "1", "2"]),
        (["$5", "€5", "$6"], ["$5", "€5", "$6"]),
        (["1.2k", "500", "3k"], ["1.2k", "500", "3k"]),
        (["$1.2M", "$500", "$3M"], ["$1.2M", "$500", "$3M"]),
        (["1.2.10", "1.3.11", "2.1.12"], ["1.2.10", "1.3.11", "2.1.12"]),
        (["NA", "EU", "10⁶"], ["NA", "EU", "10⁶"]),
        (["5", "n/a", "0"], [5, None, 0]),
        (["5%", "7%", "#DIV/0!"], [5, 7, None]),
        (["1/13/2026 1:05 PM", "1/2/2026 12:00 AM"], [datetime(2026, 1, 13, 13, 5), datetime(2026, 1, 2)]),
        (['12" pipe', '"open', "last"], ['12" pipe', "open", "last"]),
        (["Total", "Shell", "Total Energies"], ["Total", "Shell", "Total Energies"]),
    ],
)
def test_values_keep_their_meaning(cells, values):
    (table,) = tables_of("n,x\n" + "".join(f"{at},{cell}\n" for at, cell in enumerate(cells)))
    assert [row["x"] for row in rows_of(table)] == values


@pytest.mark.parametrize(
    ("text", "names", "count"),
    [
        ("Country,2020,2021\nPeru,1,2\nChad,3,4\n", ["country", "column_2020", "column_2021"], 2),
        ("Shop,2026-01-31\nOslo,1\nRome,3\n", ["shop", "column_2026_01_31"], 2),
        ("Oslo,1\nRome,3\nBern,5\n", ["column_1", "column_2"], 3),
        (",Name,Town\na,Ann,Oslo\nb,Bo,Rome\n", ["column_1", "name", "town"], 2),
        ("Name,Note\nAnn,late\nBo,ill\nCy,-\nDi,5\nEd,-\nFay,new\nGus,old\n", ["name", "note"], 7),
        ("Name,Score\nAnn,absent\nBo,1\nAnn,2\nCy,3\nDi,4\n", ["name", "score"], 5),
        ("Price\n12,5\n7\n3,25\n", ["price"], 3),
        (",Plan,,Real,\nShop,Q1,Q2,Q1,Q2\nOslo,1,2,3,4\n", ["shop", "plan_q1", "plan_q2", "real_q1", "real_q2"], 1),
        ("Order,unitPrice,Größe (m)\n", ["column_order", "unit_price", "größe_m"], 0),
    ],
)
def test_the_header_is_found(text, names, count):
    (table,) = tables_of(text)
    assert ([column.name for column in table.columns], table.rows) == (names, count)


def test_a_point_may_part_thousands_in_a_workbook_with_decimal_commas():
    (table,) = tables_of(workbook({"A": [["sold", "price"], ["1.500", "7,25"], ["12", "1.200,50"]]}), "book.xlsx")
    assert table.columns[0].readings == ("1.500 in sold means 1500", "1.500 in sold means 1.500")


def test_sheets_join_only_if_alike_and_stacked_tables_part():
    months = {"Jan": [["shop", "sold"], ["Oslo", 1]], "Feb": [["Shop", "Sold"], ["Oslo", 2]]}
    other = [["name", "age"], ["Ann", 30], ["Bo", 41], ["Cy", 52], [], ["Rooms"], ["room", "seats"], ["Hall", 90]]
    sales, staff, rooms = tables_of(workbook(months | {"Staff": other}), "book.xlsx")
    assert rows_of(sales) == [{"shop": "Oslo", "sold": 1, "sheet": "Jan"}, {"shop": "Oslo", "sold": 2, "sheet": "Feb"}]
    assert (staff.name, staff.rows, rows_of(rooms)) == ("staff", 3, [{"room": "Hall", "seats": 90}])


@pytest.mark.parametrize(
    "body",
    [
        "North,a,10\nNorth,b,5\nNorth,Subtotal,15\nSouth,c,21\nSouth,d,4\nAll,Total sales,40\n",
        "North,a,10\n,b,5\nNorth Total,,15\nSouth,c,21\n,d,4\nGrand Total,,40\n",
    ],
)
def test_a_pivot_table_gives_its_plain_rows(body):
    (table,) = tables_of(f"Region,Client,Sales\n{body}")
    sales = [(row["region"], row["sales"]) for row in rows_of(table)]
    assert sales == [("North", 10), ("North", 5), ("South", 21), ("South", 4)]


@pytest.mark.parametrize("odd", ["", '"two\nlines",0\n', "short\n", '"stray,0\n'])
def test_a_large_file_keeps_every_row(odd):
    half = '"a, b",1\n' * 10_000
    (table,) = tables_of(f"Title\nname,n\n{half}{odd}{half}Total,20000\n")
    assert (table.rows, sum(row["n"] or 0 for row in rows_of(table))) == (20_000 + bool(odd), 20_000)


CELLS = st.sampled_from(["", "a", "Total", "1", "2020", "1,5", "1.234", "01/02/2024", '"', "-", "1e999", "é", " "])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.lists(CELLS, max_size=4), max_size=7), st.sampled_from(",;"))
def test_any_grid_can_be_read(grid, separator):
    for table in tables_of("\n".join(map(separator.join, grid))):
        assert len(rows_of(table)) == table.rows <= len(grid)
