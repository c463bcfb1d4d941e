"""The cards on which variants are set."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import streamlit as st

from pannier.checks.cases import SETTINGS
from pannier.checks.variants import MAX_VARIANTS, letter
from pannier.core.errors import PannierError
from pannier.core.settings import Settings
from pannier.prompts.presets import apply_preset, preset_names
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.chat.settings_panel import model_label
from pannier.ui.layout import show_error
from pannier.ui.mirror import mirrored
from pannier.ui.server import usable_models

_ON_A_CARD = ("model", "preset", "system", "temperature")


class VariantCards:
    """Only what the user changed on a card is kept, so the rest follows `base` and later edits to a preset."""

    def __init__(self, key: str, base: Settings, fewest: int, at_first: Sequence[Settings] = ()) -> None:
        self._key, self._fewest = key, fewest
        changes = [
            {name: value for name, value in one if name in _ON_A_CARD and value != getattr(base, name)}
            for one in at_first
        ]
        self._changes: list[dict[str, Any]] = st.session_state.setdefault(key, changes or [{} for _ in range(fewest)])
        self.variants = [self._applied(base, changes) for changes in self._changes]

    @property
    def chosen(self) -> list[Collection[str]]:
        """The settings that the user set on each card."""
        return [SETTINGS if "preset" in changes else set(changes) for changes in self._changes]

    @staticmethod
    def _applied(base: Settings, changes: dict[str, Any]) -> Settings:
        if "preset" in changes:
            try:
                base = apply_preset(session.user(), changes["preset"], base)
            except PannierError as error:
                show_error(str(error))
                del changes["preset"]
        model = session.engine().servers.match(changes.get("model", base.model))
        return base.changed(**changes | ({"model": model.id} if model else {}))

    def show(self, expanded: bool) -> None:
        with st.expander("Variants", expanded=expanded):
            columns = st.columns(max(2, len(self.variants)))
            for index in range(len(self.variants)):
                with columns[index].container(border=True, gap="xsmall"):
                    self._show_card(index)
            st.button("Add a variant", icon=":material/add:", disabled=len(columns) >= MAX_VARIANTS, on_click=self._add)

    def _show_card(self, index: int) -> None:
        one = self.variants[index]
        known = {model.id: model_label(model) for model in usable_models()}
        models = known | {one.model: known.get(one.model, one.model)}
        with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
            st.markdown(f"**Variant {letter(index)}**", width="content")
            if len(self.variants) > self._fewest:
                st.button("Remove", f"{self._key}_{index}_x", type="tertiary", on_click=self._remove, args=(index,))
        st.selectbox("Model", format_func=models.__getitem__, **self._bound(index, "model", list(models)))
        presets = list(dict.fromkeys([*preset_names(session.user()), one.preset]))
        st.selectbox("Preset", **self._bound(index, "preset", presets))
        st.text_area("System prompt", height=96, **self._bound(index, "system"))
        st.slider("Temperature", 0.0, 2.0, step=0.05, **self._bound(index, "temperature"))

    def _bound(self, index: int, field: str, options: list[str] | None = None) -> dict[str, Any]:
        change = partial(self._change, self._changes[index], field)
        return mirrored(f"{self._key}_{index}_{field}", getattr(self.variants[index], field), change, options)

    @staticmethod
    def _change(changes: dict[str, Any], field: str, value: object) -> None:
        if field == "preset":
            changes.pop("system", None)
            changes.pop("temperature", None)
        changes[field] = value

    def _add(self) -> None:
        if len(self._changes) < MAX_VARIANTS:
            self._changes.append(dict(self._changes[-1]))

    def _remove(self, index: int) -> None:
        if len(self._changes) > self._fewest:
            del self._changes[index : index + 1]


def old_mark(is_old: bool) -> str:
    text = "These results are old: a preset, a variant or a case has changed since. Run it again."
    return markup.line("history", text, "pn-box pn-old") if is_old else ""
