"""Writes in plain text what a document shows by position."""

from collections.abc import Iterable

_SIGNS = "0123456789+-−=()"


def raised(text: str) -> str:
    is_ornament = text.strip() in ("st", "nd", "rd", "th", "®", "™", "*") or text.startswith("[")
    return text if is_ornament else _shifted(text, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾", "^")


def lowered(text: str) -> str:
    return _shifted(text, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎", "_")


def _shifted(text: str, small: str, mark: str) -> str:
    return f"{mark}({text})" if text.strip(f"{_SIGNS} ") else text.translate(str.maketrans(_SIGNS, small))


def table_row(cells: Iterable[str]) -> str:
    return " ".join(f"| {' | '.join(cells)} |".split()) + "\n"
