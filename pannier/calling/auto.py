"""Which mode a model gets when the user leaves the choice to Pannier."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from pannier.servers.base import ModelInfo

if TYPE_CHECKING:
    from pannier.engine import Engine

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


def _key(model: ModelInfo) -> str:
    return f"mode_check:{model.digest or model.id}"


def save_check(engine: Engine, model: ModelInfo, check: ModeCheck) -> None:
    engine.owner.store.preferences.set(_key(model), check.model_dump())


def saved_check(engine: Engine, model: ModelInfo) -> ModeCheck | None:
    saved = engine.owner.store.preferences.get(_key(model))
    return ModeCheck.model_validate(saved) if saved else None


def auto_mode(engine: Engine, model: ModelInfo) -> Literal["native", "guided"]:
    if check := saved_check(engine, model):
        return check.mode
    return "native" if "tools" in model.capabilities and not is_small(model) else "guided"


def is_small(model: ModelInfo) -> bool:
    return 0 < model.parameters < SMALL_MODEL_PARAMETERS
