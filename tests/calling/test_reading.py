import json

from hypothesis import given, settings
from hypothesis import strategies as st

from pannier.calling.leaks import Screen, read_calls
from pannier.calling.proposal import read_proposals
from pannier.calling.words import identifiers, stems
from pannier.servers.base import Chunk

seeded = settings(derandomize=True, deadline=None, max_examples=60)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)


@seeded
@given(st.lists(st.sampled_from(["<", "tool_call>", "[", "{", '"name"', "```", " ", "a"]), max_size=12))
def test_the_screen_loses_nothing(chunks):
    shown = []
    screen = Screen(shown.append)
    for chunk in chunks:
        screen.feed(chunk)
    screen.release()
    assert "".join(shown) == "".join(chunks)


@seeded
@given(st.dictionaries(st.text(max_size=4), values, max_size=3), st.sampled_from([None, 2]))
def test_a_call_is_read_whole_or_not_at_all(arguments, indent):
    text = json.dumps([{"name": "add", "arguments": arguments}], indent=indent)
    [proposal] = read_proposals(Chunk(text, logprobs=[{"token": sign, "logprob": 0} for sign in text]))
    assert (proposal.call.arguments, proposal.value_chances.keys()) == (arguments, arguments.keys())
    for end in range(text.rindex("}")):
        assert read_proposals(Chunk(text[:end])) == read_calls(text[:end], [], "recovered") == []


def test_words_and_codes_are_found_in_other_scripts():
    assert identifiers("请查询订单AB-12的状态") == ["AB-12"]
    assert stems("查询订单") & stems("列出订单")
    assert stems("Покажи заказы") & stems("список заказов")
