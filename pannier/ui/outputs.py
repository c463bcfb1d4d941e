"""Draws what a call made: tables, charts, pictures and downloads. None of it can run a script or fetch anything."""

import base64
import json
from typing import Any

import streamlit as st

from pannier.core.messages import Call
from pannier.core.outputs import Output, Table
from pannier.store import Store
from pannier.tools.spreadsheet import to_csv
from pannier.ui.text import plain
from pannier.ui.tools.table import sortable_table

MAX_PLAIN_CELLS = 500  # a larger table is worth the wait for pandas and Streamlit's grid
MAX_SHOWN_ROWS = 10_000
MAX_CHARTED_ROWS = 100_000

# Whatever holds an address or changes how one is loaded. The page's content security policy stands behind this.
_FETCHING = {"url", "href", "usermeta", "loader", "images", "source", "$schema", "bind", "cursor"}
# Plotly's maps load their tiles and outlines from the web.
_PLOTLY_MAPS = ("geo", "map", "choropleth")


def show_outputs(store: Store, call: Call, key: str) -> None:
    """`key` tells this call from the others on the page."""
    has_table = any(output.kind == "table" for output in call.outputs)  # its download then stands for a chart's
    for number, output in enumerate(call.outputs):
        name = f"output_{key}_{number}"
        with st.container(key=name, gap="xsmall"):
            try:
                _show(output, store, name, with_csv=output.kind == "table" or not has_table)
            except Exception:  # an imported chat can hold anything, and must still open
                st.caption(plain(f"The {output.kind} {output.name} is missing or damaged."))


def _show(output: Output, store: Store, key: str, *, with_csv: bool) -> None:
    if output.kind == "file":
        _download(output.name, output.name, lambda: store.outputs.read(output), key)
    elif output.kind == "image":
        form: Any = "JPEG" if output.media_type == "image/jpeg" else "PNG"
        st.image(store.outputs.read(output), output_format=form, alt=f"{output.name}, made by a tool")
    else:
        table, rows = _shown_part(store, output, str(store.folder), output.id)
        if output.kind == "table" or rows > MAX_CHARTED_ROWS or not _chart(table, output.name or "A chart", key):
            _table(table, output, rows)
        if rows and with_csv:
            _download("CSV", f"{output.name or output.kind}.csv", lambda: _csv(store, output), key)


@st.cache_resource(max_entries=32, ttl=600, show_spinner=False)
def _shown_part(_store: Store, _output: Output, folder: str, output_id: str) -> tuple[Table, int]:
    """Also returns the number of all rows. Without the cache, a large table would slow every click in its chat."""
    table = Table.model_validate_json(_store.outputs.read(_output))
    rows = len(table.rows)
    if _output.kind == "table" or rows > MAX_CHARTED_ROWS:
        table = Table(columns=table.columns, rows=table.rows[:MAX_SHOWN_ROWS])
    return table, rows


def _csv(store: Store, output: Output) -> bytes:
    table = Table.model_validate_json(store.outputs.read(output))
    return to_csv(table.columns, table.rows)


def _chart(table: Table, title: str, key: str) -> bool:
    """Draws the chart if that can be done offline, and says whether it was."""
    return _plotly(table.plotly, title, key) if table.plotly else _vega_lite(table, title)


def _download(label: str, name: str, read: Any, key: str) -> None:
    # Whatever the file claims to be, the browser is to save it and never open it as a page.
    look: Any = {"icon": ":material/download:", "type": "secondary" if label == name else "tertiary"}
    st.download_button(plain(label), read, name, "application/octet-stream", f"save_{key}", on_click="ignore", **look)


def _table(table: Table, output: Output, count: int) -> None:
    if output.kind == "chart":
        st.caption("This chart is too large to draw or needs the web, so only its data is shown.")
    elif output.name:
        st.caption(plain(output.name))
    rows = [[_cell(value) for value in row] for row in table.rows[:MAX_SHOWN_ROWS]]
    if count * len(table.columns) > MAX_PLAIN_CELLS:
        _grid(table.columns, rows, output.name or "A table")
    elif table.columns:
        st.html(sortable_table(table.columns, rows))
    if count > MAX_SHOWN_ROWS:
        st.caption(f"The first {MAX_SHOWN_ROWS:,} of {count:,} rows. The CSV has them all.")


