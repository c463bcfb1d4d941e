"""Times a CSV of a million rows from bytes to ready for questions, and the slowest of several queries on it.

python -m benchmarks.tables.speed [ROWS]
"""

import asyncio
import random
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from pannier.chat.tables import chat_tables
from pannier.core.messages import Chat, Message
from pannier.core.settings import Settings
from pannier.documents.intake import attach
from pannier.store import Store

LOAD_TARGET, QUERY_TARGET = 5, 1
QUERIES = [
    "SELECT SUM(amount) FROM orders WHERE status = 'open' AND MONTH(day) = 3",
    "SELECT customer, SUM(amount) FROM orders GROUP BY customer ORDER BY 2 DESC LIMIT 3",
    "SELECT * FROM orders WHERE code = 'A-0500000'",
    "SELECT * FROM orders ORDER BY amount DESC",
]


def orders(rows):
    chance = random.Random(1)
    days = [str(date(2024, 1, 1) + timedelta(offset)) for offset in range(900)]
    lines = (
        f"A-{number:07},{chance.choice(days)},Customer {chance.randrange(5000)},{chance.choice('NESW')},"
        f"{chance.choice(['open', 'paid'])},{chance.lognormvariate(6, 1):.2f}\n"
        for number in range(rows)
    )
    return f"code,day,customer,region,status,amount\n{''.join(lines)}".encode()


async def measure(store, data):
    chat, started = store.chats.add(Chat(settings=Settings())), time.perf_counter()
    file = attach(store, chat.id, "orders.csv", data)
    question = store.messages.add(Message(chat_id=chat.id, role="user", attachments=[file]))
    tool = (await chat_tables(store, chat.id, question.id)).tool
    seconds = [time.perf_counter() - started]
    for sql in QUERIES:
        started = time.perf_counter()
        await tool.run({"sql": sql})
        seconds.append(time.perf_counter() - started)
    return seconds[0], max(seconds[1:])


def main():
    rows = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    data = orders(rows)
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        load, query = asyncio.run(measure(store, data))
        store.close()
    print(f"{rows:,} rows, {len(data) / 10**6:.0f} MB")
    print(f"load           {load:.2f} s (target: at most {LOAD_TARGET})")
    print(f"slowest query  {query:.2f} s (target: at most {QUERY_TARGET})")
    sys.exit(load > LOAD_TARGET or query > QUERY_TARGET)


if __name__ == "__main__":
    main()
