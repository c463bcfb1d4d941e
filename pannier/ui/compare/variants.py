"""The cards on which variants are set."""

from typing import Any

import streamlit as st

from pannier.checks.variants import MAX_VARIANTS, letter
from pannier.prompts.presets import apply_preset, preset_names
from pannier.settings import Settings
from pannier.ui import session
from pannier.ui.chat.settings_panel import model_label
from pannier.ui.layout import errors_shown


def variants_of(key: str, base: Settings, fewest: int) -> list[Settings]:
    """Returns the variants being edited. They follow `base` until the user changes one."""
    model = session.engine().servers.match(base.model)
    base = base.changed(model=model.id) if model else base
    if key not in st.session_state:
        return [base] * fewest
    variants: list[Settings] = st.session_state[key]
    return variants


def show_variants(key: str, variants: list[Settings], fewest: int) -> None:
    models = {model.id: model_label(model) for model in session.engine().servers.known}
    presets = preset_names(session.user())
    for index, column in enumerate(st.columns(max(2, len(variants)))[: len(variants)]):
        with column.container(border=True, key=f"variant_{letter(index)}", gap="xsmall"):
            _show_card(key, variants, index, fewest, models, presets)


def _show_card(
    key: str, variants: list[Settings], index: int, fewest: int, models: dict[str, str], presets: list[str]
) -> None:
    one = variants[index]

    def bound(field: str) -> dict[str, Any]:
        widget, value = f"{key}_{index}_{field}", getattr(one, field)
        if st.session_state.get(widget) != value:
            st.session_state[widget] = value
        return {"key": widget, "on_change": _change, "args": (key, variants, index, field, widget)}

    with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
        st.markdown(f"**Variant {letter(index)}**", width="content")
        if len(variants) > fewest:
            others = variants[:index] + variants[index + 1 :]
            st.button("Remove", key=f"{key}_{index}_remove", type="tertiary", on_click=_keep, args=(key, others))
    st.selectbox(
        "Model", list(models | {one.model: ""}), format_func=lambda id_: models.get(id_, id_), **bound("model")
    )
    st.selectbox("Preset", list(dict.fromkeys([*presets, one.preset])), **bound("preset"))
    st.text_area("System prompt", height=96, **bound("system"))
    st.slider("Temperature", 0.0, 2.0, step=0.05, **bound("temperature"))


def show_add_button(key: str, variants: list[Settings]) -> None:
    st.button(
        "Add a variant",
        icon=":material/add:",
        disabled=len(variants) >= MAX_VARIANTS,
        on_click=lambda: _keep(key, [*(now := st.session_state.get(key, variants)), now[-1]][:MAX_VARIANTS]),
    )


def _keep(key: str, variants: list[Settings]) -> None:
    st.session_state[key] = variants


def _change(key: str, drawn: list[Settings], index: int, field: str, widget: str) -> None:
    variants, value = list(st.session_state.get(key, drawn)), st.session_state[widget]
    with errors_shown():
        one = variants[index]
        variants[index] = (
            apply_preset(session.user(), value, one) if field == "preset" else one.changed(**{field: value})
        )
        _keep(key, variants)
