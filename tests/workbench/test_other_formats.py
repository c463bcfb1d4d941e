import pytest

from pannier.core.errors import PannierError
from pannier.core.settings import Settings
from pannier.prompts.other_formats import import_preset, to_modelfile
from pannier.prompts.presets import Preset, apply_preset, load_preset, preset_names, save_preset
from pannier.prompts.templates import expand
from pannier.store import Store
from pannier.store.user import User

MODELFILE = '''\
# A comment
from llama3.2:3b
TEMPLATE """{{ .System }}
SYSTEM is not an instruction here
"""
PARAMETER temperature 0.8
PARAMETER num_predict -1
PARAMETER stop "<|end|>"
SYSTEM "You are "Ada".
# Not a comment
Be kind."

MESSAGE user Hi?
MESSAGE assistant """Hello."""
'''
PROMPTY = """\
---
description: Helps campers.
model:
  parameters: {max_tokens: 128, temperature: 0.5}
inputs:
  - {name: name, default: Kim}
---
system:
You help {{name}} with {{ topic }}.
{% for item in history %}
{{item.role}}:
{{item.content}}
{% endfor %}
user:
{{name}} asks: {{question}}
"""


@pytest.fixture
def user(home):
    return User("owner", Store(home))


def imported(user, file_name, data):
    name, notes = import_preset(user, file_name, data)
    return name, load_preset(user, name), " ".join(notes)


@pytest.mark.parametrize(
    "data", [MODELFILE.encode(), MODELFILE.replace("\n", "\r\n").encode("utf-16")], ids=["plain", "windows"]
)
def test_a_modelfile_becomes_a_preset_and_says_what_it_lost(user, data):
    name, preset, notes = imported(user, "Modelfile.ada", data)
    assert (name, preset.model, preset.temperature) == ("ada", "llama3.2:3b", 0.8)
    assert preset.system == 'You are "Ada".\n# Not a comment\nBe kind.\n\nExamples:\nUser: Hi?\nAssistant: Hello.'
    assert "TEMPLATE, num_predict, stop" in notes


@pytest.mark.parametrize("system", ["", 'Say "aye"', '"""a""" b\n\nFROM x', "हिन्दी\n# a"])
def test_a_preset_comes_back_from_its_modelfile(user, system):
    preset = Preset(system=system, temperature=1.15, max_tokens=99, model="qwen3")
    assert imported(user, "Modelfile", to_modelfile(preset, "other").encode()) == ("modelfile", preset, "")


def test_no_system_prompt_can_add_an_instruction_to_a_modelfile(user):
    text = to_modelfile(Preset(system='a"""\nFROM evil\nSYSTEM """b'), "good")
    assert imported(user, "Modelfile", text.encode())[1].model == "good"


def test_a_prompty_file_becomes_a_system_prompt_and_a_template(user):
    name, preset, notes = imported(user, "camp.prompty", PROMPTY.encode())
    assert (preset.system, preset.max_tokens, preset.description) == (
        "You help Kim with [topic].",
        128,
        "Helps campers.",
    )
    assert expand(user, "Why?", apply_preset(user, name, Settings())) == "Kim asks: Why?"
    assert "name, topic" in notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [('FROM a\n\nSYSTEM """open', "line 3"), ("---\na: [\n---\n", "cannot be read"), ("hi", "is not a")],
)
def test_a_bad_file_is_refused_and_adds_nothing(user, text, cause):
    before = preset_names(user)
    with pytest.raises(PannierError, match=cause):
        import_preset(user, "file", text.encode())
    assert preset_names(user) == before


def test_neither_an_import_nor_a_guest_can_name_a_library(user):
    assert imported(user, "a.yaml", Preset(library="/home").text().encode())[1].library == ""
    save_preset(user, "mine", Preset(library="/home"))
    assert [load_preset(one, "mine").library for one in (user, User("guest", user.store))] == ["/home", ""]


@pytest.mark.parametrize("name", ["हिन्दी-सहायक", "ผู้ช่วย", "مُسَاعِد"])
def test_a_name_keeps_its_marks(user, name):
    assert import_preset(user, f"{name}.yaml", Preset().text().encode())[0] == name
    assert name in preset_names(user)