def _grid(columns: list[str], rows: list[list[Any]], title: str) -> None:
    import pandas as pd

    # The grid wants distinct names, and takes some for its own; so columns go by number, under labels.
    frame = pd.DataFrame(rows, columns=[f"c{i}" for i in range(len(columns))], dtype=object).convert_dtypes()
    mixed = {name: "string" for name, kind in frame.dtypes.items() if kind == "object"}
    labels = dict(zip(frame.columns, columns, strict=True))
    st.dataframe(frame.astype(mixed), hide_index=True, column_config=labels, placeholder="", alt=title)


def _cell(value: Any) -> Any:
    """A browser would round a whole number as long as some ids are."""
    is_long = isinstance(value, int) and abs(value) > 2**53
    return json.dumps(value, ensure_ascii=False) if is_long or isinstance(value, dict | list) else value


def _vega_lite(table: Table, title: str) -> bool:
    spec = dict(table.vega_lite or {})
    datasets = spec.pop("datasets", {})
    if _holds(spec, "url"):
        return False
    rows = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
    _show_vega_lite({"data": {"values": rows}} | _offline(spec), title, datasets)
    return True


def _show_vega_lite(spec: dict[str, Any], title: str, datasets: dict[str, Any]) -> None:
    """The rows travel as `data:` addresses. Given them as they are, Streamlit would import pandas, which is slow."""

    def packed(node: Any, name: str = "") -> Any:
        if not isinstance(node, dict):
            return [packed(item) for item in node] if isinstance(node, list) else node
        rows = node.get("values", datasets.get(node.get("name", ""))) if name == "data" else None
        if rows is None:
            return {key: packed(item, key) for key, item in node.items()}
        text = rows if isinstance(rows, str) else json.dumps(rows)
        address = f"data:text/plain;base64,{base64.b64encode(text.encode()).decode()}"
        return {"url": address, "format": {"type": "json"} | node.get("format", {})}

    # The chart is described as a whole, as its marks have no names to read out.
    st.vega_lite_chart(packed(spec) | {"config": spec.get("config", {}) | {"aria": False}}, alt=title)


def _plotly(figure: dict[str, Any], title: str, key: str) -> bool:
    """`st.plotly_chart` needs the plotly package, which may be installed for the plugin alone."""
    from streamlit.elements.lib.layout_utils import LayoutConfig
    from streamlit.proto.PlotlyChart_pb2 import PlotlyChart

    traces = figure.get("data", [])
    if any(word in str(trace.get("type")) for trace in traces for word in _PLOTLY_MAPS):
        return False
    # A Sankey diagram's links have a `source` too, so only a trace's own is dropped.
    traces = [{name: value for name, value in trace.items() if name != "source"} for trace in traces]
    layout = {"colorway": st.get_option("theme.light.chartCategoricalColors")} | _offline(figure.get("layout", {}))
    spec = json.dumps({"data": traces, "layout": layout})
    config = json.dumps({"displaylogo": False})
    chart = PlotlyChart(spec=spec, config=config, theme="streamlit", id=key, alt=title)
    st.empty()._enqueue("plotly_chart", chart, layout_config=LayoutConfig(width="stretch", height=400))
    return True


def _holds(node: Any, name: str) -> bool:
    if isinstance(node, dict):
        return name in node or any(_holds(item, name) for key, item in node.items() if key != "values")
    return isinstance(node, list) and any(_holds(item, name) for item in node)


def _offline(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: item if key == "values" else _offline(item) for key, item in node.items() if key not in _FETCHING}
    if isinstance(node, list):
        return [_offline(item) for item in node]
    # As a colour or a cursor, this would load a picture.
    return None if isinstance(node, str) and "url(" in node.lower() else node
