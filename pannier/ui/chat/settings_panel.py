"""The model, the preset and the sampling settings. The widgets only mirror `session.settings()`."""

from contextlib import suppress
from functools import partial
from typing import Any, get_args

import streamlit as st

from pannier.core.errors import PannierError
from pannier.core.settings import ToolMode
from pannier.prompts.presets import apply_preset, preset_names
from pannier.servers.base import ModelInfo
from pannier.ui import server, session
from pannier.ui.layout import dialog_is_open
from pannier.ui.mirror import mirrored
from pannier.ui.text import plain

LONGEST_REPLY = 16_384
SMALLEST_CONTEXT = 256
MODES_HELP = "Native is the model's own tool calling. Guided works on any model. Auto chooses for you."
TOP_P_HELP = "Lower values keep the model to its likelier words."
CONTEXT_HELP = "How many tokens the model can hold at once. More takes more memory, and a change reloads the model."


def model_label(model: ModelInfo) -> str:
    return f"☁ {model.label} ({model.remote_host})" if model.remote_host else model.label


def show_settings() -> None:
    if st.session_state.pop("redraw_page", False) and not dialog_is_open():
        st.rerun()
    settings = session.settings()
    model = _show_model()
    st.slider("Temperature", 0.0, 2.0, step=0.05, **_bound("temperature", settings.temperature))
    st.text_area("System prompt", height=88, **_bound("system", settings.system))
    more = st.expander("More settings", key="more_settings", type="compact", on_change="rerun")
    if more.open:
        with more:
            _show_more(model)


def _show_more(model: ModelInfo | None) -> None:
    from pannier.ui.memory.library import library_field

    settings = session.settings()
    names = list(dict.fromkeys([*preset_names(session.user()), settings.preset]))
    st.selectbox("Preset", **_bound("preset", settings.preset, names))
    if (folder := library_field(settings.library, key="library")) != settings.library:
        _store("library", folder)
        st.rerun()
    st.slider("Top-p", 0.0, 1.0, step=0.05, help=TOP_P_HELP, **_bound("top_p", settings.top_p))
    if model:
        _show_limits(model)
    st.selectbox("Tool mode", help=MODES_HELP, **_bound("tool_mode", settings.tool_mode, list(get_args(ToolMode))))
    if st.button("Save as a preset", icon=":material/bookmark_add:", type="tertiary"):
        from pannier.ui.prompts.save import save_preset_dialog

        save_preset_dialog()


def _show_model() -> ModelInfo | None:
    engine, wanted = session.engine(), session.settings().model
    if not engine.servers.known:
        with suppress(PannierError):  # the page says what is wrong, and how to mend it
            engine.ready.result()
            engine.run(engine.servers.chat_models())
    labels = {model.id: model_label(model) for model in server.usable_models()}
    model = engine.servers.match(wanted)
    st.selectbox(
        "Model",
        format_func=lambda model_id: labels.get(model_id, model_id),
        placeholder=f"{wanted} (missing)" if wanted else "No model yet",
        **_bound("model", model.id if model else None, list(labels)),
    )
    return model


def _show_limits(model: ModelInfo) -> None:
    settings = session.settings()
    window = settings.window(model.window)
    longest = min(max(LONGEST_REPLY, settings.max_tokens), window)
    reply_length = min(settings.max_tokens, longest)
    st.slider("Reply length", min(16, reply_length), longest, step=16, **_bound("max_tokens", reply_length))
    if model.window > SMALLEST_CONTEXT:
        bound = _bound("context", window)
        st.slider("Context size", SMALLEST_CONTEXT, model.window, step=256, help=CONTEXT_HELP, **bound)
    if "thinking" in model.capabilities:
        st.toggle("Think before answering", **_bound("think", settings.think))


def _bound(field: str, value: object, options: list[str] | None = None) -> dict[str, Any]:
    return mirrored(field, value, partial(_store, field), options)


def _store(field: str, value: Any) -> None:
    settings = session.settings()
    try:
        if field == "preset":
            session.set_settings(apply_preset(session.user(), value, settings))
        elif value is not None:
            session.set_settings(settings.changed(**{field: value}))
    except PannierError as error:
        st.toast(plain(str(error)), icon=":material/error:")
    # These change the prompt itself, which the pages show and the model reads ahead.
    changes_prompt = field in ("model", "preset", "system", "context", "think", "tool_mode")
    st.session_state.redraw_page = changes_prompt or session.tab().clash is not None
