"""A small customer table in SQLite: one tool that reads it and one that writes."""

import sqlite3
from contextlib import closing
from typing import Any, Literal

from pannier import ToolError, data_folder, tool

SETUP = """
CREATE TABLE IF NOT EXISTS customers (email TEXT PRIMARY KEY COLLATE NOCASE, plan TEXT NOT NULL);
INSERT OR IGNORE INTO customers VALUES ('alice@demo.local', 'Gold'), ('bob@demo.local', 'Trial');
"""


@tool(examples=["Do we know kim@example.com?"])
def find_customer_by_email(email: str) -> str:
    """Looks up a customer and their plan by email."""
    row = _query("SELECT email, plan FROM customers WHERE email = ?", email.strip())
    if row is None:
        return f"Not found: no customer has the email {email}."
    return f"{row[0]} is a customer, on the {row[1]} plan."


@tool(writes=True, examples=["Move kim@example.com to the Silver plan."])
def change_plan(email: str, plan: Literal["Trial", "Silver", "Gold"]) -> str:
    """Moves a customer to another plan."""
    row = _query("UPDATE customers SET plan = ? WHERE email = ? RETURNING email", plan, email.strip())
    if row is None:
        raise ToolError(f"No customer has the email {email}, so nothing was changed.")
    return f"{row[0]} is now on the {plan} plan."


def _query(sql: str, *values: str) -> Any:
    """Returns the first row, or None. What the model sent goes in as values, never as SQL."""
    with closing(sqlite3.connect(data_folder() / "customers.db")) as database, database:
        database.executescript(SETUP)
        return next(iter(database.execute(sql, values).fetchall()), None)
