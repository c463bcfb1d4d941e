"""A table with buttons in it, as one element. Streamlit's own grid is a canvas, which has no switches or labels."""

import json
from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path
from typing import Any

import streamlit as st

_SCRIPT = Path(__file__).with_suffix(".js").read_text("utf-8")


@st.cache_resource(show_spinner=False)
def _component() -> Callable[..., Any]:
    box = '<div class="stHtml pn-table"></div>\n'
    return st.components.v2.component("pannier_table", html=box, js=_SCRIPT, isolate_styles=False)


def show_table(key: str, head: Iterable[str], rows: Iterable[str], on_pick: Callable[[Any], None]) -> None:
    """`head` and `rows` are HTML, made by the functions below, which escape all text."""
    data = {"html": table(head, rows)}  # of a bare text, Streamlit would import pandas to ask if it is a frame
    _component()(key=key, data=data, on_pick_change=lambda: on_pick(st.session_state[key]["pick"]))


def table(head: Iterable[str], rows: Iterable[str]) -> str:
    return f"<table><thead><tr>{''.join(head)}</tr></thead><tbody>{''.join(rows)}</tbody></table>"


def sortable_table(columns: list[str], rows: list[list[Any]]) -> str:
    """bridge.js sorts the rows, by each cell's place in the order of its column."""
    head, body = [], [""] * len(rows)
    for at, name in enumerate(columns):
        values = [row[at] if at < len(row) else None for row in rows]
        is_numeric = all(value in (None, "") or type(value) in (int, float) for value in values)
        keys = [(value is None, value or 0 if is_numeric else str(value).casefold()) for value in values]
        look, in_order = "pn-number" * is_numeric, sorted(keys)
        head.append(f'<th class="{look}"><button data-sort>{escape(name or "–")}</button></th>')
        form = _number_format(values) if is_numeric else ""
        for number, (value, key) in enumerate(zip(values, keys, strict=True)):
            text = "" if value in (None, "") else escape(format(value, form))
            body[number] += f'<td class="{look}" data-order="{in_order.index(key)}">{text}</td>'
    whole = table(head, (f"<tr>{cells}</tr>" for cells in body))
    return f'<div class="pn-table pn-still pn-rows" tabindex="0">{whole}</div>'


def _number_format(values: list[Any]) -> str:
    """Lines amounts up, without rounding any. Whole numbers may be years or ids, and stay as they are."""
    numbers = [value for value in values if value]
    decimals = max((len(str(number).partition(".")[2]) for number in numbers if number % 1), default=0)
    is_plain = all(1e-4 <= abs(number) < 1e12 for number in numbers)
    return f",.{decimals}f" if is_plain and 0 < decimals <= 4 else ""


def heading(text: str, look: str = "", tip: str = "") -> str:
    return f'<th class="{look}" title="{escape(tip)}">{escape(text)}</th>'


def cell(text: str, look: str = "") -> str:
    return f'<td class="{look}">{escape(text)}</td>'


def button(text: str, pick: Any, look: str) -> str:
    return f'<button class="{look}" data-pick="{escape(json.dumps(pick))}">{escape(text)}</button>'


def switch(label: str, on: bool, pick: Any) -> str:
    return (
        f'<td class="pn-middle"><button role="switch" aria-checked="{str(on).lower()}" aria-label="{escape(label)}" '
        f'data-pick="{escape(json.dumps(pick))}"></button></td>'
    )
