"""What stands in for the chat while there is no model to talk to."""

from functools import partial
from html import escape

import streamlit as st

from pannier.core.errors import PannierError, ServerDown
from pannier.setup import steps
from pannier.setup.work import size_text
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import errors_shown, show_error
from pannier.ui.models.progress import ending, setup, show_progress, worker


def show_first_run(error: PannierError) -> None:
    engine, is_down = session.engine(), isinstance(error, ServerDown)
    if not session.user().is_owner:
        show_obstacle("No model is running; ask the person who shared this page to start one.")
    elif is_down and (engine.servers.host_is_set or engine.servers.endpoints.owner_of(session.settings().model)):
        show_obstacle(str(error))
    else:
        with st.container(key="first_run"):
            _show_set_up(error)


def show_obstacle(text: str) -> None:
    """Stays silent if the last reply already gives the cause, beside its own Retry."""
    history = session.tab().history
    if not (history and history[-1].status == "error"):
        show_error(text)
        st.button("Try again", icon=":material/refresh:")


def _show_set_up(error: PannierError) -> None:
    engine, is_down = session.engine(), isinstance(error, ServerDown)
    st.html(
        '<div class="pn-header"><h1>Let’s get a model running</h1>'
        "<p>It runs on this machine, so your chats stay here.</p></div>"
    )
    latest = worker().latest
    if latest and not latest.ended.is_set():
        show_progress(latest)
        return
    failed = latest is not None and bool(latest.error)
    if latest and failed:
        st.html(ending(latest))
    elif is_down and engine.servers.managed.kind:
        show_error(str(error))
    may_have_models = is_down and not setup().needs_install
    st.html(f'<div class="pn-plan">{_ollama_item(is_down)}{_model_item(may_have_models)}</div>')
    embeddings = st.checkbox(f"Also get a small model to search files by meaning ({size_text(steps.EMBEDDING_BYTES)})")
    if st.button("Resume the set-up" if failed else "Set up", type="primary", icon=":material/download:"):
        with errors_shown():
            worker().start("The set-up", partial(setup().run, embeddings=embeddings))
            if not may_have_models:
                session.set_settings(session.settings().changed(model=""))  # whatever it named is gone
            st.rerun()
    st.caption("For another model, or a server that you already have, open the Models page.")


def _ollama_item(is_down: bool) -> str:
    if not is_down:
        return _item("check_circle", "Ollama", "It is running, and has no chat model yet.", "")
    if not setup().needs_install:
        return _item("play_circle", "Ollama", "It is installed. Pannier starts it, and stops it on leaving.", "")
    text = "A private copy from conda-forge, in Pannier’s data folder. It starts and stops with Pannier."
    return _item("dns", "Ollama", text, f"about {size_text(steps.OLLAMA_BYTES)}")


def _model_item(may_have_one: bool) -> str:
    text = (
        f"{'Only if Ollama has no model: a' if may_have_one else 'A'} small model that is good at tools. If Ollama’s "
        f"library cannot be reached, {steps.FALLBACK_REPO.partition('/')[2]} comes from Hugging Face instead "
        f"({size_text(steps.FALLBACK_BYTES)})."
    )
    return _item("deployed_code", steps.DEFAULT_MODEL, text, size_text(steps.DEFAULT_MODEL_BYTES))


def _item(icon: str, title: str, text: str, size: str) -> str:
    aside = markup.badge("download", size) if size else ""
    return f'<div data-icon="{icon}"><p><b>{escape(title)}</b><span>{escape(text)}</span></p>{aside}</div>'
