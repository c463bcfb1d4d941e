"""Two logistic models: whether a call is worth trying, and whether a written one is right.

`python -m benchmarks.accuracy.fit` fits their weights on decisions recorded from three model families.
"""

import json
from pathlib import Path
from typing import Literal

Features = dict[str, float]

WEIGHTS: dict[str, Features] = json.loads(Path(__file__).with_name("weights.json").read_text("utf-8"))


def score(model: Literal["trial", "call"], features: Features) -> float:
    """Returns log-odds. From 0 on, the answer is yes."""
    return sum(weight * (features | {"bias": 1}).get(name, 0) for name, weight in WEIGHTS[model].items())
