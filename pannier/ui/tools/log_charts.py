"""Calls, error rate and duration, by tool."""

from dataclasses import asdict
from typing import Any

import streamlit as st

from pannier.store.tool_log import LoggedCalls
from pannier.ui.layout import empty_state

MAX_CHARTED = 20
BAR_PIXELS = 38
_COLUMNS: dict[str, Any] = {name: name.capitalize() for name in ("tool", "calls", "errors", "denied")} | {
    "rate": st.column_config.NumberColumn("Error rate", format="percent"),
    "p50": st.column_config.NumberColumn("p50", format="%,.1f ms"),
    "p95": st.column_config.NumberColumn("p95", format="%,.1f ms"),
}


def show_charts(history: LoggedCalls) -> None:
    import pandas as pd

    figures = history.figures()
    if not figures:
        empty_state("filter_alt_off", "No call passes these filters", "Clear one of them to see more.")
        return
    frame = pd.DataFrame(map(asdict, figures))
    calls, errors, denied = (int(frame[name].sum()) for name in ("calls", "errors", "denied"))
    with st.container(horizontal=True):
        st.metric("Calls", f"{calls:,}", border=True)
        st.metric("Error rate", f"{errors / calls:.1%}", border=True)
        st.metric("Denied", f"{denied:,}", border=True)
    frame.insert(3, "rate", frame["errors"] / frame["calls"])
    frame[["p50", "p95"]] = frame[["p50", "p95"]].astype(float) * 1000
    durations = _bars("Duration, ms", "ms", ",.4~r")
    durations["transform"] = [{"fold": ["p50", "p95"], "as": ["percentile", "ms"]}]
    durations["encoding"] |= {
        "yOffset": {"field": "percentile"},
        "color": {"field": "percentile", "legend": {"orient": "bottom", "title": None}},
    }
    top = frame.head(MAX_CHARTED)
    specs = (_bars("Calls", "calls", ",d"), _bars("Error rate", "rate", ".0%"), durations)
    with st.container(horizontal=True, key="log_charts"):
        for spec in specs:
            st.vega_lite_chart(
                top,
                spec,
                alt=f"{spec['title']}, by tool",
                height=BAR_PIXELS * len(top) + (150 if spec is durations else 95),
            )
    if len(figures) > MAX_CHARTED:
        st.caption(f"The {MAX_CHARTED} most called of {len(figures):,} tools are charted.")
    st.dataframe(frame, hide_index=True, column_config=_COLUMNS, placeholder="", key="log_figures")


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
