"""Fits guided mode's weights on the decisions that `record` stored, and prints what each feature is worth.

    python -m benchmarks.accuracy.fit [--write]

Each figure counts the steps decided wrongly in suites that were left out of the fit, one suite at a time.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.accuracy.record import DECISIONS
from pannier.calling import scoring

FEATURES = [name for name in scoring.WEIGHTS if name != "bias"]
PENALTY = 0.3  # on the squared weights


def read_steps():
    for path in sorted(DECISIONS.glob("*.jsonl")):
        model, suite = path.stem.rsplit(".", 1)
        yield from (
            json.loads(line) | {"model": model, "suite": suite} for line in path.read_text("utf-8").splitlines()
        )


def options(step, features):
    """Returns the features of making no call and of each call that could run, and which of these are right."""
    ready = [one for one in step["candidates"] if not one["lacking"]]
    rows = [[0] * (len(features) + 1), *([1, *(one["features"].get(name, 0) for name in features)] for one in ready)]
    are_right = [not step["wanted"], *(one["right"] or (one["harmless"] and not step["wanted"]) for one in ready)]
    return np.array(rows, float), np.array(are_right)


def fit(steps, features):
    """A conditional logit model of the choice among a step's options, by Newton's method."""
    choices = [(x, right) for x, right in (options(step, features) for step in steps) if len(x) > 1 and right.any()]
    weights = np.zeros(len(features) + 1)
    for _ in range(12):
        slope, curve = PENALTY * weights, PENALTY * np.eye(len(weights))
        for x, right in choices:
            chance = np.exp(x @ weights) / np.exp(x @ weights).sum()
            slope += (chance - chance * right / chance[right].sum()) @ x
            curve += (x.T * chance) @ x - np.outer(chance @ x, chance @ x)
        weights -= np.linalg.solve(curve, slope)
    return weights


def wrong_steps(steps, features):
    """Yields the steps that weights fitted without their suite decide wrongly."""
    for suite in sorted({step["suite"] for step in steps}):
        weights = fit([step for step in steps if step["suite"] != suite], features)
        for step in (step for step in steps if step["suite"] == suite):
            x, right = options(step, features)
            if not right[(x @ weights).argmax()]:
                yield step


def print_row(label, models, wrong):
    counts = [sum(step["model"] == model for step in wrong) for model in models]
    print(f"| {label} | {' | '.join(map(str, counts))} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--write", action="store_true", help="replace pannier/calling/weights.json")
    steps = list(read_steps())
    models = sorted({step["model"] for step in steps})
    print(f"| Without | {' | '.join(models)} |")
    print_row("Steps in all", models, steps)
    print_row("Nothing", models, list(wrong_steps(steps, FEATURES)))
    for feature in FEATURES:
        print_row(f"`{feature}`", models, list(wrong_steps(steps, [one for one in FEATURES if one != feature])))
    own_only = [
        step | {"candidates": [one for one in step["candidates"] if one["call"][0] == step["wish"]]} for step in steps
    ]
    print_row("Rival tools", models, list(wrong_steps(own_only, FEATURES)))
    weights = (round(float(one), 2) for one in fit(steps, FEATURES))
    text = json.dumps(dict(zip(["bias", *FEATURES], weights, strict=True)), indent=2) + "\n"
    print(text)
    if parser.parse_args().write:
        Path(scoring.__file__).with_name("weights.json").write_text(text, "utf-8")
