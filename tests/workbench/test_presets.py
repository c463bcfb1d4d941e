import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pannier.checks.cases import SUITES
from pannier.core.errors import PannierError
from pannier.core.settings import Settings
from pannier.prompts.presets import PRESETS, Preset, apply_preset, parse_preset, preset_names, save_preset

SHIPPED = ["general", "brainstorm", "computer-science", "extract", "support"]
WORDS = st.text() | st.sampled_from(["no", "null", "007", "1e3", "TRUE", " a\n\n", "~", "a: b", "\x85", "\r\n"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.builds(
        Preset,
        description=WORDS,
        system=WORDS,
        temperature=st.floats(0, 2),
        think=st.booleans(),
        tools=st.none() | st.lists(WORDS, max_size=3),
        output_schema=st.none() | st.dictionaries(WORDS, JSON, max_size=3),
    )
)
def test_any_preset_reads_back_as_it_was_written(preset):
    assert parse_preset(preset.text(), "p").model_dump_json() == preset.model_dump_json()


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_preset_has_checks_and_survives_export_and_import(user, name):
    exported = PRESETS.path(user, name).read_bytes()
    copy = PRESETS.add(user, f"{name}.yaml", exported)
    assert copy == f"{name}-2"
    assert PRESETS.load(user, copy) == PRESETS.load(user, name)
    assert PRESETS.path(user, copy).read_bytes() == exported
    assert SUITES.load(user, name).preset == name


def test_a_preset_replaces_all_but_the_model_and_the_context(user):
    extracting = apply_preset(user, "Extract", Settings(model="m", context=512))
    assert (extracting.model, extracting.context, extracting.preset, extracting.tools) == ("m", 512, "extract", ())
    assert apply_preset(user, "general", extracting).output_schema is None


def test_an_edit_covers_a_shipped_preset_for_one_user_until_it_is_deleted(engine, user):
    save_preset(user, "support", Preset(system="Mine."))
    save_preset(user, "../../Secret plan", Preset())
    assert PRESETS.load(user, "support").system == "Mine."
    assert "secret-plan" in preset_names(user)
    assert preset_names(engine.guest("guest")) == SHIPPED
    assert PRESETS.load(engine.guest("guest"), "support").system != "Mine."
    PRESETS.delete(user, "support")
    assert "support assistant" in PRESETS.load(user, "support").system


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(user, encoding):
    text = "pannier_preset: 1\r\nSystem: |\r\n  Grüß dich.\r\n  No.\r\nTop-P: 0.5\r\ndescription: no\r\n\r\n"
    name = PRESETS.add(user, "My Preset.YML", text.encode(encoding))
    assert PRESETS.load(user, name) == Preset(system="Grüß dich.\nNo.\n", top_p=0.5, description="no")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("trusted_tools: [change_plan]", "trusted_tools: no such field"),
        ("temperature: 0,7", "temperature"),
        ("system: a\nsystem: b", "line 3: system is given twice"),
        ("tools:\n\t- a", "line 3: YAML does not allow this tab"),
        ("system:\xa0a\nthink: no", "line 2: YAML does not allow this nonbreaking space"),
        ("system: [a", "line 2"),
        ("tools: &a [x]\nsystem: *a", "alias"),
        ("template: {{ message }}", "needs quotes"),
        ("template: Hello", "needs {{ message }}"),
        ("output_schema: {$ref: 'other.json'}", "Nothing is fetched"),
        pytest.param("tools: " + "[" * 1200, "nested", id="deep"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(user, text, cause):
    with pytest.raises(PannierError, match=cause):
        PRESETS.add(user, "bad.yaml", f"pannier_preset: 1\n{text}".encode())
    assert preset_names(user) == SHIPPED


@pytest.mark.parametrize(("text", "cause"), [("pannier_preset: 3", "upgrade"), ("", "not a preset"), ("- a", "not a")])
def test_a_file_of_another_format_is_refused(text, cause):
    with pytest.raises(PannierError, match=cause):
        parse_preset(text, "p")
