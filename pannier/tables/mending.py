"""Mends what can mean only one thing in a query. Small models write SQLite's dialect, and abridge values."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import sqlglot
from sqlglot import exp

from pannier.search.words import keywords, normalized, stem, terms, words
from pannier.tables.columns import Column
from pannier.tables.table import Table
from pannier.tools.tool import ToolError

# A query can work these out, so a column of such a name is a slip, and no sign that the table lacks something.
DERIVED = set(map(stem, ["year", "quarter", "month", "week", "day", "date", "id", "name", "total", "count", "value"]))

_NEGATED = re.compile(r"\b(not?|non|nicht|kein\w*|partly|partially)\b", re.I)

logging.getLogger("sqlglot").setLevel(logging.CRITICAL)


def mend(sql: str, tables: Sequence[Table], question: str) -> tuple[str, list[str]]:
    """Returns the query to run, and what its result must mention."""
    try:
        (tree,) = filter(None, sqlglot.parse(sql, read="duckdb"))
    except (sqlglot.errors.SqlglotError, RecursionError, ValueError):  # DuckDB says better what is wrong
        return sql, []
    uses = Counter(column.name for table in tables for column in table.columns)
    columns = {one.name: one for table in tables for one in table.columns if uses[one.name] == 1}
    before, remarks = tree.copy(), list[str]()
    for node in list(tree.find_all(exp.Column)):
        column, parent = columns.get(node.name.lower()), node.parent
        if column and parent and node is parent.this:
            if column.type != "TEXT" and isinstance(parent, exp.Like | exp.ILike | exp.Substring | exp.Left):
                node.replace(exp.cast(node.copy(), "TEXT"))
            elif isinstance(parent, exp.EQ | exp.NEQ | exp.In):
                values = filter(None, [parent.args.get("expression"), *parent.expressions])
                remarks += filter(None, (_mend_value(value, column, columns) for value in list(values)))
    if isinstance(tree, exp.Select):
        remarks += _stand_in(tree, tables, question)
        _group_as_asked(tree, columns, question)
        _check_measure(tree, question)
        _check_period(tree)
        _label_rows(tree, tables)
    for select in tree.find_all(exp.Select):
        _mend_grouping(select)
    if isinstance(tree, exp.Select) and _groups(tree) and not (tree.args.get("order") or tree.args.get("distinct")):
        tree.order_by(*(one.copy() for one in _groups(tree)), copy=False)  # DuckDB's own order changes from run to run
    return sql if tree == before else tree.sql("duckdb"), remarks


def _mend_value(value: exp.Expr, column: Column, columns: Mapping[str, Column]) -> str:
    """Finds the one name that a short or unaccented spelling stands for, as "Muller" for "Müller GmbH"."""
    text = value.name
    if isinstance(value, exp.Column) and value.this.args.get("quoted") and text.lower() not in columns:
        value = value.replace(exp.Literal.string(text))
    if not (value.is_string and text and column.categories) or text.lower() in map(str.lower, column.categories):
        return ""
    if homes := [name for name, one in columns.items() if text.lower() in map(str.lower, one.categories or [])]:
        raise ToolError(f"'{text}' is a value of {homes[0]}, not of {column.name}.")
    parts = set(words(text))
    same = [one for one in column.categories if normalized(one) == normalized(text)]
    longer = [one for one in column.categories if parts and parts <= set(words(one)) and not _NEGATED.search(one)]
    if len(matches := same or longer) == 1:
        value.replace(exp.Literal.string(matches[0]))
        return f"'{text}' was taken as '{matches[0]}'."
    values = ", ".join(f"'{one}'" for one in matches[:5]) or column.hint
    return f"No row has {column.name} '{text}'. It has values {values}."


def _aggregates(select: exp.Select) -> list[exp.AggFunc]:
    return [one for part in select.expressions for one in part.find_all(exp.AggFunc) if one.parent_select is select]


def _groups(select: exp.Select) -> list[exp.Expr]:
    groups = select.args.get("group", exp.Group()).expressions
    return [one for one in groups if not isinstance(one, exp.Literal | exp.Rollup | exp.Cube | exp.GroupingSets)]


def _stand_in(select: exp.Select, tables: Sequence[Table], question: str) -> list[str]:
    """Asked "which supplier" of a table with none, a small model groups by some other column, and says nothing."""
    asked = re.search(r"\b(?:which|each|per)\s+((\w+)\s*\w*)", question, re.I)
    groups = [one.name for one in _groups(select) if isinstance(one, exp.Column)]
    names = " ".join(" ".join([table.name, *(one.name for one in table.columns)]) for table in tables).replace("_", " ")
    if not (asked and groups and terms(asked[2])) or set(terms(asked[1])) & {*terms(names), *DERIVED}:
        return []
    if set(terms(" ".join(groups).replace("_", " "))) & set(terms(question)):
        return []
    return [
        f"The table has no column for “{' '.join(keywords(asked[1]))}”, so it can only answer by {', '.join(groups)}."
    ]


def _group_as_asked(select: exp.Select, columns: Mapping[str, Column], question: str) -> None:
    """Given one figure where it asked for one for each group, a small model repeats that figure for them all."""
    is_one_figure = len(select.expressions) == 1 and _aggregates(select) and not select.find(exp.Group, exp.Subquery)
    for name in re.findall(r"\bfor (?:each|every) (\w+)", question.lower()) if is_one_figure else []:
        if name in columns:
            select.group_by(exp.column(name), copy=False)


def _check_measure(select: exp.Select, question: str) -> None:
    """Asked for the group with the lowest total, a small model may take each group's lowest value."""
    asked = re.search(r"\b(?:\w+est|most|least) (total|sum|average|mean)\b", question.lower())
    aggregates = list(select.find_all(exp.AggFunc))
    is_extreme = aggregates and all(isinstance(one, exp.Max | exp.Min) for one in aggregates)
    if asked and is_extreme and _groups(select) and asked[1] not in aggregates[0].sql().lower():
        function = "SUM" if asked[1] in ("total", "sum") else "AVG"
        raise ToolError(f"The question asks for the {asked[0]}, which needs {function} and ORDER BY.")


