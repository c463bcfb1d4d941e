"""A card for each model, with what can be done to it."""

from collections.abc import Container
from html import escape

import streamlit as st

from pannier.servers import adapting
from pannier.servers.base import ModelInfo
from pannier.servers.registry import CHOSEN_MODEL
from pannier.setup.work import size_text
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import errors_shown
from pannier.ui.text import plain

MOST_CARDS = 12
_ICONS = {"tools": "handyman", "thinking": "psychology", "vision": "visibility", "embedding": "scatter_plot"}


def show_cards(models: list[ModelInfo], loaded: Container[str], key: str) -> None:
    if len(models) > MOST_CARDS:
        typed = st.text_input("Filter", placeholder="Filter by name", key=f"filter_{key}", label_visibility="collapsed")
        models = [model for model in models if typed.strip().lower() in model.id.lower()]
        st.caption(f"Showing {min(len(models), MOST_CARDS)} of {len(models)}.")
    default = session.engine().servers.match("")
    for model in models[:MOST_CARDS]:
        is_loaded, is_default = model.name in loaded, default is not None and model.id == default.id
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.html(_card(model, is_loaded, is_default))
            actions = _actions(model, is_loaded, is_default)
            action = st.menu_button("Manage", actions, key=f"manage_{model.id}") if actions else None
        if action:
            with errors_shown():
                _act(action, model)


def _card(model: ModelInfo, is_loaded: bool, is_default: bool) -> str:
    marks = [
        markup.badge("star", "Default", "Used when no model is chosen.", "pn-star") * is_default,
        markup.badge("memory", "Loaded", "In memory, so the next reply starts sooner.", "pn-done") * is_loaded,
        markup.remote_badge(model.remote_host),
        *(markup.badge(icon, name.capitalize()) for name, icon in _ICONS.items() if name in model.capabilities),
    ]
    count = f"{model.parameters / 1e9:.1f}B" if model.parameters >= 1e9 else f"{model.parameters / 1e6:.0f}M"
    facts = [
        f"{count} parameters" if model.parameters else "",
        size_text(model.size) if model.size >= 1e6 else "",
        model.quantization,
        f"{model.window:,}-token window",
    ]
    lines = "".join(f"<p>{escape(line)}</p>" for line in [" · ".join(filter(None, facts)), *_remarks(model)])
    return f'<div class="pn-model"><div><b>{escape(model.label)}</b>{"".join(marks)}</div>{lines}</div>'


def _remarks(model: ModelInfo) -> list[str]:
    if "completion" in model.capabilities:
        return [adapting.notice(model, name) for name in _adaptations(model)]
    return ["Not a chat model, so the model picker leaves it out."]


def _adaptations(model: ModelInfo) -> list[str]:
    return adapting.learned(session.user().store.preferences, model)


def _actions(model: ModelInfo, is_loaded: bool, is_default: bool) -> list[str]:
    chats = "completion" in model.capabilities
    offered = {
        "Chat with it": chats,
        "Make it the default": chats and not (is_default or model.remote_host),
        "Try all settings again": bool(_adaptations(model)),
        "Unload": is_loaded,
        "Delete": session.engine().servers.endpoints.owner_of(model.id) is None,
    }
    return [action for action, applies in offered.items() if applies]


def _act(action: str, model: ModelInfo) -> None:
    engine, preferences = session.engine(), session.user().store.preferences
    match action:
        case "Chat with it":
            session.select_chat(None)
            session.set_settings(session.settings().changed(model=model.id))
            session.open_chat(None)
        case "Make it the default":
            preferences.set(CHOSEN_MODEL, model.id)
        case "Try all settings again":
            adapting.remember(preferences, model, [])
        case "Unload":
            engine.run(engine.servers.ollama.unload(model.name))
        case "Delete":
            _confirm_delete(model)
            return
    st.rerun()


@st.dialog("Delete this model?")
def _confirm_delete(model: ModelInfo) -> None:
    engine = session.engine()
    st.markdown(f"**{plain(model.label)}** is removed from Ollama, for other apps too. Your chats stay.")
    with st.container(horizontal=True):
        delete, keep = st.button("Delete", type="primary"), st.button("Keep it")
    with errors_shown():
        if delete:
            engine.run(engine.servers.ollama.delete(model.name))
            engine.run(engine.servers.own_models())
            if session.settings().model == model.id:
                session.set_settings(session.settings().changed(model=""))
        if delete or keep:
            st.rerun()
