"""The open chat in one model's own prompt format, or in two side by side."""

from html import escape

import streamlit as st

from pannier.chat.preview import SPECIAL_TOKEN, Preview, preview
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import errors_shown
from pannier.ui.prompts.inspect import message_row
from pannier.ui.server import usable_models

SAMPLE = "What can you do?"


def show_model_format() -> None:
    dialogue = session.dialogue()
    current = dialogue.model
    labels = {model.id: model.label for model in usable_models()}
    tip = "It is added to the open chat for this view, and is not sent."
    text = st.text_input("Next message", SAMPLE, key="format_message", help=tip, persist_state="session")
    others = [model_id for model_id in labels if model_id != current.id]
    left, right = st.columns(2, gap="medium")
    first = left.selectbox("Model to show", [current.id, *others], format_func=labels.__getitem__)
    second = right.selectbox(
        "Beside it",
        list(labels),
        index=None,
        format_func=labels.__getitem__,
        placeholder="Choose a second model",
        help="Ollama loads a model to render its prompt. If memory is short, that can unload the chat's model.",
    )
    # Kept, so that a click elsewhere does not load two models in turn again.
    state = dialogue.prompt(), dialogue.settings, text
    if st.session_state.get("previews_of") != state:
        st.session_state.previews_of, st.session_state.previews = state, {}
    for place, model_id in [(left, first), (right, second)] if second else [(st.container(), first)]:
        with place, errors_shown():
            _show(_preview(model_id, text))


def _preview(model_id: str, text: str) -> Preview:
    kept: dict[str, Preview] = st.session_state.previews
    if model_id in kept and kept[model_id].rendered is not None:
        return kept[model_id]
    engine, chat, settings = session.engine(), session.chat(), session.settings().changed(model=model_id)
    chat_id, last_id = (chat.id, chat.head_id) if chat else ("", None)
    with st.spinner("Asking the server, which may have to load the model"):
        dialogue = engine.run(engine.dialogue(session.user(), chat_id, last_id, settings))
        kept[model_id] = engine.run(preview(dialogue, text))
    return kept[model_id]


def _marked(text: str) -> str:
    pieces = [escape(piece) for piece in SPECIAL_TOKEN.split(text)]
    return "".join(f"<mark>{piece}</mark>" if at % 2 else piece for at, piece in enumerate(pieces))


def _show(shown: Preview) -> None:
    parts = [markup.line("warning", warning, "pn-box pn-error") for warning in shown.warnings]
    if shown.model.template:
        parts.append(
            markup.step("code", "Chat template", "", f'<pre tabindex="0">{_marked(shown.model.template)}</pre>')
        )
    else:
        parts.append(markup.line("code", "The server gives no chat template for this model."))
    if shown.rendered is None:
        parts.append(markup.line("info", shown.why_not, "pn-box"))
        parts += [message_row(dict(message)) for message in shown.request.messages]
    else:
        # A browser drops the first line end inside <pre>, but not inside <code>.
        prompt = f'<pre class="pn-rendered" tabindex="0"><code>{_marked(shown.rendered)}</code></pre>'
        parts.append(
            f'<div class="pn-text"><h6>As the model reads it{markup.copy_button(shown.rendered)}</h6>{prompt}</div>'
        )
    st.html("".join(parts))
