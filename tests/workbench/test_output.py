import json

import pytest

from pannier.core.errors import PannierError
from pannier.prompts.grammar import for_grammar
from pannier.prompts.output import load_schema, parse_schema
from tests.support.scripted import Say

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def test_the_model_is_told_the_schema_and_held_to_it(ask, ollama):
    ollama.say('{"city": "Leeds"}')
    assert ask("Where?", output_schema=SCHEMA).status == "done"
    assert ollama.requests[-1]["format"] == SCHEMA
    assert "city" in json.dumps(ollama.requests[-1]["messages"])


def test_a_tool_runs_and_then_the_answer_fits(ask, ollama, ledger):
    ollama.say(Say(calls=[("find_order", {"code": "A1"})]))
    ollama.respond = lambda body: '{"city": "Leeds"}' if body.get("format") == SCHEMA else "It is in Leeds."
    reply = ask("Where is order A1?", output_schema=SCHEMA)
    assert (ledger(), reply.status, json.loads(reply.text)) == (["find A1"], "done", {"city": "Leeds"})


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(Say('{"city": 3}'), "$.city"), (Say("Leeds"), "not JSON"), (Say('{"ci', done_reason="length"), "cut off")],
)
def test_an_answer_that_does_not_fit_is_kept_and_marked(ask, ollama, answer, cause):
    ollama.respond = lambda body: answer
    reply = ask("Where?", output_schema=SCHEMA)
    assert (reply.status, reply.text) == ("error", answer.text)
    assert cause in reply.error


@pytest.mark.parametrize(
    ("pattern", "text", "status"),
    [(r"^(\w+ ?)*$", "a" * 60 + "!", "error"), (r"^(\w+ ?)*$", "a b", "done"), ("^(?!a)", "ab", "error")],
)
def test_a_pattern_is_checked_without_backtracking(ask, ollama, pattern, text, status):
    ollama.respond = lambda body: json.dumps(text)
    assert ask("Name?", output_schema={"type": "string", "pattern": pattern}).status == status


def test_a_remote_reference_is_never_fetched(ask, ollama):
    fetched = []
    ollama.routes["/schema.json"] = lambda handler, body: (fetched.append(1), handler.send_json({}))
    ollama.say("{}")
    assert "Nothing is fetched" in ask("Where?", output_schema={"$ref": f"{ollama.url}/schema.json"}).error
    assert not fetched


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"type": }', "line 2"),
        ('{"type": "thing"}', r"wrong at \$.type"),
        ('{"city": "Leeds"}', "not a JSON schema"),
        ("[]", "not a JSON schema"),
        ('{"$ref": "#/$defs/gone"}', "not in it"),
        pytest.param('{"items":' * 200 + "{}" + "}" * 200, "nested", id="deep"),
    ],
)
def test_a_bad_schema_is_refused(text, cause):
    with pytest.raises(PannierError, match=cause):
        parse_schema(text, "s.json")


def test_a_schema_file_keeps_its_order_and_its_local_references(tmp_path):
    schema = {"properties": {"z": {"$ref": "#/$defs/a"}, "a": {}}, "$defs": {"a": {"type": "string"}}}
    (tmp_path / "s.json").write_text(json.dumps(schema), "utf-16")
    assert json.dumps(load_schema(tmp_path / "s.json")) == json.dumps(schema)


def test_the_grammar_gets_only_what_it_can_take():
    code = {"type": "string", "pattern": "^[A-Z]{2}$", "maxLength": 9}
    fields = {"pattern": code, "loose": {"type": "string", "pattern": "a", "maxLength": 5000}, "any": {"title": "x"}}
    taken = for_grammar({"type": "object", "properties": fields})["properties"]
    assert list(taken) == list(fields)
    assert (taken["pattern"], taken["loose"]) == (code, {"type": "string"})
    assert "number" in taken["any"]["type"]
