import pytest

from tests.support.scripted import model

TOOLS = '''
from typing import Literal
from pannier import tool

@tool
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b

@tool
def find_member(email: str) -> str:
    """Finds a club member."""
    return "Ida, card 731"

@tool
def list_loans(card: int, state: Literal["any", "late"] = "any") -> str:
    """Lists what was borrowed on a card."""
    return "a canoe"

@tool
def opening_hours() -> str:
    """Tells when the club is open."""
    return "9 to 5"

@tool(writes=True)
def cancel_card(card: int) -> str:
    """Cancels a card."""
    return "Cancelled."
'''


@pytest.fixture
def club(plugins):
    (plugins / "club.py").write_text(TOOLS)


@pytest.fixture
def small(ollama):
    ollama.models["small:latest"] = model("tools", parameters=1_700_000_000)
    return "small"
