"""A small customer table in SQLite: a tool that reads it, one that charts it and one that writes to it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, Literal

from pannier import ToolError, data_folder, tool

CUSTOMERS = {
    "Gold": ["alice", "dana", "hugo"],
    "Silver": ["carlos", "farah", "ines", "jun", "lena"],
    "Trial": ["bob", "emeka", "greta", "milo"],
}


@tool(examples=["Do we know kim@example.com?"])
def find_customer_by_email(email: str) -> str:
    """Looks up a customer and their plan."""
    with _database() as database:
        row = database.execute("SELECT email, plan FROM customers WHERE email = ?", [email.strip()]).fetchone()
    if row is None:
        return f"Not found: no customer has the email {email}."
    return f"{row[0]} is a customer, on the {row[1]} plan."


@tool(examples=["Chart our customers by plan."])
def chart_customers() -> Any:
    """Counts and charts customers by plan."""
    import altair as alt  # slow to import, so only when it is needed

    with _database() as database:
        counts = database.execute("SELECT plan, count(*) FROM customers GROUP BY plan ORDER BY 2 DESC, 1").fetchall()
    rows = [{"plan": plan, "customers": count} for plan, count in counts]
    chart = alt.Chart({"values": rows}, title="Customers by plan", height=200).mark_bar(cornerRadiusEnd=4)
    return chart.encode(
        x=alt.X("customers:Q", title="Customers", axis=alt.Axis(tickMinStep=1, format="d")),
        y=alt.Y("plan:N", title=None, sort=None),
        color=alt.Color("plan:N", legend=None),
    )


@tool(writes=True, examples=["Move kim@example.com to the Silver plan."])
def change_plan(email: str, plan: Literal["Trial", "Silver", "Gold"]) -> str:
    """Moves a customer to another plan."""
    with _database() as database:
        # What the model sent goes in as values, never as SQL.
        changed = database.execute("UPDATE customers SET plan = ? WHERE email = ?", [plan, email.strip()]).rowcount
    if not changed:
        raise ToolError(f"No customer has the email {email}, so nothing was changed.")
    return f"{email.strip().lower()} is now on the {plan} plan."


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    rows = [(f"{name}@demo.local", plan) for plan, names in CUSTOMERS.items() for name in names]
    with closing(sqlite3.connect(data_folder() / "customers.db")) as database, database:
        database.execute(
            "CREATE TABLE IF NOT EXISTS customers (email TEXT PRIMARY KEY COLLATE NOCASE, plan TEXT NOT NULL)"
        )
        database.executemany("INSERT OR IGNORE INTO customers VALUES (?, ?)", rows)
        yield database
