"""The settings that a new chat starts with."""

from pannier.engine import Engine
from pannier.prompts.presets import apply_preset
from pannier.settings import Settings
from pannier.user import User


def fresh_settings(engine: Engine, user: User) -> Settings:
    """Returns the default preset, or the one asked for, under the command line's options."""
    settings = apply_preset(user, engine.options.preset or Settings().preset, Settings())
    return settings.changed(**engine.options.overrides)


def starting_settings(engine: Engine, user: User) -> Settings:
    """Returns the settings for a new tab: the last ones that the user chose, unless the command line names others."""
    saved = user.store.preferences.get("settings")
    if saved is None or engine.options.preset:
        return fresh_settings(engine, user)
    return Settings.model_validate(saved | engine.options.overrides)


def remember_settings(user: User, settings: Settings) -> None:
    user.store.preferences.set("settings", settings.model_dump())
