"""An empty chat."""

from html import escape

import streamlit as st

from pannier.chat.dialogue import Dialogue
from pannier.ui.chat import markup

# The first three whose tool is switched on, or that need none, are shown.
SUGGESTIONS = (
    ("find_customer_by_email", "What is the plan of bob@demo.local?"),
    ("get_current_time", "What time is it in Tokyo?"),
    (None, "Write a haiku about unit tests"),
    (None, "Explain a hash map in two sentences"),
    (None, "Write a Python function that reverses a string"),
)


def show_welcome(dialogue: Dialogue) -> None:
    names = {None, *(tool.name for tool in dialogue.tools)}
    texts = [text for needed, text in SUGGESTIONS if needed in names][:3]
    buttons = "".join(markup.text_button("suggest", text, text, "pn-suggestion") for text in texts)
    place = f"at {dialogue.model.remote_host}" if dialogue.model.remote_host else "locally"
    st.html(
        f'<div class="pn-welcome"><h1>What shall we try?</h1><p><b>{escape(dialogue.model.label)}</b> runs '
        f"{escape(place)}. You see all that it reads and every tool that it calls.</p><div>{buttons}</div></div>"
    )
