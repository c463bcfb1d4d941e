"""A bar split into parts, with its legend. A part has the same colour wherever it is drawn."""

from collections.abc import Callable, Mapping


def split_bar(parts: Mapping[str, float], figure: Callable[[float], str], mark: float | None = None) -> str:
    """Returns HTML. The names of `parts` are Pannier's own words, and `mark` is a share of the whole."""
    shown = [(f"pn-part-{name.split()[0]}", name.capitalize(), size) for name, size in parts.items() if size > 0]
    total = sum(parts.values())
    bar = "".join(
        f'<i class="{look}" style="flex:{size / total * 100:.2f}" title="{name}"></i>' for look, name, size in shown
    )
    line = "" if mark is None else f'<u style="left:{min(mark, 1):.1%}"></u>'
    legend = "".join(f'<span><i class="{look}"></i>{name} <b>{figure(size)}</b></span>' for look, name, size in shown)
    return f'<div class="pn-split">{bar}{line}</div><div class="pn-legend">{legend}</div>'
