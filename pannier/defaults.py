"""The settings that a new chat starts with: a preset as it is now, and what the user changed on top of it."""

import logging
from contextlib import suppress
from typing import Any

from pannier.core.errors import PannierError
from pannier.core.settings import Settings
from pannier.engine import Engine
from pannier.prompts.named_files import slug
from pannier.prompts.presets import DEFAULT_PRESET, PRESETS, Preset, apply_preset, default_settings, load_preset
from pannier.store.preferences import Preference
from pannier.store.user import User

logger = logging.getLogger(__name__)

CHANGES: Preference[dict[str, Any]] = Preference("settings", dict[str, Any], {})  # fields of Settings
_FOR_ONE_CHAT = {"tool_choice"}


def preset_problem(user: User, name: str) -> str:
    """Returns why a preset's file cannot be used, if so."""
    try:
        if name in PRESETS.names(user):
            load_preset(user, name)
    except PannierError as error:
        return f"{error} Until then, new chats start from the shipped preset {DEFAULT_PRESET}."
    return ""


def _of_preset(user: User, name: str) -> Settings:
    with suppress(PannierError):  # it was deleted, or `preset_problem` tells
        return apply_preset(user, name, Settings())
    return default_settings(user)


def _asked_for(engine: Engine, user: User) -> str | None:
    """The command line may name a preset of the owner's, which a guest does not have."""
    name = engine.options.preset
    return name if name and (user.is_owner or slug(name) in PRESETS.names(user)) else None


def fresh_settings(engine: Engine, user: User) -> Settings:
    """Returns the default preset, or the one asked for, under the command line's options."""
    if name := _asked_for(engine, user):
        return apply_preset(user, name, Settings()).changed(**engine.options.overrides)
    if problem := preset_problem(user, DEFAULT_PRESET):
        logger.warning(problem)
    return default_settings(user).changed(**engine.options.overrides)


def starting_settings(engine: Engine, user: User) -> Settings:
    """Returns the settings for a new tab: the last ones that the user chose, unless the command line names others."""
    if _asked_for(engine, user):
        return fresh_settings(engine, user)
    changes = user.store.preferences.get(CHANGES)
    return _changed(user, changes.get("preset", DEFAULT_PRESET), changes).changed(**engine.options.overrides)


def new_chat_settings(engine: Engine, user: User, last: Settings) -> Settings:
    """Returns the settings for a new chat in a tab that had `last`."""
    overrides = engine.options.overrides
    kept = last.model_dump(include={"model", "context", *overrides, *user.store.preferences.get(CHANGES)})
    return _changed(user, last.preset, kept).changed(**{name: overrides[name] for name in _FOR_ONE_CHAT & {*overrides}})


def _changed(user: User, preset: str, changes: dict[str, Any]) -> Settings:
    base = _of_preset(user, preset)
    # Changes to a preset that is gone go with it.
    dropped = {"preset", *_FOR_ONE_CHAT, *(Preset().values() if base.preset != preset else ())}
    return base.changed(**{name: value for name, value in changes.items() if name not in dropped})


def remember_settings(engine: Engine, user: User, settings: Settings) -> None:
    """Keeps what differs from the preset, but not what the command line set, which holds for this run only."""
    base, before = _of_preset(user, settings.preset), user.store.preferences.get(CHANGES)
    for_this_run = {name for name, value in settings if (name, value) in engine.options.overrides.items()}
    changes = {name: value for name, value in settings if value != getattr(base, name) and name not in for_this_run}
    earlier = {name: value for name, value in before.items() if name in for_this_run}
    user.store.preferences.set(CHANGES, earlier | changes | {"preset": settings.preset})
