"""Kills the web app 50 times at random moments, while three tabs send messages to a scripted model.

python -m benchmarks.kills

A message counts as sent once the page has shown it or the model has got it. One that is still on its way when the
process dies is counted apart.
"""

import os
import random
import shutil
import sqlite3
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from websockets.exceptions import ConnectionClosed

from tests.sharing.tab import Tab
from tests.support.app import App
from tests.support.scripted import Say, ScriptedOllama

KILLS, TABS = 50, 3


def respond(body):
    """Every other turn calls a tool first, so that kills also land in calls and their logs."""
    last = body["messages"][-1]
    asked = next(one["content"] for one in reversed(body["messages"]) if one["role"] == "user")
    if last["role"] == "user" and asked[-2] in "02468":
        return Say(calls=[("calculate", {"expression": "6 * 7"})])
    return Say("word " * 30 + f"re{asked}", delay=0.003)


def talk(tab, name, typed, shown):
    with suppress(ConnectionClosed), tab:
        for number in count():
            text = f"{name}msg{number}x"
            tab.send(text)
            typed.add(text)
            tab.wait_for(text)
            shown.add(text)
            tab.wait_for(f"re{text}")


def inspect(path):
    """Returns whether the database is intact, and the questions in it that have a place for their reply."""
    with closing(sqlite3.connect(path)) as db:
        intact = db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        intact &= not db.execute("PRAGMA foreign_key_check").fetchall()
        sql = "SELECT text FROM messages WHERE role = 'user' AND id IN (SELECT parent_id FROM messages)"
        return intact, {text for (text,) in db.execute(sql)}


def main():
    chance, ollama = random.Random(1), ScriptedOllama()
    ollama.respond = respond
    typed, shown, lost, damaged = set(), set(), set(), 0
    with tempfile.TemporaryDirectory() as home, ThreadPoolExecutor(TABS) as pool:
        os.environ |= {"PANNIER_HOME": home, "OLLAMA_HOST": ollama.url}
        for kill in range(KILLS):
            app = App()
            try:
                tabs = [Tab(app.url, {}) for _ in range(TABS)]
                talking = [pool.submit(talk, tab, f"run{kill}tab{at}", typed, shown) for at, tab in enumerate(tabs)]
                time.sleep(chance.uniform(0, 2))
            finally:
                app.process.kill()
                app.process.wait()
            for one in talking:
                one.result()
            # A copy is checked, so that it is the next start of the app that recovers from the kill.
            with tempfile.TemporaryDirectory() as copy:
                for path in Path(home).glob("pannier.db*"):
                    shutil.copy(path, copy)
                intact, stored = inspect(Path(copy) / "pannier.db")
            reached = {one["content"] for body in ollama.requests for one in body["messages"]} & typed
            lost |= (shown | reached) - stored
            damaged += not intact
    print(f"{KILLS} kills, {len(shown | reached)} messages sent: {len(lost)} lost, database damaged {damaged} times")
    print(f"Still on their way at a kill, and never shown: {len(typed - stored - lost)}")
    sys.exit(bool(lost or damaged))


if __name__ == "__main__":
    main()
