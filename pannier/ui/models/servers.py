"""Further servers: another Ollama, or anything with OpenAI's chat API."""

from html import escape

import streamlit as st

from pannier.core.text import counted
from pannier.servers.endpoints import Api, Endpoint, Place
from pannier.ui import session
from pannier.ui.layout import empty_state, errors_shown
from pannier.ui.models.cards import show_cards

APIS: dict[Api, str] = {"openai": "OpenAI-compatible", "ollama": "Ollama"}
PLACES: dict[Place, str] = {
    "detect": "Work it out, and ask me if unsure",
    "here": "On this machine",
    "away": "Elsewhere, through a tunnel or gateway",
}


def show_servers() -> None:
    endpoints = session.engine().servers.endpoints.all.values()
    if st.button("Add a server", icon=":material/add:"):
        _add_dialog()
    if not endpoints:
        text = (
            "Add another Ollama, vLLM, llama.cpp, LiteLLM or a cloud service. Pannier asks before a chat first "
            "leaves this machine."
        )
        empty_state("lan", "When one machine is not enough", text)
    for endpoint in endpoints:
        _show_endpoint(endpoint)


def _show_endpoint(endpoint: Endpoint) -> None:
    engine = session.engine()
    key = f"key from {endpoint.key_name}" if endpoint.key_name else "no key"
    facts = " · ".join([endpoint.url, APIS[endpoint.api], key, counted(len(endpoint.models), "model")])
    if endpoint.window:
        facts += f" · window: {endpoint.window:,} tokens"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(f'<div class="pn-model pn-server"><h3>{escape(endpoint.name)}</h3><p>{escape(facts)}</p></div>')
        buttons = st.container(horizontal=True, width="content")
        refresh = buttons.button("Refresh", icon=":material/refresh:", type="tertiary", key=f"refresh_{endpoint.name}")
        with buttons.popover("Remove", icon=":material/delete:", type="tertiary"):
            remove = st.button("Remove it; chats stay", type="primary", key=f"remove_{endpoint.name}")
    with errors_shown():
        if refresh:
            engine.run(engine.servers.endpoints.refresh(endpoint))
        if remove:
            engine.run(engine.servers.endpoints.remove(endpoint.name))
            if session.settings().model.startswith(endpoint.prefix):
                session.set_settings(session.settings().changed(model=""))
        if refresh or remove:
            st.rerun()
    show_cards(endpoint.models, set(), endpoint.name)


@st.dialog("Add a server")
def _add_dialog() -> None:
    engine = session.engine()
    with st.form("add_server", border=False):
        api = st.radio("Kind", list(APIS), format_func=APIS.__getitem__, horizontal=True)
        name = st.text_input("Name", placeholder="gpu-box", help="Its models are then called `gpu-box::model`.")
        url = st.text_input("Address", placeholder="http://192.168.1.20:8000/v1", help="With or without /v1.")
        key_name = st.text_input(
            "Variable that holds its key, if it has one",
            placeholder="OPENAI_API_KEY",
            help="The name of an environment variable or a secret. Pannier never stores or shows the key itself.",
        )
        with st.expander("More"):
            window = st.number_input("Window in tokens, if the server does not tell it", 256, 10**7, None, 1024)
            place = st.radio("At a localhost address, its models run", list(PLACES), format_func=PLACES.__getitem__)
            unencrypted = st.checkbox("Send the key over http:// too, where others on the network can read it")
        added = st.form_submit_button("Connect", type="primary")
    if added:
        with errors_shown(), st.spinner("Asking for its models"):
            endpoint = Endpoint(name=name, url=url, api=api, key_name=key_name, window=window, place=place)
            engine.run(engine.servers.endpoints.add(endpoint, allow_unencrypted_key=unencrypted))
            st.rerun()
