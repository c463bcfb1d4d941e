"""Named sets of settings."""

from pannier.errors import PannierError
from pannier.settings import Settings
from pannier.user import User


def preset_names(user: User) -> list[str]:
    return ["general"]


def apply_preset(user: User, name: str, settings: Settings) -> Settings:
    """Returns the settings with a preset's values in place. The model and the context size stay."""
    if name not in preset_names(user):
        raise PannierError(f"There is no preset {name}; use one of {', '.join(preset_names(user))}.")
    return settings.changed(preset=name, system="You are a helpful assistant. Be clear and brief.")
