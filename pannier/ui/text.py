"""Shows text as it was written. Streamlit's own Markdown would load images, obey directives and swap symbols."""

import re
from collections.abc import Sequence
from functools import lru_cache

import streamlit as st

from pannier.core.markdown import Section, code_html, sections
from pannier.core.messages import Figure

# Streamlit swaps arrows and emoji codes after parsing, where a backslash no longer helps. An empty directive parts
# the characters without adding one.
_PARTING = ":small[]"
_SYMBOL = r"(?<!\S)(?:<->|<-|->|--|>=|<=|~=)(?!\S)"
_EMOJI = r":(?=[\w+-]+:|material/)"
_LITERAL = re.compile(rf"(?P<parted>{_SYMBOL}|{_EMOJI})|[!-/:-@\[-`{{-~]")
# The page's content policy would block the picture, but the diagram would then fail; so it stays code.
_LOADS_A_PICTURE = re.compile(r"""img["']?\s*:|<img|url\s*\(|@import|properties\s""", re.IGNORECASE)


def plain(text: str) -> str:
    """Returns Markdown that shows the text exactly, for labels, captions and alerts."""
    return _LITERAL.sub(lambda found: _parted(found[0]) if found["parted"] else "\\" + found[0], text)


def _parted(symbol: str) -> str:
    return "".join(f"\\{character}{_PARTING}" for character in symbol)


def prose(html: str) -> str:
    """Wraps HTML from `core.markdown`. Scripts that drive a Streamlit chat find its text by this id."""
    return f'<div class="pn-prose" data-testid="stMarkdownContainer">{html}</div>'


def show_code(code: str, language: str = "") -> None:
    """Stands in for `st.code`, whose highlighter takes the browser longer to load than a whole page."""
    st.html(f'<div class="pn-listing">{code_html(code, language, coloured=True)}</div>')


@lru_cache(maxsize=128)
def _sections(text: str, figures: tuple[str, ...]) -> list[Section]:
    return sections(text, [Figure.model_validate_json(figure) for figure in figures], coloured=True)


def show_markdown(text: str, figures: Sequence[Figure] = ()) -> None:
    """Draws a model's text, with its code, formulas and diagrams, in one element."""
    parts = _sections(text, tuple(figure.model_dump_json() for figure in figures))
    if not any(part.diagram for part in parts):
        st.html(prose("".join(part.html for part in parts)))
        return
    with st.container(gap=None):
        for html, diagram in parts:
            if diagram and not _LOADS_A_PICTURE.search(diagram):
                st.mermaid_chart(diagram, width="content")
                html = f'<details class="pn-source"><summary>Source of the diagram</summary>{html}</details>'
            st.html(prose(html))
