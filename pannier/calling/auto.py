"""Which mode a model gets when the user leaves the choice to Pannier."""

from typing import Literal

from pydantic import BaseModel

from pannier.servers.base import ModelInfo
from pannier.store.preferences import Preference, Preferences

# Until it is checked, a model under this size is taken to need guidance. Those sold as 3B have a little more.
SMALL_MODEL_PARAMETERS = 3_000_000_000


class ModeCheck(BaseModel):
    """How many of the built-in tasks a model got right in each mode."""

    tasks: int
    guided: int
    native: int | None  # None if the model has no native tool calling

    @property
    def mode(self) -> Literal["native", "guided"]:
        return "native" if self.native is not None and self.native >= self.guided else "guided"

    @property
    def summary(self) -> str:
        native = "has no native tool calling" if self.native is None else f"{self.native} in native mode"
        return f"Got {self.guided} of {self.tasks} tasks right in guided mode and {native}; auto uses {self.mode} mode."


_CHECK: Preference[ModeCheck | None] = Preference("mode_check", ModeCheck | None, None)  # type: ignore[arg-type]


def save_check(preferences: Preferences, model: ModelInfo, check: ModeCheck) -> None:
    preferences.set(_CHECK.of(model.digest or model.id), check)


def saved_check(preferences: Preferences, model: ModelInfo) -> ModeCheck | None:
    return preferences.get(_CHECK.of(model.digest or model.id))


def auto_mode(preferences: Preferences, model: ModelInfo) -> Literal["native", "guided"]:
    if check := saved_check(preferences, model):
        return check.mode
    return "native" if "tools" in model.capabilities and not is_small(model) else "guided"


def is_small(model: ModelInfo) -> bool:
    return 0 < model.parameters < SMALL_MODEL_PARAMETERS
