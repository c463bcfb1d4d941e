"""Every tool call, with its whole result."""

import streamlit as st

from pannier.ui import session
from pannier.ui.layout import empty_state, page_header
from pannier.ui.tools.log_charts import show_charts
from pannier.ui.tools.log_filters import show_filters
from pannier.ui.tools.log_table import show_calls

page_header("Tool log", "Every call that was made, with its whole result.")

everything = session.user().store.tool_log.calls()
if not everything.page():
    empty_state("receipt_long", "No tool calls yet", "Ask something that needs a tool, such as the time in Tokyo.")
else:
    history = show_filters(everything)
    calls, charts = st.tabs(["Calls", "Charts"], key="log_tab", on_change="rerun")
    if calls.open:
        with calls:
            show_calls(history)
    if charts.open:
        with charts:
            show_charts(history)
