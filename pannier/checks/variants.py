"""Variants are settings to set against each other."""

import json
from collections.abc import Sequence

from pannier.core.settings import Settings

MAX_VARIANTS = 4
SWEEP_TEMPERATURES = (0, 0.5, 1, 1.5)


def sweep(settings: Settings) -> list[Settings]:
    return [settings.changed(temperature=temperature) for temperature in SWEEP_TEMPERATURES]


def running_order(variants: Sequence[Settings], current: Settings | None = None) -> list[int]:
    """Returns the variants' indexes so that each model loads once, and each system prompt is read once.

    What the chat is using now is likely to be loaded and cached, so it goes first.
    """

    def prefixes(one: Settings) -> list[str]:
        prompt = [one.system, one.tools, one.tool_mode, one.tool_choice, one.output_schema]
        parts = [one.model, one.context, prompt, one.template]
        return [json.dumps(parts[: length + 1]) for length in range(len(parts))]

    first_use: dict[str, int] = {}
    for one in [*([current] if current else []), *variants]:
        for prefix in prefixes(one):
            first_use.setdefault(prefix, len(first_use))
    return sorted(range(len(variants)), key=lambda index: [first_use[key] for key in prefixes(variants[index])])


def labels(variants: Sequence[Settings]) -> list[str]:
    """Names each variant by a letter and by what sets it apart."""
    systems = len({(one.preset, one.system) for one in variants}) > len({one.preset for one in variants})
    facts = [[one.model.removesuffix(":latest"), one.preset, f"temperature {one.temperature:g}"] for one in variants]
    telling = [place for place in range(3) if len({row[place] for row in facts}) > 1] or ([] if systems else [0, 1])
    prompts = list(dict.fromkeys(one.system for one in variants))
    names = []
    for index, (one, row) in enumerate(zip(variants, facts, strict=True)):
        parts = [row[place] for place in telling] + [f"system prompt {prompts.index(one.system) + 1}"] * systems
        names.append(f"{letter(index)}: {', '.join(filter(None, parts))}")
    return names


def letter(index: int) -> str:
    return chr(ord("A") + index)
