"""Calls, error rate and duration, by tool."""

from dataclasses import asdict
from typing import Any

import streamlit as st

from pannier.core.text import duration
from pannier.store.tool_log import Figures, LoggedCalls
from pannier.ui.layout import empty_state
from pannier.ui.outputs import show_vega_lite
from pannier.ui.tools import table

MAX_CHARTED = 20
BAR_PIXELS = 38


def show_charts(history: LoggedCalls) -> None:
    figures = history.figures()
    if not figures:
        empty_state("filter_alt_off", "No call passes these filters", "Clear one of them to see more.")
        return
    calls, errors, denied = (sum(getattr(one, name) for one in figures) for name in ("calls", "errors", "denied"))
    with st.container(horizontal=True, key="log_totals"):
        st.metric("Calls", f"{calls:,}", border=True)
        st.metric("Error rate", f"{errors / calls:.1%}", border=True)
        st.metric("Denied", f"{denied:,}", border=True)
    durations = _bars("Duration, ms", "ms", ",.4~r")
    durations["transform"] = [
        {"fold": ["median", "95th percentile"], "as": ["percentile", "s"]},
        {"calculate": "datum.s * 1000", "as": "ms"},
    ]
    durations["encoding"] |= {
        "yOffset": {"field": "percentile"},
        "color": {"field": "percentile", "legend": {"orient": "bottom", "title": None}},
    }
    top = [
        asdict(one) | {"rate": one.errors / one.calls, "median": one.p50, "95th percentile": one.p95}
        for one in figures[:MAX_CHARTED]
    ]
    specs = [_bars("Calls", "calls", ",d"), *[_bars("Error rate", "rate", ".0%")] * bool(errors), durations]
    with st.container(horizontal=True, key="log_charts"):
        for spec in specs:
            height = BAR_PIXELS * len(top) + (150 if spec is durations else 95)
            show_vega_lite(spec | {"data": {"values": top}, "height": height}, f"{spec['title']}, by tool")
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


def _bars(title: str, field: str, number_format: str) -> dict[str, Any]:
    """Plain Vega-Lite, as building the same chart with Altair takes longer than the rest of the page."""
    value = {"field": field, "type": "quantitative"}
    ticks = {"format": number_format, "tickCount": 4} | ({"tickMinStep": 1} if field == "calls" else {})
    return {
        "title": title,
        "mark": {"type": "bar", "cornerRadiusEnd": 3},
        "encoding": {
            "y": {"field": "tool", "type": "nominal", "sort": None, "title": None, "axis": {"labelLimit": 150}},
            "x": value | {"title": None, "axis": ticks},
            "tooltip": [{"field": "tool"}, value | {"format": number_format, "title": title}],
        },
    }
