"""Has 20 guests send 10 messages each, all at once, to a shared Pannier with a scripted model.

python -m benchmarks.many_users

Each guest has a cookie and a socket of their own, and speaks the page's protocol as a browser does.
"""

import os
import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from threading import Barrier

from pannier.sharing.links import guest_id_of
from pannier.store import Store
from tests.sharing.tab import Tab, cookie_from
from tests.support.app import App, until
from tests.support.scripted import Say, ScriptedOllama

USERS, MESSAGES = 20, 10
MARK = re.compile(r"guest(\d+)msg\d+")


def question(user, number):
    return f"guest{user}msg{number}"


def answer(asked):
    return f"Here is the answer to it: re{asked}end"


def use(app, link, user, start):
    cookie, waits = cookie_from(link), []
    with Tab(app.url, cookie) as tab:
        start.wait(300)
        for number in range(MESSAGES):
            began = time.monotonic()
            tab.send(question(user, number))
            tab.wait_for(answer(question(user, number)))
            waits.append(time.monotonic() - began)
    return guest_id_of(cookie["Cookie"].partition("=")[2]), tab.received.decode(errors="replace"), waits


def faults(home, user, guest_id, seen):
    """Returns how many of a user's turns are not stored as they should be, and how many others' they were shown."""
    store = Store(home / "guests" / guest_id)
    until(lambda: all(one.status != "running" for one in store.messages.all(store.chats.recent(1)[0].id)))
    texts = [one.text for one in store.messages.branch(store.chats.get(store.chats.recent(1)[0].id).head_id)]
    turns = list(zip(texts[::2], texts[1::2], strict=True))
    wanted = [(question(user, number), answer(question(user, number))) for number in range(MESSAGES)]
    lost = sum(turns[number : number + 1] != [turn] for number, turn in enumerate(wanted))
    return lost, len(set(MARK.findall(seen + " ".join(texts))) - {str(user)})


def main():
    ollama = ScriptedOllama()
    ollama.respond = lambda body: Say(answer(body["messages"][-1]["content"]), delay=0.005)
    with tempfile.TemporaryDirectory() as home, ThreadPoolExecutor(USERS) as pool:
        os.environ |= {"PANNIER_HOME": home, "OLLAMA_HOST": ollama.url}
        app = App("--share", "--host", "127.0.0.1")
        try:
            link = until(lambda: re.findall(r"http\S+/join/\w+", app.output)[1:])[0]
            start, began = Barrier(USERS), time.monotonic()
            results = list(pool.map(lambda user: use(app, link, user, start), range(USERS)))
            seconds = time.monotonic() - began
            found = [faults(Path(home), user, *result[:2]) for user, result in enumerate(results)]
        finally:
            app.stop()
    lost, crossed = map(sum, zip(*found, strict=True))
    crossed += sum(len(set(MARK.findall(str(request)))) != 1 for request in ollama.requests)
    waits = [wait for *_, some in results for wait in some]
    print(f"{USERS} users, {len(waits)} replies in {seconds:.0f} s: {lost} lost, {crossed} crossed")
    print(f"From sending to the whole reply, queue included: median {median(waits):.1f} s, longest {max(waits):.1f} s")
    sys.exit(bool(lost or crossed))


if __name__ == "__main__":
    main()
