"""Widgets that show a value which is kept, and can be changed, somewhere else."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from pannier.core.messages import new_id


def mirrored(
    place: str, value: object, on_change: Callable[[Any], None], options: list[str] | None = None
) -> dict[str, Any]:
    """Returns a widget's arguments. A value set elsewhere gets a new widget, as the browser keeps an old one's."""
    keys = st.session_state.setdefault("mirror_keys", {})
    if place not in keys or keys[place] not in st.session_state or st.session_state[keys[place]] != value:
        keys[place] = f"{place}_{new_id()}"
    key = keys[place]
    arguments: dict[str, Any] = {"key": key, "on_change": lambda: on_change(st.session_state[key])}
    if options is None:
        return arguments | {"value": value}
    index = next((index for index, option in enumerate(options) if option == value), None)
    return arguments | {"options": options, "index": index}
