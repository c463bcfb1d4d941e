import pytest

ORDERS = '''
from pathlib import Path

from pannier import tool

LEDGER = Path(__file__).with_name("ledger.txt")


def _note(line):
    with LEDGER.open("a") as ledger:
        print(line, file=ledger)


@tool
def find_order(code: str) -> str:
    """Looks up an order."""
    _note(f"find {code}")
    return f"Order {code} is in Leeds."


@tool(writes=True)
def cancel_order(code: str) -> str:
    """Cancels an order."""
    _note(f"cancel {code}")
    return f"Order {code} is cancelled."
'''


@pytest.fixture
def ledger(plugins):
    """Installs a tool that reads and one that writes, and returns a function that lists the calls that really ran."""
    (plugins / "orders.py").write_text(ORDERS)
    (plugins / "ledger.txt").touch()
    return lambda: (plugins / "ledger.txt").read_text().splitlines()


@pytest.fixture
def user(engine):
    return engine.owner


@pytest.fixture
def settings(settings):
    return settings.changed(tool_mode="native")
