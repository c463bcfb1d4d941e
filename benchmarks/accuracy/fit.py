"""Fits guided mode's weights on the decisions that `record` stored, and prints what each feature is worth.

    python -m benchmarks.accuracy.fit [--write]

Each figure counts the steps decided rightly in suites that were left out of the fit, one suite at a time.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.accuracy.record import DECISIONS
from pannier.calling import scoring

FEATURES = {name: [one for one in weights if one != "bias"] for name, weights in scoring.WEIGHTS.items()}
PENALTY = 0.3  # on the squared weights
# A skipped trial loses the turn, and a needless one costs a second.
WEIGHT_OF_WANTED = {"trial": 5, "call": 2}


def read_steps():
    for path in sorted(DECISIONS.glob("*.jsonl")):
        model, suite = path.stem.rsplit(".", 1)
        yield from (
            json.loads(line) | {"model": model, "suite": suite} for line in path.read_text("utf-8").splitlines()
        )


def examples(steps, name):
    if name == "trial":
        return [(step["clues"], step["wanted"] or step["kind"] == "missing detail") for step in steps]
    candidates = [one for step in steps for one in step["candidates"] if not one["lacking"]]
    return [(one["features"], one["right"]) for one in candidates if one["right"] or not one["harmless"]]


def fit(steps, name, features):
    """Logistic regression, by Newton's method."""
    rows = examples(steps, name)
    x = np.array([[1, *(found.get(feature, 0) for feature in features)] for found, _ in rows], float)
    y = np.array([label for _, label in rows], float)
    counts, weights = np.where(y, WEIGHT_OF_WANTED[name], 1), np.zeros(x.shape[1])
    for _ in range(15):
        chance = 1 / (1 + np.exp(-x @ weights))
        curve = (x.T * counts * chance * (1 - chance)) @ x + PENALTY * np.eye(len(weights))
        weights -= np.linalg.solve(curve, x.T @ (counts * (chance - y)) + PENALTY * weights)
    return {feature: round(float(one), 2) for feature, one in zip(["bias", *features], weights, strict=True)}


def score(weights, features):
    return sum(weight * (features | {"bias": 1}).get(name, 0) for name, weight in weights.items())


def decide(step, weights):
    """Returns whether the step is decided rightly, and whether it pays for a needless trial."""
    is_tried = score(weights["trial"], step["clues"]) >= 0
    ready = [one for one in step["candidates"] if is_tried and not one["lacking"]]
    best = max(ready, key=lambda one: score(weights["call"], one["features"]), default=None)
    if best and score(weights["call"], best["features"]) >= 0:
        return best["right"] or (best["harmless"] and not step["wanted"]), False
    return not step["wanted"], is_tried and not step["wanted"]


def held_out(steps, features):
    """Returns each step with its outcome under weights that were fitted without its suite."""
    outcomes = []
    for suite in sorted({step["suite"] for step in steps}):
        others = [step for step in steps if step["suite"] != suite]
        weights = {name: fit(others, name, used) for name, used in features.items()}
        outcomes += [(step, *decide(step, weights)) for step in steps if step["suite"] == suite]
    return outcomes


def print_row(label, steps, features):
    outcomes, models = held_out(steps, features), sorted({step["model"] for step in steps})
    right = [sum(is_right for step, is_right, _ in outcomes if step["model"] == model) for model in models]
    print(f"| {label} | {' | '.join(map(str, right))} | {sum(needless for *_, needless in outcomes)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--write", action="store_true", help="replace pannier/calling/weights.json")
    steps = list(read_steps())
    models = sorted({step["model"] for step in steps})
    totals = [f"{model}, of {sum(step['model'] == model for step in steps)}" for model in models]
    print(f"| Without | {' | '.join(totals)} | Needless trials |")
    print_row("Nothing", steps, FEATURES)
    for feature in dict.fromkeys(FEATURES["call"] + FEATURES["trial"]):
        print_row(
            f"`{feature}`", steps, {name: [one for one in used if one != feature] for name, used in FEATURES.items()}
        )
    text = json.dumps({name: fit(steps, name, used) for name, used in FEATURES.items()}, indent=2) + "\n"
    print(text)
    if parser.parse_args().write:
        Path(scoring.__file__).with_name("weights.json").write_text(text, "utf-8")
