"""The settings that a new chat starts with."""

from pannier.engine import Engine
from pannier.prompts.presets import apply_preset
from pannier.settings import Settings
from pannier.user import User


def fresh_settings(engine: Engine, user: User) -> Settings:
    """Returns the default preset, or the one asked for, under the command line's options."""
    options = engine.options
    settings = Settings(model=engine.owner.store.preferences.get("default_model", ""))
    return apply_preset(user, options.preset or settings.preset, settings).changed(**options.overrides)
