import math
import re
from dataclasses import dataclass, field

import pytest

from tests.support.scripted import Say, model

TOOLS = '''
from typing import Literal
from pannier import tool

COUNT = [0]

@tool
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b

@tool
def find_member(email: str) -> dict:
    """Finds a club member."""
    return {"name": "Ida", "card": 731, "active": True}

@tool
def list_loans(card: int, state: Literal["any", "late"] = "any") -> list:
    """Lists what was borrowed on a card."""
    return ["a canoe"] if card == 731 else []

@tool
def advisory(cve: str) -> str:
    """Describes a vulnerability."""
    return "Severe."

@tool
def get_loan(loan_id: int) -> dict:
    """Gets one loan."""
    return {"id": loan_id}

@tool
def find_shelf(name: str) -> dict:
    """Finds a shelf."""
    return {"id": 44, "name": name}

@tool
def list_items(shelf_id: int) -> list:
    """Lists the items on a shelf."""
    return ["a paddle"]

@tool
def visits() -> int:
    """Counts the visits."""
    return COUNT[0]

@tool(writes=True)
def add_visit() -> None:
    """Adds a visit."""
    COUNT[0] += 1

@tool(writes=True)
def cancel_card(card: int, dry_run: bool = False) -> bool:
    """Cancels a card."""
    return card == 731
'''


@pytest.fixture
def club(plugins):
    (plugins / "club.py").write_text(TOOLS)


def token(text, chance, **others):
    options = [{"token": one, "logprob": math.log(share)} for one, share in ({text: chance} | others).items()]
    return options[0] | {"top_logprobs": sorted(options, key=lambda one: -one["logprob"])}


@dataclass
class Player:
    """Plays a small model, whatever the order of the requests."""

    calls: list = field(default_factory=list)  # what it would write, step by step: a list of calls, or several rivals
    answer: str = "Here you are."
    leaning: float = 0.9  # its probability of opening with a call, while it has one to make
    unsure: dict = field(default_factory=dict)  # the probability of a word; otherwise nearly 1

    def __call__(self, body):
        *inline, start = re.split(r"\nResult:(?: .*|(?:\n(?:- |.*: ).*)+)\n", body.get("prefill") or "")
        apart = next(n for n, one in enumerate(body["messages"][::-2]) if not one["content"].startswith("Result:"))
        step = len(inline) + apart
        rivals = self.calls[step] if step < len(self.calls) else []
        rivals = [f"[ {call[1:]}" for call in ([rivals] if isinstance(rivals, str) else rivals)]
        if start.startswith("["):
            rest = next((call[len(start) :] for call in rivals if call.startswith(start)), "]")
            names = dict.fromkeys(re.match(r" \w+", call[1:])[0] for call in rivals)
            others = dict.fromkeys(list(names)[1:], 0.3)
            parts = re.findall(r" ?\w+|\W", rest)
            return Say(
                rest,
                logprobs=[
                    token(part, self.unsure.get(part, 0.6 if others and not n else 0.99), **others if not n else {})
                    for n, part in enumerate(parts)
                ],
            )
        chance = self.leaning if rivals else 1e-5
        word = start.rpartition(":")[2]
        text = rivals[0] if chance > 0.5 and not start else self.answer.removeprefix(word)
        return Say(text, logprobs=[token("[", chance, **{self.answer.split()[0]: 1 - chance})])


@pytest.fixture
def player(ollama, club):
    ollama.models["small:latest"] = model("tools", parameters=1_700_000_000)
    ollama.respond = Player()
    return ollama.respond


@pytest.fixture
def guided(player, conversation, settings):
    """Sends a message to the played model, approves what it asks, and returns the reply."""

    def send(text, decision="once", **changes):
        job = conversation.send(text, settings.changed(**{"model": "small"} | changes))
        for event in job.events():
            if getattr(event, "call", None) and hasattr(event, "id"):
                job.answer(event.id, decision)
        return job.reply

    return send
