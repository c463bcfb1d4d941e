import io
import json
import random
import zipfile

import pytest

from pannier.chat.conversation import Conversation
from pannier.core.errors import PannierError
from pannier.export.formats import FORMATS
from tests.export.contents import dump, imported

DAY = 1_700_000_000


def chatgpt(*rows, open_id=None, chat_id="c1"):
    """Each row is an id, its parent, a role, and a text or the message's fields."""
    mapping = {"root": {"message": None, "parent": None}}
    for number, (key, parent, role, said) in enumerate(rows):
        fields = {"content": {"content_type": "text", "parts": [said]}} if isinstance(said, str) else said
        mapping[key] = {"parent": parent, "message": {"author": {"role": role}, "create_time": DAY + number} | fields}
    times = {"create_time": DAY, "update_time": DAY + 99}
    return {"id": chat_id, "title": "Trains", "mapping": mapping, "current_node": open_id} | times


MARK = "\ue200cite\ue202turn0search1\ue201"
TRAINS = [
    ("hidden", "root", "system", "You are ChatGPT."),
    ("q", "hidden", "user", {"content": {"parts": [{"content_type": "image_asset_pointer"}, "When is the train?"]}}),
    ("think", "q", "assistant", {"content": {"content_type": "thoughts", "thoughts": [{"content": "Look it up."}]}}),
    ("call", "think", "assistant", {"recipient": "python", "content": {"content_type": "code", "text": "print(9)"}}),
    ("result", "call", "tool", {"content": {"content_type": "execution_output", "text": "9"}}),
    (
        "a",
        "result",
        "assistant",
        {
            "content": {"parts": [f"At nine. {MARK}"]},
            "metadata": {
                "model_slug": "gpt-4o",
                "content_references": [{"matched_text": " ", "alt": ""}, {"matched_text": MARK, "alt": "(rail.test)"}],
            },
        },
    ),
    ("retry", "q", "assistant", "No idea."),
]
CLAUDE = {
    "uuid": "c2",
    "name": "",
    "created_at": "2023-11-14T22:13:20Z",
    "chat_messages": [
        {
            "uuid": "1",
            "sender": "human",
            "text": "Chart my budget",
            "attachments": [{"file_name": "budget.xlsx", "extracted_content": "Rent 900"}],
            "files": [{"file_name": "budget.xlsx"}, {"file_name": "photo.png"}],
        },
        {
            "uuid": "2",
            "sender": "assistant",
            "text": "This block is not supported.",
            "content": [
                {"type": "text", "text": "Here it is."},
                {"type": "tool_use", "name": "artifacts", "input": {"content": "<svg/>"}},
                {"type": "tool_result", "content": [{"type": "text", "text": "OK"}]},
                {"type": "text", "text": "Rent is most of it \ud83d"},
            ],
        },
        {"uuid": "3", "sender": "human", "text": "Hello?"},
        {"uuid": "4", "sender": "human", "text": "Still there?"},
    ],
}
MARKED = (
    '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> a &lt; b\n</details>\n'
    '<details type="tool_calls" name="weather" arguments="{&quot;city&quot;: &quot;Oslo&quot;}" '
    'result="&quot;rain&quot;">\n<summary>Tool Executed</summary>\n</details>\nIt rains.'
)
OUTPUT = [
    {"type": "reasoning", "content": [{"text": "a < b"}]},
    {"type": "function_call", "name": "weather", "arguments": '{"city": "Oslo"}'},
    {"type": "function_call_output", "output": [{"text": "rain"}]},
    {"type": "message", "content": [{"text": "It rains."}]},
]


def open_webui(**reply):
    messages = {
        "a": {"parentId": "q", "role": "assistant", "model": "qwen3", "timestamp": DAY + 1} | reply,
        "q": {"parentId": None, "role": "user", "content": "Weather?", "timestamp": DAY},
    }
    chat = {"params": {"system": "Be dry."}, "history": {"messages": messages, "currentId": "a"}}
    return {"id": "c3", "title": "Oslo", "created_at": DAY * 1000, "pinned": True, "chat": chat}


def branch(store, chat_id):
    return store.messages.branch(store.chats.get(chat_id).head_id)


def test_a_chatgpt_zip_keeps_dates_branches_and_steps_and_lists_the_rest(other):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("export/conversations-000.json", json.dumps([{"title": "Broken", "mapping": 3}, chatgpt()]))
        archive.writestr("export/conversations-001.json", json.dumps([chatgpt(*TRAINS, open_id="a")]))
        archive.writestr("export/message_feedback.json", '[{"rating": "up"}]')
    result = imported(other, file.getvalue())
    assert result.summary == "Imported 1 chat from ChatGPT."
    assert result.left_out == ["1 empty chat, 1 image", "1 chat that could not be read: “Broken”", "ratings"]
    chat, (question, reply) = other.chats.get(result.chat_id), branch(other, result.chat_id)
    assert (chat.title, chat.created, chat.updated, question.created) == ("Trains", DAY, DAY + 99, DAY + 1)
    assert (question.text, reply.text, reply.settings.model) == ("When is the train?", "At nine. (rail.test)", "gpt-4o")
    assert (reply.rounds[0].thinking, reply.calls[0].name, reply.calls[0].result) == ("Look it up.", "python", "9")
    assert reply.notices == ["Not imported from ChatGPT: 1 image."]
    assert [other.messages.get(one).text for one in other.messages.versions(reply)] == [reply.text, "No idea."]
    assert [one.id for one in other.chats.search("idea", 9)] == [chat.id]


