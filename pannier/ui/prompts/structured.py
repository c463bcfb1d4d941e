"""Draws an answer that fits an output schema."""

import json
from typing import Any

import streamlit as st

from pannier.core.messages import Message
from pannier.core.text import counted
from pannier.prompts.output import split_tables
from pannier.tools.spreadsheet import to_csv
from pannier.ui.chat import markup
from pannier.ui.text import show_code
from pannier.ui.tools.table import sortable_table

MAX_ROWS_DRAWN = 200
MAX_COLUMNS = 100


def show_structured(reply: Message) -> None:
    tables, rest = split_tables(json.loads(reply.text))
    if not tables:
        show_code(json.dumps(rest, indent=2, ensure_ascii=False), "json")
        return
    if rest:
        show_code(json.dumps(rest, indent=2, ensure_ascii=False), "json")
    for position, (name, records) in enumerate(tables.items()):
        header = list(dict.fromkeys(column for record in records for column in record))
        if len(header) > MAX_COLUMNS:
            show_code(json.dumps({name: records}, indent=2, ensure_ascii=False), "json")
            continue
        rows = [[_cell(record.get(column)) for column in header] for record in records]
        more = f"; the first {MAX_ROWS_DRAWN} are shown" if len(rows) > MAX_ROWS_DRAWN else ""
        caption = markup.line("table", f"{name}: {counted(len(rows), 'row')}{more}")
        st.html(caption + sortable_table(header, rows[:MAX_ROWS_DRAWN]))
        st.download_button(
            "Download CSV",
            to_csv(header, rows),
            f"table-{position + 1}.csv",
            "text/csv",
            key=f"table_{reply.id}_{position}",
            on_click="ignore",
            icon=":material/download:",
            type="tertiary",
        )
    st.html(markup.step("data_object", "JSON", "fits the schema", markup.block(reply.text)))


def _cell(value: Any) -> str | float:
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else value
