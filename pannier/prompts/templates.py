"""Message templates."""

from pannier.settings import Settings
from pannier.user import User


def expand(user: User, text: str, settings: Settings) -> str:
    """Returns what the model gets for a typed message."""
    return text
