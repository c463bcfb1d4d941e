"""What the model remembers of the open chat."""

import streamlit as st

from pannier.ui import session
from pannier.ui.layout import empty_state, page_header
from pannier.ui.memory.compactions import show_compactions
from pannier.ui.memory.pins import show_pins
from pannier.ui.memory.rules import show_rules
from pannier.ui.memory.window import show_window

page_header("Memory", "What the model is given of this chat, and what was folded away to make room.")
chat = session.chat()
dialogue = session.dialogue() if chat and chat.head_id else None
if dialogue:
    show_window(dialogue)
compactions, pins, rules = st.tabs(["Compactions", "Pins", "Settings"], key="memory_tab", on_change="rerun")
if rules.open:
    with rules:
        show_rules(dialogue)
elif dialogue is None:
    with pins if pins.open else compactions:
        empty_state("neurology", "No chat is open", "Start or open a chat, and see here what the model keeps of it.")
elif pins.open:
    with pins:
        show_pins(dialogue)
else:
    with compactions:
        show_compactions(dialogue)
