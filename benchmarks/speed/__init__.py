"""Times Pannier in a real browser, beside Open WebUI and a bare Streamlit chat."""
