import copy
import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pannier.tools.schema import inline_references
from pannier.tools.tool import Tool
from pannier.tools.validate import validate

SCHEMA = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "n": {"type": "integer", "maximum": 10},
        "x": {"type": "number"},
        "on": {"type": "boolean"},
        "code": {"type": "string"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "size": {"enum": ["Small", "Large"], "type": "string"},
        "day": {"type": "string", "format": "date"},
        "owner": {"type": ["string", "null"]},
        "limit": {"anyOf": [{"type": "integer", "minimum": 1}, {"type": "null"}], "default": 5},
        "place": {"type": "object", "properties": {"floor": {"type": "integer"}}, "required": ["floor"]},
    },
}


def tool_with(schema):
    return Tool("sample", "", schema, run=None, from_mcp=True)


@pytest.mark.parametrize(
    ("sent", "mended"),
    [
        ({"n": "2", "x": "1.5", "on": "True"}, {"n": 2, "x": 1.5, "on": True}),
        ({"n": 2.0, "code": 7}, {"n": 2, "code": "7"}),
        ({"tags": '["a", 1]'}, {"tags": ["a", "1"]}),
        ({"tags": "a"}, {"tags": ["a"]}),
        ({"Size": " large"}, {"size": "Large"}),
        ({"n": None, "limit": None, "x": "", "size": "none", "day": "", "other": None}, {}),
        ({"place": '{"floor": "3"}'}, {"place": {"floor": 3}}),
        ({"arguments": {"n": 1}}, {"n": 1}),
    ],
)
def test_a_slip_with_one_meaning_is_mended_and_recorded(sent, mended):
    checked = validate(tool_with(SCHEMA), sent)
    assert (json.dumps(checked.arguments), checked.problem) == (json.dumps(mended), "")
    assert checked.repairs


def test_what_is_right_is_left_alone():
    sent = {"code": "007", "owner": None, "tags": ["null"], "x": 3}
    checked = validate(tool_with(SCHEMA), sent)
    assert (checked.arguments, checked.repairs, checked.problem) == (sent, [], "")


