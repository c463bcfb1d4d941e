"""The models in Pannier's own Ollama, and the way to add one."""

import streamlit as st

from pannier.core.errors import ServerDown
from pannier.setup import steps, work
from pannier.ui import session
from pannier.ui.layout import empty_state, errors_shown
from pannier.ui.models.cards import show_cards


def show_installed() -> None:
    engine = session.engine()
    _show_add()
    try:
        models = engine.run(engine.servers.own_models())
    except ServerDown:
        if engine.servers.host_is_set:
            raise
        text = "Adding a model starts it first, and installs a private copy if this machine has none."
        empty_state("power_settings_new", "Ollama is not running", text)
        return
    if not models:
        empty_state("deployed_code", "No model yet", f"{steps.DEFAULT_MODEL} is small, and good at tools.")
        return
    loaded = engine.run(engine.servers.ollama.loaded())
    show_cards(sorted(models, key=lambda model: model.label.lower()), loaded, "own")


def _show_add() -> None:
    engine = session.engine()
    with st.form("add_model", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input(
            "A name from Ollama’s library, or `hf:owner/repo` to import from Hugging Face",
            placeholder=steps.DEFAULT_MODEL,
        )
        added = st.form_submit_button("Add model", icon=":material/download:", disabled=work.is_busy(engine))
    if added:
        name = typed.strip().removeprefix("ollama pull ").removeprefix("ollama run ").strip()
        with errors_shown():
            steps.check_name(name)
            work.start(engine, f"Adding {name}", lambda it: steps.get_model(engine, it, name))
            st.rerun()
