"""The look that every page shares, beyond the colours in .streamlit/config.toml."""

from pathlib import Path

import streamlit as st

_HERE = Path(__file__).parent
MARK = (_HERE / "assets" / "mark.svg").read_text("utf-8")
LOGO = (_HERE / "assets" / "logo.svg").read_text("utf-8")
STYLES = "\n".join(sheet.read_text("utf-8") for sheet in sorted((_HERE / "styles").glob("*.css")))


def apply_theme() -> None:
    st.set_page_config(page_title="Pannier", page_icon=MARK, layout="wide")
    st.logo(LOGO, icon_image=MARK, size="large")
    st.html(f"<style>{STYLES}</style>")
