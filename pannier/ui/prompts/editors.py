"""The editors of presets and of message templates."""

import json
from contextlib import suppress
from typing import Any, get_args

import streamlit as st

from pannier.core.errors import PannierError
from pannier.core.settings import ToolChoice, ToolMode
from pannier.prompts.documents import validated
from pannier.prompts.named_files import read_text
from pannier.prompts.other_formats import to_modelfile
from pannier.prompts.output import parse_schema
from pannier.prompts.presets import OUTLINE, PRESETS, Preset, apply_preset, default_settings, save_preset
from pannier.prompts.templates import MESSAGE, TEMPLATES, check_wrapper, compiled
from pannier.ui import session
from pannier.ui.layout import errors_shown, show_error
from pannier.ui.prompts.file_bar import choose, editor_key, keep_draft, show_file_bar, show_text_editor
from pannier.ui.prompts.template_form import show_form, show_preview
from pannier.ui.server import usable_models

_NEW_TEMPLATE = 'Rewrite this in a {{ tone | default("friendly") }} tone.\n\n{{ text }}\n'
_ASSISTANT = {"model", "library", "greeting", "suggestions"}
_NEW_SCHEMA = {"type": "object", "properties": {"answer": {"type": "string"}}, "required": ["answer"]}


def _kept(key: str, field: str) -> dict[str, Any]:
    return {"key": f"{key}_{field}", "persist_state": "session"}


def show_presets() -> None:
    user = session.user()
    name = show_file_bar(
        PRESETS, session.settings().preset, Preset(system=OUTLINE).text(), _stop_using, _show_modelfile
    )
    try:
        saved, key = PRESETS.load(user, name), editor_key(PRESETS, name)
    except PannierError as error:
        show_error(str(error))
        show_text_editor(PRESETS, name)
        return
    top = st.container()
    with top.container(horizontal=True, vertical_alignment="center"):
        save, use = st.button("Save", type="primary"), st.button("Save and use in the chat")
        status = st.empty()
    left, right = st.columns([3, 2], gap="large")
    with left:
        fields = _words(saved, key)
        schema = _schema_text(saved, key)
    with right:
        fields |= _sampling(saved, key) | _tools(saved, key)
    fields |= _assistant(saved, key)
    if user.is_owner and (usage := st.expander("Use from code", on_change="rerun")).open:
        from pannier.ui.api.usage import show_usage

        with usage:
            show_usage(name)
    with top, errors_shown():
        fields["output_schema"] = None if schema is None else parse_schema(schema, "The output schema")
        edited, settings = validated(Preset, fields, "The preset"), session.settings()
        # Comparing the records would miss a new order of properties, which the answer follows.
        is_changed = edited.text() != saved.text()
        keep_draft(PRESETS, name, edited.text() if is_changed else "")
        status.caption("Not saved yet" if is_changed else "Saved")
        if (save or use) and is_changed:
            save_preset(user, name, edited)
        # The chat follows an edit to its preset, unless that would undo the user's own changes there.
        if use or (save and settings == settings.changed(preset=name, **saved.values())):
            session.set_settings(apply_preset(user, name, settings))
        if use:
            st.switch_page(session.CHAT_PAGE)
        if save:
            choose(PRESETS, name)


def _stop_using(name: str) -> None:
    user, settings = session.user(), session.settings()
    if settings.preset == name:
        default = default_settings(user).changed(model=settings.model, context=settings.context)
        session.set_settings(apply_preset(user, name, settings) if name in PRESETS.names(user) else default)


def _show_modelfile(name: str) -> None:
    with suppress(PannierError):  # the editor names the fault
        model = session.engine().servers.match(session.settings().model)
        text = to_modelfile(PRESETS.load(session.user(), name), model.id if model else "MODEL")
        tip = "The saved preset, for `ollama create NAME -f FILE`."
        st.download_button(
            "Modelfile", text, f"{name}.Modelfile", help=tip, on_click="ignore", icon=":material/download:"
        )


