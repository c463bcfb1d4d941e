"""Small pieces that pages share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from pannier.core.errors import PannierError
from pannier.ui.text import plain


def page_header(title: str, caption: str) -> None:
    st.html(f'<header class="pn-header"><h1>{escape(title)}</h1><p>{escape(caption)}</p></header>')


def empty_state(icon: str, title: str, text: str) -> None:
    """`icon` names a Material symbol, such as "inbox"."""
    name = escape(icon.removeprefix(":material/").removesuffix(":"))
    st.html(f'<div class="pn-empty"><i data-icon="{name}"></i><h3>{escape(title)}</h3><p>{escape(text)}</p></div>')


def totals(figures: dict[str, str]) -> str:
    """Returns HTML for a row of figures under their names, all of them Pannier's own words."""
    cells = "".join(f"<div><small>{name}</small><b>{value}</b></div>" for name, value in figures.items())
    return f'<div class="pn-totals">{cells}</div>'


def show_error(text: str) -> None:
    # A remedy names its command between backticks.
    parts = re.split(r"(`[\w .:/-]+`)", text)
    st.error("".join(part if at % 2 else plain(part) for at, part in enumerate(parts)), icon=":material/error:")


def dialog_is_open() -> bool:
    """A rerun would close the dialog and lose its text. So the caller holds back, and the page reruns on closing."""
    context = get_script_run_ctx()
    is_open = bool(context and context.has_dialog_opened)
    if is_open:
        st.html('<i class="pn-resume"></i>')
    return is_open


@contextmanager
def errors_shown() -> Iterator[None]:
    try:
        yield
    except PannierError as error:
        show_error(str(error))


def show_fault(error: Exception) -> bool:
    """Stands in for Streamlit's traceback, which goes to the terminal only."""
    fault = "Pannier hit a fault of its own; reload the page. The terminal has the details."
    show_error(str(error) if isinstance(error, PannierError) else fault)
    return True
