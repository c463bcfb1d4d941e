import csv
import io
import json
import random
import time

import pandas as pd
import pytest

from pannier.core.messages import Call, Chat
from pannier.core.secrets import remember
from pannier.core.settings import Settings
from pannier.store import Store
from pannier.store.tool_log import Filter, Place
from pannier.tools.log import as_csv, as_jsonl


@pytest.fixture
def store(home):
    store = Store(home)
    yield store
    store.close()


def log(store, name="look", place=None, **fields):
    """Records a call as the gate does: as it starts, and as it ends."""
    call = Call(name=name, **{"status": "ok", "result": "fine"} | fields)
    row = store.tool_log.add(call, place or Place(), "running")
    store.tool_log.update(row, call, call.status)
    return row


def test_pages_hold_every_call_once_and_the_figures_agree_with_pandas(store):
    chance = random.Random(1)
    made = [
        {"name": chance.choice("abc"), "status": chance.choice(["ok", "ok", "error"]), "seconds": chance.random()}
        for _ in range(250)
    ]
    ids = [log(store, **fields) for fields in made]
    history, seen = store.tool_log.calls(), []
    while page := history.page(seen[-1] if seen else None):
        seen += [row["id"] for row in page]
    assert seen == ids[::-1]
    frame = pd.DataFrame(made)
    assert history.choices("tool") == ["a", "b", "c"]
    for figures in history.figures():
        calls = frame[frame.name == figures.tool]
        assert (figures.calls, figures.errors) == (len(calls), (calls.status == "error").sum())
        assert (calls.seconds <= figures.p50).mean() >= 0.5 > (calls.seconds < figures.p50).mean()
        assert (calls.seconds <= figures.p95).mean() >= 0.95 > (calls.seconds < figures.p95).mean()


def test_filters_and_a_deleted_chat(store):
    chat = store.chats.add(Chat(settings=Settings(), title="Élodie's orders"))
    first = log(store, place=Place(chat.id, None, "small"), arguments={"q": "100%"})
    second = log(store, "save", status="error")

    def found(**wanted):
        return [row["id"] for row in store.tool_log.calls(Filter(**wanted)).page()]

    assert found(tool="save") == found(status="error") == [second]
    assert found(model="small") == found(text="%") == found(text="ORDERS") == [first]
    assert found(since=time.time() + 60) == found(tool="save", model="small") == []
    store.chats.delete(chat.id)
    assert (found(), [figures.tool for figures in store.tool_log.calls().figures()]) == ([second], ["save"])
    store.chats.restore(chat.id)
    assert found() == [second, first]


def test_search_ignores_case_and_accents_and_takes_text_as_typed(store):
    row = log(store, arguments={"who": "ÉLAN", "path": "C:\\temp", "said": 'a "b"'}, result="Отчёт за März")
    log(store)
    for text in ("élan", "e\u0301lan", "elan", "c:\\Temp", '"b"', "отчёт", "MÄRZ"):
        assert [found["id"] for found in store.tool_log.calls(Filter(text=text)).page()] == [row], text


def test_csv_holds_no_formula_and_jsonl_is_exact(store):
    results = ["=1+1", " @SUM(A1)", "-2", "\t+3", "a;=1", 'plain, "quoted"\né\u2028', "x" * 40_000]
    for result in results:
        log(store, result=result, arguments={"n": 1}, repairs=["a", "b"])
    history = store.tool_log.calls()
    cells = [row["result"] for row in csv.DictReader(io.StringIO(as_csv(history).decode("utf-8-sig"), newline=""))]
    assert cells[:6] == ["'=1+1", "' @SUM(A1)", "'-2", "\t'+3", "a;'=1", results[5]]
    assert len(cells[6]) < 32_767 and "cut here" in cells[6]
    lines = [json.loads(line) for line in as_jsonl(history).decode().splitlines()]
    assert [line["result"] for line in lines] == results
    assert (lines[0]["arguments"], lines[0]["repairs"]) == ({"n": 1}, ["a", "b"])


def test_a_secret_in_the_arguments_is_not_stored(store):
    remember('s"cret')
    log(store, arguments={"auth": [{"key": 's"cret'}]})
    assert json.loads(as_jsonl(store.tool_log.calls()))["arguments"] == {"auth": [{"key": "[hidden]"}]}


def test_an_endless_name_from_a_model_does_not_swamp_the_log(engine, write, start):
    write("\n@tool\ndef look(text: str): ...")
    reply = start(("look", {"text": "fine"}), ("x" * 100_000, {})).wait(60)
    assert [call.status for call in reply.calls] == ["ok", "error"]
    assert len(engine.owner.store.tool_log.calls().page()[0]["tool"]) <= 256