def _assistant(saved: Preset, key: str) -> dict[str, Any]:
    """Draws its fields only when open, to keep the page quick, and so keeps their values itself."""
    fields: dict[str, Any] = st.session_state.setdefault(f"{key}_assistant", saved.model_dump(include=_ASSISTANT))
    box = st.expander("Model, library and greeting", key="assistant", on_change="rerun")
    if not box.open:
        return fields
    from pannier.ui.memory.library import library_field

    labels = {model.id: model.label for model in usable_models()}
    labels = {saved.model: saved.model} | {"": "The one in use"} | labels
    left, right = box.columns(2, gap="large")
    with left:
        fields["model"] = st.selectbox("Model", list(labels), format_func=labels.__getitem__, **_kept(key, "model"))
        fields["library"] = library_field(fields["library"], f"{key}_library")
    with right:
        hint, shown = "What an empty chat says", "\n".join(saved.suggestions)
        fields["greeting"] = st.text_input("Greeting", saved.greeting, placeholder=hint, **_kept(key, "greeting"))
        lines = st.text_area("Suggestions", shown, placeholder="Messages to click, one a line", **_kept(key, "hints"))
        fields["suggestions"] = [line.strip() for line in lines.splitlines() if line.strip()]
    return fields


def _words(saved: Preset, key: str) -> dict[str, Any]:
    description = st.text_input("Description", saved.description, **_kept(key, "description"))
    system = st.text_area("System prompt", saved.system, height=170, **_kept(key, "system"))
    template = st.text_area(
        "Message template",
        saved.template,
        height=150 if saved.template else 100,
        placeholder="Optional. It wraps every message; write {{ message }} where the typed text goes.",
        **_kept(key, "template"),
    )
    if template.strip():
        with errors_shown():
            show_preview(check_wrapper(template).render({MESSAGE: "‹message›"}))
    return {"description": description, "system": system, "template": template}


def _sampling(saved: Preset, key: str) -> dict[str, Any]:
    return {
        "temperature": st.slider("Temperature", 0.0, 2.0, saved.temperature, 0.05, **_kept(key, "temperature")),
        "top_p": st.slider("Top-p", 0.0, 1.0, saved.top_p, 0.05, **_kept(key, "top_p")),
        "max_tokens": st.number_input("Reply length", 1, None, saved.max_tokens, 64, **_kept(key, "max_tokens")),
        "think": st.toggle("Think first, if the model can", saved.think, **_kept(key, "think")),
    }


def _tools(saved: Preset, key: str) -> dict[str, Any]:
    tools = None
    if not st.toggle("Offer every tool that is switched on", saved.tools is None, **_kept(key, "all_tools")):
        known = [tool.name for tool in session.engine().toolbox.known(session.user())]
        names = sorted({*known, *(saved.tools or ())})
        tools = st.multiselect("Tools", names, saved.tools, placeholder="No tools", **_kept(key, "tools"))
    modes, choices = get_args(ToolMode), get_args(ToolChoice)
    with st.container(horizontal=True):
        mode = st.selectbox("Tool mode", modes, modes.index(saved.tool_mode), **_kept(key, "mode"))
        choice = st.selectbox("Tool choice", choices, choices.index(saved.tool_choice), **_kept(key, "choice"))
    return {"tools": tools, "tool_mode": mode, "tool_choice": choice}


def _schema_text(saved: Preset, key: str) -> str | None:
    formats = ["Free text", "JSON schema"]
    chosen = st.radio("Output format", formats, int(bool(saved.output_schema)), horizontal=True, **_kept(key, "format"))
    if chosen == formats[0]:
        return None
    text = json.dumps(saved.output_schema or _NEW_SCHEMA, indent=2, ensure_ascii=False)
    with st.container(key="code_schema"):
        return str(st.text_area("Schema", text, height=260, label_visibility="collapsed", **_kept(key, "schema")))


def show_templates() -> None:
    user = session.user()
    name = show_file_bar(TEMPLATES, "", _NEW_TEMPLATE)
    saved, key = read_text(TEMPLATES.path(user, name)), editor_key(TEMPLATES, name)
    left, right = st.columns(2, gap="large")
    with left.container(key="code_template"):
        source = st.text_area("Template", saved, height=260, **_kept(key, "source"))
        keep_draft(TEMPLATES, name, source)
        st.caption(
            f"Type `/{name}` in the chat box to use it. It can hold `{{{{ variable }}}}`, "
            '`{{ variable | default("text") }}`, `{% if variable %}` and `{% for line in variable | lines %}`.'
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            save, use = st.button("Save", type="primary"), st.button("Save and use in the chat")
            st.caption("Saved" if source == saved else "Not saved yet")
    with right, errors_shown():
        command = show_form(name, compiled(source), "editor")
        if (save or use) and source != saved:
            TEMPLATES.write(user, name, source)
        if use:
            session.prefill(command)
            st.switch_page(session.CHAT_PAGE)
        if save:
            choose(TEMPLATES, name)
