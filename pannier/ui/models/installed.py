"""The models in Pannier's own Ollama, and the way to add one."""

from functools import partial

import streamlit as st

from pannier.core.errors import ServerDown
from pannier.setup import steps
from pannier.setup.work import size_text
from pannier.ui import session
from pannier.ui.layout import empty_state, errors_shown
from pannier.ui.models.cards import show_cards
from pannier.ui.models.progress import setup, worker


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
    if not (engine.servers.own_host or any("embedding" in model.capabilities for model in models)):
        _offer_embeddings()


def _offer_embeddings() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Search matches words. A small embedding model also finds meaning, in twelve languages.")
        label = f"Add it ({size_text(steps.EMBEDDING_BYTES)})"
        wanted = st.button(label, icon=":material/scatter_plot:", disabled=bool(worker().running))
    if wanted:
        _add(f"hf:{steps.EMBEDDING_REPO}")


def _show_add() -> None:
    with st.form("add_model", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input(
            "A name from Ollama’s library, or `hf:owner/repo` to import from Hugging Face",
            placeholder=steps.DEFAULT_MODEL,
        )
        added = st.form_submit_button("Add model", icon=":material/download:", disabled=bool(worker().running))
    if added:
        _add(typed.strip().removeprefix("ollama pull ").removeprefix("ollama run ").strip())


def _add(name: str) -> None:
    with errors_shown():
        steps.check_name(name)
        worker().start(f"Adding {name}", partial(setup().add_model, wanted=name))
        st.rerun()
