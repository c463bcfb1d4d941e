"""Data folders as they are after long use."""

import random
import time
from pathlib import Path

from pannier.core.messages import Chat, Message, Usage
from pannier.core.settings import Settings
from pannier.store import Store

SETTINGS = Settings(model="native:latest")
TOOLS = ("get_current_time", "find_customer_by_email", "change_plan", "calculate", "read_file", "search_files")
WORDS = "index table order customer import test price parcel query schema backup column report export".split()  # noqa: SIM905


def _sentence(chance: random.Random, length: int) -> str:
    return " ".join(chance.choices(WORDS, k=length)).capitalize() + f" {chance.randrange(10**6)}."


def _add_turns(store: Store, chat_id: str, turns: int, chance: random.Random) -> None:
    last = None
    for _ in range(turns):
        question = store.messages.add(Message(chat_id=chat_id, parent_id=last, role="user", text=_sentence(chance, 12)))
        text = f"{_sentence(chance, 25)}\n\n- **{_sentence(chance, 5)}**\n- {_sentence(chance, 15)}"
        usage = Usage(prompt_tokens=900, reply_tokens=70, write_seconds=5, first_token_seconds=0.5)
        reply = Message(chat_id=chat_id, parent_id=question.id, role="assistant", text=text, usage=usage)
        last = store.messages.add(reply.model_copy(update={"settings": SETTINGS})).id
    store.chats.move_head(chat_id, last or 0)


def add_chat(home: Path, title: str, messages: int) -> str:
    store = Store(home)
    with store.transaction():
        chat_id = store.chats.add(Chat(settings=SETTINGS, title=title)).id
        _add_turns(store, chat_id, messages // 2, random.Random(messages))
    store.close()
    return chat_id


def _fill_log(home: Path, calls: int) -> None:
    """Writes a log with ten calls to a chat, one chat of which is deleted."""
    chance, store, now = random.Random(0), Store(home), time.time()
    with store.transaction() as db:
        chats = [store.chats.add(Chat(settings=Settings(), title=f"Chat {n}")).id for n in range(calls // 10)]
        store.chats.delete(chats[0])
        for n in range(calls):
            status = chance.choices(("ok", "error", "denied"), (90, 8, 2))[0]
            seconds = None if status == "denied" else chance.lognormvariate(-4, 1)
            row = n + 1, now - (calls - n) * 60, chats[n // 10], chance.choice(TOOLS), status, seconds, f'{{"n": {n}}}'
            db.execute(
                "INSERT INTO tool_calls VALUES (?, ?, ?, NULL, 'native:latest', ?, 'native', ?, ?, 400, '', ?, '')", row
            )
            db.execute("INSERT INTO tool_results VALUES (?, '', ?)", (n + 1, "word " * 80))
    store.close()


def fill(home: Path, chats: int, tools: int) -> Path:
    """Writes chats of six messages and ten logged calls each. Returns a folder with that many tools."""
    _fill_log(home, chats * 10)
    store, chance = Store(home), random.Random(0)
    with store.transaction():
        for chat in store.chats.recent(chats):
            _add_turns(store, chat.id, 3, chance)
        for number, chat in enumerate(store.chats.recent(40)):
            store.chats.move_to_folder(chat.id, f"Folder {number % 4}")
    store.close()
    plugins = home / "many_plugins"
    plugins.mkdir()
    for number in range(tools):
        (plugins / f"tool_{number}.py").write_text(
            f'from pannier import tool\n\n\n@tool\ndef find_{number}(code: str) -> str:\n    """Finds record {number}.'
            '\n\n    Args:\n        code: Its code.\n    """\n    return code\n'
        )
    (plugins / "change.py").write_text(
        'from pannier import tool\n\n\n@tool(writes=True)\ndef change(code: str) -> str:\n    return "Changed"\n'
    )
    return plugins
