"""Writes a second suite like that of messy.py, on a shop's export in American spelling.

    python -m benchmarks.tables.orders FOLDER

The table has a title, dollar signs, refunds in brackets, percentages, month-first dates, a repeated header, a total and
a footnote. The questions are model-written; each answer is computed here from the clean rows.
"""

import csv
import io
import random
from collections import Counter
from datetime import date, timedelta
from typing import NamedTuple

from benchmarks.tables.messy import NO, figure, write_suite

PRODUCTS = {"Oak Desk": 420, "Floor Lamp": 89, "Office Chair": 235, "Bookshelf": 150, "Wool Rug": 310}
STATES = ["Texas", "Ohio", "Oregon", "New York", "Florida"]
CHANNELS = ["Web", "Phone", "Store"]
BUYERS = [f"{first} {last}" for first in ("Ava", "Noah", "Mia", "Liam") for last in ("Hart", "Ruiz", "Chen", "Okoye")]


class Order(NamedTuple):
    code: str
    day: date
    buyer: str
    state: str
    product: str
    channel: str
    units: int
    discount: int
    total: float
    status: str


def make_orders():
    chance = random.Random(11)
    for number in range(520):
        day, product = date(2025, 1, 1) + timedelta(chance.randrange(600)), chance.choice([*PRODUCTS])
        units, discount = chance.randrange(1, 13), chance.choice([0, 0, 5, 10, 20])
        status = chance.choices(["Delivered", "In transit", "Refunded"], [8, 2, 1])[0]
        total = round(PRODUCTS[product] * units * (1 - discount / 100) + chance.uniform(5, 40), 2)
        who = chance.choice(BUYERS), chance.choice(STATES), product, chance.choice(CHANNELS)
        yield Order(
            f"SO-{7000 + number}", day, *who, units, discount, -total if status == "Refunded" else total, status
        )


def as_exported(orders):
    def dollars(amount):
        return f"${amount:,.2f}" if amount >= 0 else f"(${-amount:,.2f})"

    header = ["Order #", "Order Date", "Buyer Name", "Ship-To State", "Item", "Sales Channel", "Qty", "Disc %"]
    header += ["Net Total", "Status"]
    rows = [["Hearth & Home order report", "All channels", "FY25-26"], [], header]
    for at, one in enumerate(orders):
        day, status = f"{one.day.month}/{one.day.day}/{one.day:%y}", one.status.lower() if at % 9 == 0 else one.status
        rows += [[one.code, day, *one[2:7], f"{one.discount}%", dollars(one.total), status]] + [header] * (at == 300)
    rows += [["Grand Total", *[""] * 7, dollars(sum(one.total for one in orders))], [], ["Refunds are in brackets."]]
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode("utf-8-sig")


def make_chats(orders):
    def count(test):
        return figure(sum(map(test, orders)))

    def sales(test):
        return figure(sum(one.total for one in orders if test(one)))

    def best(field, measure):
        sums = Counter()
        for one in orders:
            sums[getattr(one, field)] += measure(one)
        return sums.most_common(1)[0][0]

    by_phone = [one.total for one in orders if one.channel == "Phone"]
    first = [
        ("total", "What are our net sales overall?", sales(lambda one: True)),
        ("count", "How many orders went to Oregon?", count(lambda one: one.state == "Oregon")),
        ("follow-up", "And to Ohio?", count(lambda one: one.state == "Ohio")),
        ("group", "Who is our best customer by revenue?", best("buyer", lambda one: one.total)),
        ("row", "What did SO-7311 contain?", orders[311].product),
        ("total", "How many rugs have we sold, in units?", figure(sum(o.units for o in orders if "Rug" in o.product))),
        ("date", "Sales in June 2026?", sales(lambda one: f"{one.day:%Y-%m}" == "2026-06")),
        ("count", "how many orders are still in transit", count(lambda one: one.status == "In transit")),
        ("absent", "What was our profit margin on lamps?", NO),
        ("chat", "Nice. Draft a short thank-you line for our customers.", "thank"),
    ]
    by_channel = [sales(lambda one, name=name: one.channel == name) for name in CHANNELS]
    second = [
        ("top", "Show me the biggest order.", max(orders, key=lambda one: one.total).code),
        ("group", "Net total per channel, please.", *by_channel),
        ("average", "What is the average value of a phone order?", figure(sum(by_phone) / len(by_phone))),
        ("count", "How many orders had a 20% discount?", count(lambda one: one.discount == 20)),
        ("two filters", "How many web orders did Mia Chen place?", count(lambda o: o[2:6:3] == ("Mia Chen", "Web"))),
        ("date", "How many orders came in before April 2025?", count(lambda one: one.day < date(2025, 4, 1))),
        ("group", "Which state placed the most orders?", best("state", lambda one: 1)),
        ("other language", "Combien de commandes ont été remboursées ?", count(lambda one: one.total < 0)),
        ("row", "Compare the totals of SO-7004 and SO-7450.", *(figure(abs(orders[at].total)) for at in (4, 450))),
        ("absent", "Which warehouse shipped the most?", NO),
    ]
    return first, second


if __name__ == "__main__":
    orders = [*make_orders()]
    write_suite("order report.csv", as_exported(orders), make_chats(orders))
