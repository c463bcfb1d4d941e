"""The least that a Streamlit chat can do. Its time is the floor for any Streamlit app on this machine."""

import streamlit as st

if text := st.chat_input():
    st.chat_message("user").markdown(text)
    st.chat_message("assistant").markdown(f"Heard: {text}")
