import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pannier.core.errors import PannierError
from pannier.core.settings import Settings
from pannier.prompts import sandbox
from pannier.prompts.templates import TEMPLATES, command_for, compiled, expand


def test_the_chat_keeps_what_was_typed_and_sends_the_filled_template(ask, ollama, user):
    typed = '/translate language="Old Norse" {{ 7 * 7 }} x=1'
    reply = ask(typed, template="<{{ message }}>")
    question = user.store.messages.get(reply.parent_id)
    assert question.text == typed
    assert question.sent == "<Translate this text into Old Norse. Reply with the translation only.\n\n{{ 7 * 7 }} x=1>"
    assert ollama.requests[-1]["messages"][-1]["content"] == question.sent


@pytest.mark.parametrize("text", ["/etc/hosts is what?", "/explain/this", "/usr", "/", "/ explain", "a /explain b"])
def test_other_text_with_a_slash_is_sent_as_typed(user, text):
    assert expand(user, text, Settings()) == text


def test_a_missing_value_is_named_with_an_example(user):
    with pytest.raises(PannierError, match=r"needs text; type it like this: /translate \.\.\."):
        expand(user, "/translate language=French", Settings())


def test_conditions_and_loops(user):
    TEMPLATES.write(
        user, "list", "{% if title %}{{ title | upper }}:{% endif %}{% for x in items | lines %}[{{ x }}]{% endfor %}"
    )
    assert expand(user, "/list a\n\nb", Settings()) == "[a][b]"
    assert expand(user, "/List title=go a", Settings()) == "GO:[a]"


def test_the_form_types_a_command_that_gives_its_preview(user):
    TEMPLATES.write(user, "pair", "{{ a }}|{{ b }}")
    template = TEMPLATES.load(user, "pair")
    text = st.text(' a="\\\nb{é\x1c', min_size=1)

    @settings(derandomize=True, deadline=None, database=None)
    @given(text, text)
    def holds(a, b):
        assert expand(user, command_for("pair", template, {"a": a, "b": b}), Settings()) == f"{a}|{b}"

    holds()


@pytest.mark.parametrize(
    "line",
    [
        "{{ text",
        "{{ text.__class__ }}",
        "{{ range(9) }}",
        "{{ 'a' * 10 ** 9 }}",
        "{% include 'x' %}",
        "{% set a = text %}",
        "{{ text | center(9) }}",
        "{{ text | upper(1) }}",
        "{% for a in text %}{% endfor %}",
        "{{ self }}",
    ],
)
def test_a_bad_template_is_refused_with_its_line(line):
    with pytest.raises(PannierError, match="line 2"):
        compiled(f"Fine.\n{line}")


@pytest.mark.parametrize(("body", "cause"), [("", "ran for over"), ("{{ text }}" * 50, "characters")])
def test_a_template_is_bounded_in_time_and_output(monkeypatch, body, cause):
    monkeypatch.setattr(sandbox, "MAX_SECONDS", 0.1)
    source = "{% for a in text | lines %}" * 4 + body + "{% endfor %}" * 4
    with pytest.raises(PannierError, match=cause):
        compiled(source).render({"text": "line\n" * 5000})