def test_a_later_export_adds_only_what_is_new_and_a_chat_can_be_continued(engine, store, ollama):
    chat_id = imported(store, [chatgpt(*TRAINS, open_id="a")]).chat_id
    before = dump(store)
    assert imported(store, [chatgpt(*TRAINS, open_id="a")]).present == 1 and dump(store) == before
    later = [*TRAINS, ("q2", "a", "user", "And back?"), ("a2", "q2", "assistant", "At five.")]
    assert imported(store, [chatgpt(*later, open_id="a2")]).messages == 2
    reply = Conversation(engine, engine.owner, chat_id).send("Thanks", store.chats.get(chat_id).settings).wait(60)
    assert reply.status == "done" and "At five." in json.dumps(ollama.requests[-1])
    assert imported(store, [chatgpt(*later, ("q3", "a2", "user", "Price?"), open_id="q3")]).extended == 1
    assert store.chats.get(chat_id).head_id == reply.id


def test_a_claude_chat_keeps_artifacts_and_the_text_of_files(other):
    result = imported(other, json.dumps([CLAUDE]).encode("utf-16"))
    question, reply, unanswered, blank = branch(other, result.chat_id)
    assert (other.chats.get(result.chat_id).title, question.created) == ("Chart my budget", DAY)
    assert (reply.rounds[0].text, reply.calls[0].arguments) == ("Here it is.", {"content": "<svg/>"})
    assert (reply.text, unanswered.text, blank.status) == ("Rent is most of it ?", "Hello?\n\nStill there?", "stopped")
    file = other.attachments.file(result.chat_id, question.attachments[0].id)
    assert [one.text for one in other.attachments.passages(file)] == ["Rent 900"]
    assert result.left_out == ["1 attached file"]
    assert imported(other, [CLAUDE]).present == 1


@pytest.mark.parametrize("export", [[open_webui(content=MARKED)], open_webui(content="", output=OUTPUT)])
def test_open_webui_chats_of_both_forms(other, export):
    chat = other.chats.get(imported(other, export).chat_id)
    _, reply = branch(other, chat.id)
    assert (chat.created, chat.settings.system, other.chats.listing(chat.id).pinned) == (DAY, "Be dry.", True)
    assert (reply.rounds[0].thinking, reply.text) == ("a < b", "It rains.")
    assert [(call.name, call.arguments, call.result) for call in reply.calls] == [("weather", {"city": "Oslo"}, "rain")]


@pytest.mark.parametrize("seed", range(15))
def test_any_tree_comes_in_as_turns_with_every_text(other, seed):
    chance, rows = random.Random(seed), []
    for number in range(25):
        parent = chance.choice([row[0] for row in rows[-3:]] or ["root"])
        rows.append((f"n{number}", parent, chance.choice(["user", "assistant", "system"]), f"<{number}>"))
    chat_id = imported(other, [chatgpt(*rows)]).chat_id
    messages = {one.id: one for one in other.messages.all(chat_id)}
    for one in messages.values():
        assert one.role != (messages[one.parent_id].role if one.parent_id else "assistant")
        assert one.role == "assistant" or any(child.parent_id == one.id for child in messages.values())
    assert all(any(row[3] in one.text for one in messages.values()) for row in rows if row[2] != "system")
    assert imported(other, [chatgpt(*rows)]).messages == 0


def test_a_wrong_value_anywhere_spoils_at_most_its_own_chat(other):
    def places(value):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield value, key
            if isinstance(inner, dict | list):
                yield from places(inner)

    chance = random.Random(3)
    chats = json.loads(json.dumps([chatgpt(*TRAINS), CLAUDE, open_webui(content=MARKED), open_webui(output=OUTPUT)]))
    for holder, key in chance.sample(list(places(chats)), 150):
        kept, holder[key] = holder[key], chance.choice([None, -1, 10**30, 1e300, "", "q", [], {}, [[1]], True])
        assert imported(other, chats).chats >= 2
        for chat_id in other.archive.chat_ids():
            assert FORMATS["markdown"].write(other, other.chats.get(chat_id))
            other.chats.purge(chat_id)
        holder[key] = kept


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not valid JSON"),
        (b"PK\3\4", "zip file cannot be read"),
        (b'[{"name": "x"}]', "nor an export"),
        (json.dumps([chatgpt(*TRAINS), CLAUDE]).encode()[:-50], "1 chat before that came in"),
    ],
    ids=["empty", "zip", "unknown", "cut"],
)
def test_a_bad_file_is_refused_with_the_cause(other, data, cause):
    with pytest.raises(PannierError, match=cause):
        imported(other, data)


def test_a_zip_that_would_unpack_past_the_limit_is_refused(other, monkeypatch):
    monkeypatch.setattr("pannier.export.importing.MAX_MEGABYTES", 1)
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(3):
            archive.writestr(f"conversations-{number}.json", json.dumps([CLAUDE]) + " " * 400_000)
    with pytest.raises(PannierError, match="1 MB of JSON"):
        imported(other, file.getvalue())
    assert not other.chats.recent(1)
