"""The look that every page shares, beyond the colours in .streamlit/config.toml."""

from pathlib import Path
from urllib.parse import quote

import streamlit as st

_HERE = Path(__file__).parent
# Streamlit's own logo and icon would import numpy and Pillow, which slows the start.
MARK, LOGO = (
    f"data:image/svg+xml,{quote((_HERE / 'assets' / name).read_bytes())}" for name in ("mark.svg", "logo.svg")
)
STYLES = "\n".join(sheet.read_text("utf-8") for sheet in sorted((_HERE / "styles").glob("*.css")))


def apply_theme() -> None:
    st.set_page_config(page_title="Pannier", layout="wide")
    st.html(f'<style>{STYLES} .stApp {{ --pn-logo: url("{LOGO}"); }}</style>')
