"""The open chat's pins."""

from html import escape

import streamlit as st

from pannier.chat.dialogue import Dialogue
from pannier.core.text import counted
from pannier.memory.passages import SPEAKERS
from pannier.memory.pins import MAX_FACT_CHARACTERS, pin_fact, unpin
from pannier.ui.layout import empty_state, errors_shown


def show_pins(dialogue: Dialogue) -> None:
    store = dialogue.user.store
    with st.form("pin", clear_on_submit=True, border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        fact = st.text_input("Pin a fact", max_chars=MAX_FACT_CHARACTERS, placeholder="All prices are in euros")
        submitted = st.form_submit_button("Pin", icon=":material/keep:")
    if submitted:
        with errors_shown():
            pin_fact(store, dialogue.chat_id, fact)
            st.rerun()
    if not dialogue.past.pins:
        text = "A pin stays in the prompt word for word. Type a fact above, or use the pin under any message."
        empty_state("keep", "Nothing is pinned", text)
    for pin in dialogue.past.pins:
        kind = f"{SPEAKERS[pin.role]} message, on its own branch" if pin.message_id else "Fact"
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            size = counted(dialogue.counter.text(pin.text), "token")
            st.html(f'<div class="pn-pinned"><small>{kind} · {size}</small><div>{escape(pin.text)}</div></div>')
            st.button("Unpin", key=f"unpin_{pin.id}", type="tertiary", on_click=unpin, args=(store, pin.id))
