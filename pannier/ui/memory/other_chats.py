"""Which of the user's chats a question in another one may draw on."""

import streamlit as st

from pannier.memory.policy import load_policy, save_policy
from pannier.store import Store
from pannier.ui.layout import empty_state
from pannier.ui.text import plain

LISTED_CHATS = 12


def show_other_chats(store: Store) -> None:
    policy = load_policy(store)
    is_on = st.toggle("Search my other chats when I ask about them", policy.search_chats, key="search_chats")
    if is_on != policy.search_chats:
        save_policy(store, policy.model_copy(update={"search_chats": is_on}))
    st.caption(
        "“What did you tell me yesterday?” or “In another chat we chose a name” starts a search, and what it found "
        "stands above the reply. It covers only your own chats, and only a model on this machine gets it."
    )
    if not is_on:
        return
    typed = st.text_input(
        "Chats that may be searched", placeholder="Find a chat by its words", icon=":material/search:"
    )
    chats = store.chats.search(typed, LISTED_CHATS) if typed.strip() else store.chats.recent(LISTED_CHATS)
    private = store.indexes.private_chats()
    for chat in chats:
        is_private = chat.id in private
        label, key = plain(chat.title or "Untitled"), f"searched_{chat.id}_{is_private}"
        st.checkbox(label, not is_private, key, on_change=store.indexes.set_private, args=(chat.id, not is_private))
    if not chats:
        empty_state("forum", "No chats", "Your chats are listed here, so that you can keep any of them out.")
