"""What a reader makes of a file."""

from dataclasses import dataclass, field

from pannier.core.errors import PannierError
from pannier.search.passages import Passage

MAX_CHARACTERS = 20_000_000


class Unreadable(PannierError):
    """Why a file cannot be attached, as the rest of a sentence that starts with its name."""


@dataclass(frozen=True)
class Content:
    """What was read from a file: passages or an image."""

    unit: str = ""
    extent: int = 0
    passages: list[Passage] = field(default_factory=list)
    image: bytes = b""
    remark: str = ""  # what was lost in reading, as a sentence


def check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise Unreadable(f"holds more than {MAX_CHARACTERS:,} characters of text; attach the part that matters.")
