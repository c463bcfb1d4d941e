"""The settings that a new chat starts with."""

from typing import Any

from pannier.core.settings import Settings
from pannier.engine import Engine
from pannier.prompts.presets import apply_preset
from pannier.store.preferences import Preference
from pannier.store.user import User

LAST_SETTINGS: Preference[dict[str, Any]] = Preference("settings", dict[str, Any], {})  # fields of Settings


def fresh_settings(engine: Engine, user: User) -> Settings:
    """Returns the default preset, or the one asked for, under the command line's options."""
    settings = apply_preset(user, engine.options.preset or Settings().preset, Settings())
    return settings.changed(**engine.options.overrides)


def starting_settings(engine: Engine, user: User) -> Settings:
    """Returns the settings for a new tab: the last ones that the user chose, unless the command line names others."""
    if engine.options.preset:
        return fresh_settings(engine, user)
    saved = user.store.preferences.get(LAST_SETTINGS)
    return fresh_settings(engine, user).changed(**saved | engine.options.overrides)


def remember_settings(engine: Engine, user: User, settings: Settings) -> None:
    """Leaves out what the command line set, which holds for this run only."""
    chosen = {name: value for name, value in settings if (name, value) not in engine.options.overrides.items()}
    user.store.preferences.set(LAST_SETTINGS, user.store.preferences.get(LAST_SETTINGS) | chosen)
