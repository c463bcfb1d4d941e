"""What the model reads about the tables, and how it is asked for a query."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from pannier.core.text import counted, shorten
from pannier.search.words import keywords, words
from pannier.tables.table import Table
from pannier.tools.tool import Recipe

MAX_CHARACTERS = 4000  # about 1,300 tokens
MOST_HINTS = 4

# Told "NONE if no data is needed", a model answers NONE to plain questions on the table too.
_REQUEST = "Reply with only a short SQL query (SELECT ...), or with NONE if this is off topic."
_QUANTITY = re.compile(r"qty|quantit|units|pieces|menge|anzahl|cantidad")
# With no semicolon to end a query, an explanation or an alternative may follow it.
_AFTER_QUERY = re.compile(
    r"\n\s*\n(?![\s()]|FROM|WHERE|AND|GROUP|HAVING|ORDER|LIMIT|UNION|(\w+ )?JOIN)|\n\s*(?i:or):?\s*\n|\s(OR )?NONE\W*$"
)


def describe(tables: Mapping[str, Table]) -> str:
    """Past the limit, the columns lose their values; past it again, the rest must be asked for."""
    text = "\n".join(_definition(name, table) for name, table in tables.items())
    if len(text) > MAX_CHARACTERS:
        text = "\n".join(f"{name}({', '.join(one.name for one in table.columns)})" for name, table in tables.items())
    if len(text) > MAX_CHARACTERS:
        text = f"{text[:MAX_CHARACTERS]}…\nSHOW ALL TABLES lists the rest."
    largest = max(tables, key=lambda name: tables[name].rows)
    examples = [f"-- {question}\n{sql};" for question, sql in _examples(largest, tables[largest])]
    return "\n".join(["Runs one SQL query on the user's data.", text, *examples])


def _definition(name: str, table: Table) -> str:
    lines = [f"{one.name} {one.type},{f' -- {one.hint}' if one.hint else ''}" for one in table.columns]
    return "\n".join([f"CREATE TABLE {name} ( -- {counted(table.rows, 'row')}", *lines, ");"])


def _examples(name: str, table: Table) -> Iterator[tuple[str, str]]:
    """Shows the plainest way to count, rank and filter by date, in the table's own names."""

    def last(*types: str) -> str:
        return next((column.name for column in reversed(table.columns) if column.type in types), "")

    group = next((one.name for one in reversed(table.columns) if 1 < len(one.categories or []) <= table.rows / 2), "")
    number, day = last("DECIMAL") or last("INTEGER"), last("DATE", "TIMESTAMP")
    if group:
        yield f"How many kinds of {group} are there?", f"SELECT COUNT(DISTINCT {group}) FROM {name}"
    if number:
        yield f"Which two have the highest {number}?", f"SELECT * FROM {name} ORDER BY {number} DESC LIMIT 2"
        yield f"How many are below 50 in {number}?", f"SELECT COUNT(*) FROM {name} WHERE {number} < 50"
    # A row may stand for several things, and counting the rows then gives too few.
    for column in [one for one in table.columns if one.type == "INTEGER" and _QUANTITY.search(one.name)][:1]:
        yield "How many pieces or units in all?", f"SELECT SUM({column.name}) FROM {name}"
    if group and number:
        sql = f"SELECT {group}, SUM({number}) FROM {name} GROUP BY {group} ORDER BY 2 DESC LIMIT 1"
        yield f"Which {group} accounts for the most?", sql
    if day:
        total, count = (f"How much {number}", f"SUM({number})") if number else ("How many", "COUNT(*)")
        sql = f"SELECT {count} FROM {name} WHERE YEAR({day}) = 2020 AND QUARTER({day}) = 2"
        yield f"{total} in the second quarter of 2020?", sql
        yield "How many are from May?", f"SELECT COUNT(*) FROM {name} WHERE MONTH({day}) = 5"


def recipe(tables: Mapping[str, Table]) -> Recipe:
    return Recipe(
        partial(_ask, tables),
        _parse,
        lambda arguments: f"{arguments.get('sql', '')};",
        openings=("SELECT",),
        stop=(";\n",),
    )


def _ask(tables: Mapping[str, Table], question: str) -> str:
    hints = ", ".join([*dict.fromkeys(_named_values(tables, question))][:MOST_HINTS])
    return f"{question}{f' ({hints})' if hints else ''}\n{_REQUEST}"


def _named_values(tables: Mapping[str, Table], question: str) -> Iterator[str]:
    """Yields the values that a question names, whole or by a first word that no other has, as SQL would match them."""
    asked = set(words(question.rpartition("\n\n")[2]))  # passages may stand before it
    own = {word for table in tables.values() for one in table.columns for word in one.name.split("_")}
    for column in (column for table in tables.values() for column in table.columns if not column.is_prose):
        telling = {value: parts for value in column.categories or [] if set(parts := keywords(value)) - own}
        whole = [value for value in telling if set(words(value)) <= asked]
        begun = [value for value, parts in telling.items() if value[0].isupper() and parts[0] in asked - own]
        for value in whole or begun * (len(begun) == 1):
            yield f"""{column.name} '{shorten(value, 80).replace("'", "''")}'"""


def _parse(reply: str) -> dict[str, Any] | None:
    """Returns the tool's arguments, or None if the reply holds no query."""
    found = re.search(r"(?:^|[`:]) *((?:SELECT\s|WITH \w+ AS|SHOW ALL)(?:'[^']*'|[^;`]|`\w+`)*)", reply, re.M | re.I)
    sql = found and _AFTER_QUERY.split(found[1])[0].strip()
    return {"sql": sql} if sql else None