@pytest.mark.parametrize(
    ("sent", "said"),
    [
        ({"n": 2.5}, "n must be integer, not 2.5"),
        ({"n": True}, "n must be integer, not true"),
        ({"n": "1.000"}, "n must be integer"),
        ({"x": "1,5"}, "x must be number"),
        ({"x": "NaN"}, "x must be number"),
        ({"x": float("inf")}, "not finite"),
        ({"code": 3.10}, "code must be string"),
        ({"tags": "a, b"}, "tags must be array"),
        ({"n": 11}, "maximum of 10"),
        ({"limit": 0}, "minimum of 1"),
        ({"limit": "many"}, "limit must be integer or null"),
        ({"size": "huge"}, 'size must be one of "Small", "Large"'),
        ({"day": "01/02/2027"}, "day must be YYYY-MM-DD"),
        ({"day": "86400"}, "day must be YYYY-MM-DD"),
        ({"place": {}}, "place.floor is missing"),
        ({"dry_run": True}, "there is no argument dry_run (it takes n, x,"),
        ({"code": "x" * 1_000_001}, "over 1,000,000 characters"),
        ({"tags": "[" * 100_000}, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_guess_is_refused_in_words_that_name_the_mistake(sent, said):
    assert said in validate(tool_with(SCHEMA), sent).problem


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.fixed_dictionaries({"floor": inner}) | inner.map(json.dumps),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.dictionaries(st.sampled_from([*SCHEMA["properties"], "N", "other"]), VALUES, max_size=2))
def test_whatever_passes_fits_the_schema_and_needs_no_second_repair(sent):
    before = copy.deepcopy(sent)
    checked = validate(tool_with(SCHEMA), sent)
    assert json.dumps(sent) == json.dumps(before)
    if not checked.problem:
        jsonschema.validate(checked.arguments, SCHEMA)
        assert validate(tool_with(SCHEMA), checked.arguments).repairs == []
        assert bool(checked.repairs) == (json.dumps(checked.arguments) != json.dumps(sent))


@pytest.mark.parametrize("odd", [True, {"pattern": r"\p{L}+"}, {"type": "text"}, {"$ref": "#/nowhere"}, {}])
def test_a_servers_odd_schema_neither_blocks_a_call_nor_hides_another_mistake(odd):
    tool = tool_with({"type": "object", "properties": {"odd": odd, "n": {"type": "integer"}}})
    assert validate(tool, {"odd": "word", "n": 1}).problem == ""
    assert "n must be integer" in validate(tool, {"odd": "word", "n": "x"}).problem
    assert isinstance(tool.definition()["function"]["parameters"]["properties"]["odd"], dict)


def test_references_that_loop_are_cut_and_those_that_multiply_are_refused():
    def web(size):
        links = {"type": "object", "properties": {f"p{n}": {"$ref": f"#/$defs/{n}"} for n in range(size)}}
        return links | {"$defs": {str(n): links for n in range(size)}}

    assert inline_references(web(1))["properties"]["p0"]["properties"]["p0"] == {"type": "object"}
    with pytest.raises(ValueError, match="too large"):
        inline_references(web(12))


RICH = '''
    import datetime, enum
    from typing import Annotated, Literal
    from pydantic import BaseModel, Field, field_validator

    class Speed(enum.Enum):
        SLOW = "slow"
        FAST = "fast"

    class Address(BaseModel):
        town: str = Field(description="Where it goes.")
        floor: int | None = None

        @field_validator("town")
        @classmethod
        def is_served(cls, town):
            if town == "Atlantis":
                raise ValueError("we do not go there")
            return town

    @tool
    def send(
        to: Address | None,
        day: datetime.date,
        title: Annotated[str, "Its name."] = "",
        count: Annotated[int, Field(ge=1, le=5)] = 1,
        speed: Speed = Speed.SLOW,
        schema: Literal["a"] = "a",
        weight: float = Field(2.5, gt=0, description="In kilos."),
    ):
        """Sends a parcel.

        Args:
            count: How many.
        """
        return repr((to, day, count, speed, weight))
'''


def test_inner_fields_limits_and_defaults_reach_the_model_and_a_nested_call_runs(write, start, ollama):
    write(RICH)
    [call] = start(("send", {"to": {"town": "Leeds", "floor": "2"}, "day": "2027-03-01", "speed": "FAST"})).wait().calls
    assert call.result == "(Address(town='Leeds', floor=2), datetime.date(2027, 3, 1), 1, <Speed.FAST: 'fast'>, 2.5)"
    told = ollama.requests[0]["tools"][0]["function"]
    fields = told["parameters"]["properties"]
    assert (told["description"], told["parameters"]["required"]) == ("Sends a parcel.", ["to", "day"])
    assert fields["to"]["anyOf"][0]["properties"] == {
        "town": {"type": "string", "description": "Where it goes."},
        "floor": {"type": "integer"},
    }
    assert [fields[name]["description"] for name in ("count", "day", "title", "weight")] == [
        "How many. (at least 1, at most 5, default 1)",
        "(YYYY-MM-DD)",
        "Its name.",
        "In kilos. (above 0, default 2.5)",
    ]
    assert (fields["speed"]["enum"], fields["schema"]["enum"]) == (["slow", "fast"], ["a"])


def test_limits_and_a_models_own_validators_are_enforced(write, run):
    write(RICH)
    assert "maximum of 5" in run("send", to=None, day="2027-03-01", count=6).result
    assert "we do not go there" in run("send", to={"town": "Atlantis"}, day="2027-03-01").result


def test_a_schema_that_is_a_choice_at_its_root_offers_its_fields():
    def form(action, **more):
        return {"properties": {"action": {"const": action}, **more}, "required": ["action", *more]}

    schema = {"type": "object", "anyOf": [form("get", id={"type": "integer"}), form("find", text={"type": "string"})]}
    tool = Tool("items", "", schema, None)
    assert tool.definition()["function"]["parameters"] == {
        "type": "object",
        "properties": {"action": {"enum": ["get", "find"]}, "id": {"type": "integer"}, "text": {"type": "string"}},
        "required": ["action"],
    }
    checked = validate(tool, {"action": "get", "id": "7"})
    assert (checked.arguments, checked.problem) == ({"action": "get", "id": 7}, "")
    assert "id is missing" in validate(tool, {"action": "get"}).problem


def test_a_pattern_that_backtracks_for_ever_is_still_checked():
    tool = Tool("find", "", {"type": "object", "properties": {"code": {"pattern": "^(a+)+$"}}}, None)
    assert "does not match" in validate(tool, {"code": "a" * 99 + "b"}).problem
    assert validate(tool, {"code": "aaa"}).problem == ""


def test_fields_are_offered_from_a_nullable_form_and_from_joined_parts():
    joined = {"allOf": [{"properties": {name: {"type": "string"}}} for name in "ab"]}
    schema = {"anyOf": [{"type": ["object", "null"], "properties": {"to": joined}}]}
    told = Tool("send", "", schema, None).definition()["function"]["parameters"]
    assert list(told["properties"]["to"]["properties"]) == ["a", "b"]
