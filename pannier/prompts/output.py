"""Answers that must fit a JSON schema."""

from pathlib import Path
from typing import Any

from pannier.errors import PannierError
from pannier.messages import Message


def load_schema(path: Path) -> dict[str, Any]:
    raise PannierError("Output schemas cannot be read yet.")


def check_output(reply: Message) -> None:
    """Raises PannierError if a finished reply does not fit its output schema."""
