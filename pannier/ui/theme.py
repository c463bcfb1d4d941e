"""The look that every page shares, beyond the colours in .streamlit/config.toml."""

from pathlib import Path
from urllib.parse import quote

import streamlit as st
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.PageConfig_pb2 import PageConfig
from streamlit.runtime.scriptrunner_utils.script_run_context import enqueue_message

_HERE = Path(__file__).parent
# `st.logo` and `st.set_page_config` would import numpy and Pillow, which slows the start.
MARK, LOGO = (
    f"data:image/svg+xml,{quote((_HERE / 'assets' / name).read_bytes())}" for name in ("mark.svg", "logo.svg")
)
STYLES = "\n".join(sheet.read_text("utf-8") for sheet in sorted((_HERE / "styles").glob("*.css")))


def apply_theme() -> None:
    # Without an icon of ours, the browser would ask Google for the page's.
    enqueue_message(ForwardMsg(page_config_changed=PageConfig(title="Pannier", favicon=MARK, layout=PageConfig.WIDE)))
    st.html(f'<style>{STYLES} .stApp {{ --pn-logo: url("{LOGO}"); }}</style>')