def _check_period(select: exp.Select) -> None:
    """For "before April 2025", a small model bounds the year and the month each alone, which loses most months."""
    for both in select.find_all(exp.And):
        bounded = {
            type(one.this): one.this for one in both.flatten() if isinstance(one, exp.LT | exp.LTE | exp.GT | exp.GTE)
        }
        if exp.Year in bounded and exp.Month in bounded and not both.find_ancestor(exp.Or):
            day = "".join(one.name for one in bounded[exp.Year].find_all(exp.Column))
            raise ToolError(f"Compare {day} itself with a date, written 'YYYY-MM-DD', not its year and month apart.")


def _label_rows(select: exp.Select, tables: Sequence[Table]) -> None:
    """Adds what a figure belongs to, where the query leaves that out: its group, or its row's first column."""
    if select.is_star and _groups(select) and (order := select.args.get("order")):
        select.select(
            *(one.copy() for one in [*_groups(select), *order.find_all(exp.AggFunc)]), append=False, copy=False
        )
    if select.is_star or select.args.get("distinct") or select.find(exp.Join, exp.Subquery, exp.With, exp.Window):
        return
    shown = {part.unalias() for part in select.expressions} | {exp.column(name) for name in select.named_selects}
    aggregates, labels = _aggregates(select), _groups(select)
    is_extreme = len(select.expressions) == 1 and isinstance(select.expressions[0].unalias(), exp.Max | exp.Min)
    is_ranking = not aggregates and select.args.get("order") and not select.find(exp.AggFunc)
    if not select.args.get("group") and select.args.get("from_") and len(tables) == 1 and (is_extreme or is_ranking):
        labels = [exp.column(one.name) for one in tables[0].columns[:1]]
    select.select(*(label.copy() for label in labels if label not in shown), copy=False)


def _mend_grouping(select: exp.Select) -> None:
    """SQLite lets a column stand beside an aggregate: it comes from the row of a MIN or MAX."""
    aggregates, bare = _aggregates(select), [one for one in select.expressions if isinstance(one.unalias(), exp.Column)]
    if not aggregates or not bare or select.args.get("group") or select.find(exp.Window):
        return
    if len(aggregates) == 1 and isinstance(aggregates[0], exp.Max | exp.Min):
        function = "arg_max" if isinstance(aggregates[0], exp.Max) else "arg_min"
        for part in bare:
            part.replace(exp.alias_(exp.func(function, part.unalias(), aggregates[0].this), part.alias_or_name))
    else:
        select.group_by(*(part.unalias().copy() for part in bare), copy=False)
