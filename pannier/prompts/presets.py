"""Named sets of settings. A preset can narrow the tools on offer; it has no field that could trust one."""

from typing import Any

from pydantic import Field

from pannier.core.errors import PannierError
from pannier.core.settings import Settings, ToolChoice, ToolMode
from pannier.prompts.documents import Strict, document_text, parse_document, validated
from pannier.prompts.named_files import NamedFiles, slug
from pannier.prompts.output import check_schema
from pannier.prompts.templates import check_wrapper
from pannier.store.user import User

_DEFAULT = Settings()
DEFAULT_PRESET = _DEFAULT.preset

OUTLINE = """\
Role: You are an assistant for ...
Format: Answer in short, plain sentences.
Limits: If you do not know, say so.
Tools: Use a tool when it has the facts, and never invent its result."""


class Preset(Strict):
    description: str = ""
    greeting: str = ""  # what an empty chat says; the model does not read it
    suggestions: tuple[str, ...] = ()  # first messages to click
    model: str = ""  # empty: the one in use stays
    system: str = ""
    template: str = ""
    temperature: float = Field(default=_DEFAULT.temperature, ge=0, le=2)
    top_p: float = Field(default=_DEFAULT.top_p, ge=0, le=1)
    max_tokens: int = Field(default=_DEFAULT.max_tokens, ge=1, le=1_000_000)
    think: bool = _DEFAULT.think
    tools: tuple[str, ...] | None = None
    tool_mode: ToolMode = _DEFAULT.tool_mode
    tool_choice: ToolChoice = _DEFAULT.tool_choice
    library: str = ""
    output_schema: dict[str, Any] | None = None

    def changed(self, **changes: Any) -> "Preset":
        return validated(Preset, self.model_dump() | changes, "The preset")

    def with_settings(self, settings: Settings) -> "Preset":
        """Returns the preset with the settings' values in place. It names a model only if it did before."""
        fields = settings.model_dump(include=set(Preset.model_fields))
        return self.changed(**fields | {"model": self.model and settings.model})

    def values(self) -> dict[str, Any]:
        """Returns the fields of Settings that the preset decides."""
        return self.model_dump(include=set(Settings.model_fields), exclude=set() if self.model else {"model"})

    def text(self) -> str:
        fields = self.model_dump(mode="json", exclude=set() if self.suggestions else {"suggestions"})
        return document_text("preset", {name: value for name, value in fields.items() if value not in (None, "")})


def parse_preset(text: str, label: str) -> Preset:
    return parse_document(Preset, "preset", text, label)


def vet_preset(preset: Preset) -> None:
    if preset.template.strip():
        check_wrapper(preset.template)
    if preset.output_schema is not None:
        check_schema(preset.output_schema, "The output schema")


PRESETS = NamedFiles("preset", "presets", (".yaml", ".yml"), parse_preset, vet_preset)


def preset_names(user: User) -> list[str]:
    return sorted(PRESETS.names(user), key=lambda name: name != DEFAULT_PRESET)


def load_preset(user: User, name: str) -> Preset:
    preset = PRESETS.load(user, name)
    return preset if user.is_owner else preset.changed(library="")  # a guest may not name a folder of this machine


def apply_preset(user: User, name: str, settings: Settings) -> Settings:
    """Returns the settings with a preset's values in place. The context size stays."""
    return settings.changed(preset=slug(name), **load_preset(user, name).values())


def default_settings(user: User) -> Settings:
    """A typo in the user's copy of the default preset must not keep them from the page on which they can mend it."""
    try:
        return apply_preset(user, DEFAULT_PRESET, _DEFAULT)
    except PannierError:
        return _DEFAULT.changed(**PRESETS.read(PRESETS.shipped()[DEFAULT_PRESET]).values())


def save_preset(user: User, name: str, preset: Preset) -> None:
    PRESETS.write(user, name, preset.text())
