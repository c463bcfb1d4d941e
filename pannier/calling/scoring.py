"""How likely a call is to be the right one, against making none.

`python -m benchmarks.accuracy.fit` fits the weights on decisions recorded from three model families.
"""

import json
from pathlib import Path

Features = dict[str, float]

WEIGHTS: Features = json.loads(Path(__file__).with_name("weights.json").read_text("utf-8"))


def score(features: Features) -> float:
    """Returns log-odds. From 0 on, the call is made."""
    return sum(weight * (features | {"bias": 1}).get(name, 0) for name, weight in WEIGHTS.items())
