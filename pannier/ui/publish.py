"""The dialog that ties a guest link to a preset."""

from pathlib import Path

import streamlit as st

from pannier.core.settings import Settings
from pannier.prompts.presets import apply_preset, load_preset, preset_names
from pannier.sharing.links import Assistant, Links
from pannier.ui import session
from pannier.ui.chat.settings_panel import model_label
from pannier.ui.layout import errors_shown
from pannier.ui.text import plain


@st.dialog("Publish an assistant")
def publish_dialog(links: Links) -> None:
    engine, owner = session.engine(), session.user()
    names, in_use = preset_names(owner), session.settings()
    name = st.selectbox("Preset", names, names.index(in_use.preset) if in_use.preset in names else 0)
    with errors_shown():
        preset, settings = load_preset(owner, name), apply_preset(owner, name, Settings(model=in_use.model))
        usual_title = name.replace("-", " ").capitalize()
        title = st.text_input("Name that guests see", key="publish_name", placeholder=usual_title, max_chars=60)
        models = {model.id: model for model in engine.run(engine.servers.chat_models())}
        usual = engine.servers.match(settings.model)
        at = list(models).index(usual.id) if usual else None
        model = st.selectbox("Model", models, at, format_func=lambda one: model_label(models[one]))
        if model and models[model].remote_host:
            st.warning(f"Guests will use your account at {plain(models[model].remote_host)}.", icon=":material/paid:")

        named = settings.tools
        entries = [one for one in engine.toolbox.entries() if one.on and (named is None or one.tool.name in named)]
        tools = {entry.tool.key: entry.tool.name for entry in entries}
        # A preset that names no tools has them all, the owner's files included, which is too much to give unasked.
        usual_keys = [entry.tool.key for entry in entries if entry.shared or named]
        keys = st.multiselect("Tools", tools, usual_keys, format_func=tools.__getitem__, placeholder="None")
        told = ["These tools run on your machine, with your rights."] * bool(keys)
        told += [f"Guests can read every document in {Path(preset.library).name}."] * bool(preset.library)
        st.caption(plain(" ".join([*told, "The prompt, greeting and suggestions follow the preset as you edit it."])))
        if st.button("Publish", type="primary", disabled=model is None) and model:
            assistant = Assistant(preset=name, model=model, tool_keys=frozenset(keys), library=preset.library)
            links.add(title.strip() or usual_title, assistant)
            st.rerun()
