"""What the model remembers of the open chat, and of the others."""

import streamlit as st

from pannier.chat.dialogue import Dialogue
from pannier.ui import session
from pannier.ui.layout import empty_state, errors_shown, page_header
from pannier.ui.memory.compactions import show_compactions
from pannier.ui.memory.other_chats import show_other_chats
from pannier.ui.memory.pins import show_pins
from pannier.ui.memory.rules import show_rules
from pannier.ui.memory.window import show_window

chat, store = session.chat(), session.user().store
page_header("Memory", f"What the model is given of {f'“{chat.title}”' if chat and chat.title else 'your chats'}.")
dialogue: Dialogue | None = None
if chat and chat.head_id:
    with errors_shown():  # pins and settings need no model
        dialogue = session.dialogue()
        show_window(dialogue)
names = ["Compactions", "Pins", "Other chats", "Settings"]
compactions, pins, others, rules = st.tabs(names, key="memory_tab", on_change="rerun")
if pins.open:
    with pins:
        show_pins(store, chat.id if chat else "")
elif others.open:
    with others:
        show_other_chats(store)
elif rules.open:
    with rules:
        show_rules(dialogue)
else:
    with compactions:
        if dialogue:
            show_compactions(dialogue)
        elif chat and chat.head_id:
            empty_state("neurology", "Compactions need the model", "Pins and settings work without it.")
        else:
            empty_state("neurology", "No chat is open", "Start or open a chat, and see what the model keeps of it.")
