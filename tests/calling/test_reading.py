import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pannier.calling.figures import Source, trace
from pannier.calling.probabilities import logprob_of
from pannier.calling.screen import Screen
from pannier.core.messages import Call, Message, Round
from pannier.core.requests import Ending
from pannier.prompts.thinking import ThinkingSplitter
from pannier.servers.base import Chunk
from pannier.tools.tool import Tool
from pannier.tools.written import python_text, read_calls

seeded = settings(derandomize=True, deadline=None, max_examples=60)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)
TOOLS = [Tool("add", "Adds.", {"type": "object", "properties": {"a": {}, "b": {}}}, run=None)]


@seeded
@given(st.lists(st.sampled_from(["<", "tool_call>", "[", "{", '"name"', "```", " ", "a", "add("]), max_size=12))
def test_the_screen_loses_nothing_but_leading_space(chunks):
    shown = []
    screen = Screen(TOOLS, shown.append)
    for chunk in chunks:
        screen.feed(chunk)
    screen.release()
    assert "".join(shown) == "".join(chunks).lstrip()


@seeded
@given(st.dictionaries(st.sampled_from("ab"), values))
def test_a_call_is_read_whole_or_not_at_all(arguments):
    for text in (json.dumps({"name": "add", "arguments": arguments}), python_text("add", arguments)):
        assert [call.arguments for call in read_calls(text, TOOLS, "recovered")] == [arguments]
        assert not any(read_calls(text[:end], TOOLS, "recovered") for end in range(len(text)))


@seeded
@given(st.sets(st.integers(0, 40)))
def test_thinking_is_parted_from_the_answer_wherever_the_stream_is_cut(cuts):
    text, splitter, whole = "<think>a < b</think>\n\nHello <think>", ThinkingSplitter(), Chunk()
    places = [0, *sorted(cuts), len(text) + 9]
    for piece in [
        *(Chunk(text[start:end]) for start, end in pairwise(places)),
        Chunk(ending=Ending()),
    ]:
        whole.add(splitter.split(piece))
    assert (whole.thinking, whole.text) == ("a < b", "Hello <think>")


def test_probabilities_are_used_though_the_server_stripped_a_fence_from_the_text():
    tokens = [("```", -9), ("json", -9), ("\n", 0), ('["', 0), ("add", -0.5), ('"]', 0)]
    answer = Chunk('["add"]', logprobs=[{"token": text, "logprob": logprob} for text, logprob in tokens])
    assert logprob_of(answer, 2, "add") == -0.5


def marks(answer, result, *, has_call=True):
    rounds = [Round(calls=[Call(name="get", result=result)])] * has_call
    reply = Message(chat_id="", role="assistant", text=answer, rounds=rounds)
    return {answer[one.start : one.end]: bool(one.source) for one in trace(reply, [Source("Result of get", result)])}


@pytest.mark.parametrize(
    ("answer", "result", "expected"),
    [
        ("It costs $412.00, not 41.", '{"total": 412.0}', {"412.00": True, "41": False}),
        ("Es sind 1.234,50 € oder 1 235 €.", "1234.5", {"1.234,50": True, "1 235": True}),
        ("Ask Ida Berg about TX-12, not TX-1.", "Ida Berg, tx-12", {"TX-12": True, "TX-1": False}),
        ("It is Ida Berg's, or Tom's.", "Ida Berg", {"Ida Berg": True}),
        ("Write to bo@x.test or b@x.test", "bo@x.test", {"bo@x.test": True, "b@x.test": False}),
        (
            "There are 2:\n1. on 5 May 2026\n```\nx = 99\n```",
            '["2026-05-05", "b"]',
            {"2": True, "5": True, "2026": True},
        ),
        ("Together 850.", "[585,265]", {"850": False}),
    ],
)
def test_figures_are_traced_or_marked(answer, result, expected):
    assert marks(answer, result) == expected


def test_nothing_is_marked_in_a_turn_with_nothing_to_go_by():
    assert marks("In 1969, for 731.", "card 731", has_call=False) == {"731": True}
