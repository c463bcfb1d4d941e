"""The pins of the open chat, and those for all chats."""

from html import escape

import streamlit as st

from pannier.core.text import counted
from pannier.prompts.tokens import estimate
from pannier.search.passages import SPEAKERS
from pannier.store import Store
from pannier.store.pins import MAX_FACT_CHARACTERS
from pannier.ui.layout import empty_state, errors_shown


def show_pins(store: Store, chat_id: str) -> None:
    """With no chat open, `chat_id` is empty."""
    with st.form("pin", clear_on_submit=True, border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        fact = st.text_input("Pin a fact", max_chars=MAX_FACT_CHARACTERS, placeholder="All prices are in euros")
        here = bool(chat_id) and st.form_submit_button("Pin in this chat", icon=":material/keep:")
        everywhere = st.form_submit_button("Pin in all chats", icon=":material/keep_public:")
    if here or everywhere:
        with errors_shown():
            store.pins.add_fact(chat_id if here else None, fact)
    if not (pins := store.pins.of(chat_id)):
        text = "A pin stays in the prompt word for word. Type a fact above, or use the pin under any message."
        empty_state("keep", "Nothing is pinned", text)
    for pin in pins:
        kind = f"Fact for {'this chat' if pin.chat_id else 'all chats'}"
        kind = f"{SPEAKERS[pin.role]} message, on its own branch" if pin.message_id else kind
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            small = f"<small>{kind} · about {counted(estimate(pin.text), 'token')}</small>"
            st.html(f'<div class="pn-pinned">{small}<div tabindex="0">{escape(pin.text)}</div></div>')
            st.button("Unpin", key=f"unpin_{pin.id}", type="tertiary", on_click=store.pins.remove, args=(pin.id,))
