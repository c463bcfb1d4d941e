"""Calls, error rate and duration, by tool. The bars are plain HTML, which is drawn far sooner than a Vega chart."""

from collections.abc import Callable
from html import escape

import streamlit as st

from pannier.core.text import duration
from pannier.store.tool_log import Figures, LoggedCalls
from pannier.ui.layout import empty_state, totals
from pannier.ui.tools import table

MAX_CHARTED = 20


def show_charts(history: LoggedCalls) -> None:
    figures = history.figures()
    if not figures:
        empty_state("filter_alt_off", "No call passes these filters", "Clear one of them to see more.")
        return
    calls, errors, denied = (sum(getattr(one, name) for one in figures) for name in ("calls", "errors", "denied"))
    st.html(totals({"Calls": f"{calls:,}", "Error rate": f"{errors / calls:.1%}", "Denied": f"{denied:,}"}))
    top = figures[:MAX_CHARTED]
    charts = (
        _bars("Calls", {one.tool: one.calls for one in top}, "{:,}".format),
        _bars("Error rate", {one.tool: one.errors / one.calls for one in top}, "{:.1%}".format) * bool(errors),
        _bars("Median duration", {one.tool: one.p50 or 0 for one in top}, duration),
    )
    st.html(f'<div class="pn-charts">{"".join(charts)}</div>')
    if len(figures) > MAX_CHARTED:
        st.caption(f"The {MAX_CHARTED} most called of {len(figures):,} tools are charted.")
    names = "Calls", "Errors", "Denied", "Error rate", "Median", "95th percentile"
    numbers = (table.heading(name, "pn-number") for name in names)
    body = table.table([table.heading("Tool"), *numbers], map(_row, figures))
    st.html(f'<div class="pn-table pn-still" tabindex="0">{body}</div>')


def _row(one: Figures) -> str:
    numbers = [f"{count:,}" for count in (one.calls, one.errors, one.denied)] + [f"{one.errors / one.calls:.1%}"]
    numbers += ["" if seconds is None else duration(seconds) for seconds in (one.p50, one.p95)]
    return f"<tr>{table.cell(one.tool)}{''.join(table.cell(number, 'pn-number') for number in numbers)}</tr>"


def _bars(title: str, values: dict[str, float], figure: Callable[[float], str]) -> str:
    most = max(values.values()) or 1
    rows = "".join(
        f'<span>{escape(tool)}</span><i style="width:{value / most:.1%}"></i><b>{figure(value) if value else "–"}</b>'
        for tool, value in values.items()
    )
    return f"<figure><figcaption>{title}</figcaption>{rows}</figure>"
