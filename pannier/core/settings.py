"""What a user can set for a chat, and what the command line can set for a run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from pannier.core.text import storable

ToolMode = Literal["auto", "native", "guided"]
ToolChoice = Literal["auto", "required", "none"]

# A larger window costs memory that a laptop may not have, so the user has to ask for it.
DEFAULT_CONTEXT_LIMIT = 8192


class Settings(BaseModel):
    """Saved with each chat and with each reply."""

    model_config = ConfigDict(frozen=True)

    model: str = ""  # empty: the first that the server lists
    preset: str = "general"
    system: Annotated[str, AfterValidator(storable)] = ""  # from a command line, it may not be UTF-8
    template: str = ""  # wraps each message; empty sends it as typed
    temperature: float = Field(default=0.2, ge=0, le=2)
    top_p: float = Field(default=0.9, ge=0, le=1)
    max_tokens: int = Field(default=512, ge=1)
    context: int | None = Field(default=None, ge=256)  # None: the model's, up to DEFAULT_CONTEXT_LIMIT
    think: bool = True
    tools: tuple[str, ...] | None = None  # None: every tool that is switched on
    tool_mode: ToolMode = "auto"
    tool_choice: ToolChoice = "auto"
    output_schema: dict[str, Any] | None = None
    library: str = ""  # a folder of documents to answer from

    def changed(self, **changes: Any) -> Self:
        return self.model_validate(self.model_dump() | changes)

    def window(self, model_window: int) -> int:
        """Returns the context size to ask for. Past the model's own, Ollama would cut the prompt in silence."""
        return min(self.context or DEFAULT_CONTEXT_LIMIT, model_window)


@dataclass(frozen=True)
class Options:
    """The command line's choices, which hold until the process ends."""

    plugins: Path | None = None
    mcp: Path | None = None
    files: Path | None = None
    no_tools: bool = False
    preset: str | None = None
    overrides: dict[str, Any] = field(default_factory=dict)  # fields of Settings
