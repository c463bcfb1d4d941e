from pannier.core.settings import Options
from pannier.defaults import remember_settings, starting_settings
from pannier.engine import Engine


def test_the_sidebar_is_remembered_but_the_command_line_holds_for_one_run(ollama):
    with Engine(Options(overrides={"tool_mode": "guided"})) as engine:
        settings = starting_settings(engine, engine.owner)
        assert settings.tool_mode == "guided"
        remember_settings(engine, engine.owner, settings.changed(temperature=1.5))
    with Engine() as engine:
        settings = starting_settings(engine, engine.owner)
    assert (settings.temperature, settings.tool_mode) == (1.5, "auto")
