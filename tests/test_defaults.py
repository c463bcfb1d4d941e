import pytest

from pannier.core.settings import Options
from pannier.defaults import fresh_settings, new_chat_settings, remember_settings, starting_settings
from pannier.engine import Engine
from pannier.prompts.presets import PRESETS, Preset, apply_preset, save_preset


def test_the_sidebar_is_remembered_but_the_command_line_holds_for_one_run(ollama):
    with Engine(Options(overrides={"tool_mode": "guided"})) as engine:
        settings = starting_settings(engine, engine.owner)
        assert settings.tool_mode == "guided"
        remember_settings(engine, engine.owner, settings.changed(temperature=1.5))
    with Engine() as engine:
        settings = starting_settings(engine, engine.owner)
    assert (settings.temperature, settings.tool_mode) == (1.5, "auto")


@pytest.mark.parametrize("name", ["general", "mine"])
def test_new_chats_stop_sending_a_preset_that_was_reset_or_deleted(engine, name):
    user, shipped = engine.owner, fresh_settings(engine, engine.owner)
    save_preset(user, name, Preset(system="Old words"))
    last = apply_preset(user, name, shipped).changed(context=512, tool_choice="none")
    remember_settings(engine, user, last)
    assert new_chat_settings(engine, user, last) == starting_settings(engine, user) == last.changed(tool_choice="auto")
    PRESETS.delete(user, name)
    assert new_chat_settings(engine, user, last) == starting_settings(engine, user) == shipped.changed(context=512)


def test_the_users_own_changes_outlast_an_edit_of_the_preset(engine):
    user = engine.owner
    remember_settings(engine, user, last := fresh_settings(engine, user).changed(temperature=1.5))
    save_preset(user, "general", Preset(system="New words"))
    for settings in (starting_settings(engine, user), new_chat_settings(engine, user, last)):
        assert (settings.system, settings.temperature) == ("New words", 1.5)


@pytest.mark.parametrize("typo", ["temprature: 1", "temperature: hot", "system: a: b"])
def test_a_typo_in_the_default_preset_is_named_and_the_rest_works(engine, home, typo, caplog):
    shipped = starting_settings(engine, engine.owner)
    (home / "presets").mkdir()
    (home / "presets" / "general.yaml").write_text(f"pannier_preset: 1\ndescription: Mine\n{typo}\n")
    assert starting_settings(engine, engine.owner) == fresh_settings(engine, engine.owner) == shipped
    assert "general.yaml, line 3" in caplog.text
