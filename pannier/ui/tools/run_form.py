"""A form made from a tool's schema, to run it by hand."""

import json
import math
import time
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import streamlit as st

from pannier.core.messages import Call
from pannier.core.text import duration
from pannier.tools.gate import run_by_hand
from pannier.tools.schema import NUMERIC, Schema, as_one_object, description, properties, required, without_null
from pannier.tools.tool import Tool
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.outputs import show_outputs
from pannier.ui.text import plain
from pannier.ui.tools.results import result_block

REPEAT_SECONDS = 1.0


def show_run_form(tool: Tool) -> None:
    parameters = as_one_object(tool.parameters)
    needed = required(parameters)
    with st.form(f"run_{tool.key}", border=False):
        st.html(markup.line("play_circle", tool.description))
        filled = {
            name: _field(name, without_null(schema), name in needed, f"run_{tool.key}_{name}")
            for name, schema in properties(parameters).items()
        }
        pressed = st.form_submit_button("Run", type="primary", icon=":material/play_arrow:")
    if pressed:
        arguments = {name: value for name, value in filled.items() if value is not None}
        with st.spinner("Running"):
            _show_outcome(_start_once(tool, arguments).result())


@dataclass
class _Press:
    tool: Tool
    arguments: dict[str, Any]
    outcome: Future[Call]
    ended: float = math.inf


def _start_once(tool: Tool, arguments: dict[str, Any]) -> Future[Call]:
    """The same press again, while the call runs or just after, is a double click and gets the same call."""
    engine, user = session.engine(), session.user()
    # Streamlit may end a script where it touches the session, so that is not done between starting and recording.
    presses: dict[str, _Press] = st.session_state.setdefault("run_presses", {})
    last = presses.get(tool.key)
    if last and (last.tool, last.arguments) == (tool, arguments) and time.monotonic() < last.ended + REPEAT_SECONDS:
        return last.outcome
    press = presses[tool.key] = _Press(tool, arguments, engine.submit(run_by_hand(user, tool, arguments)))
    press.outcome.add_done_callback(lambda _: setattr(press, "ended", time.monotonic()))
    return press.outcome


def _field(name: str, schema: Schema, needed: bool, key: str) -> Any:
    """Returns what was filled in, or None to leave the argument out. The gate checks it as it would a model's."""
    label, kind, hint = plain(name) + ("" if needed else " (optional)"), schema.get("type"), description(schema)
    tip = plain(hint) or None
    if choices := [True, False] if kind == "boolean" else schema.get("enum"):
        return st.selectbox(label, choices, index=None, key=key, help=tip, placeholder="Choose")
    if kind in NUMERIC:
        step: Any = 1 if kind == "integer" else None
        return st.number_input(label, value=None, step=step, format=None if step else "%g", key=key, help=tip)
    if kind == "string":
        return st.text_input(label, key=key, placeholder=hint, help=tip if len(hint) > 50 else None) or None
    example = json.dumps(_example(schema), ensure_ascii=False)
    typed = st.text_area(f"{label}, as JSON", key=key, placeholder=example, help=tip, height=68)
    try:
        return json.loads(typed)
    except (ValueError, RecursionError):
        return typed.strip() or None


def _example(schema: Schema) -> Any:
    schema = without_null(schema)
    if schema.get("type") == "array":
        return [_example(schema["items"])] if isinstance(schema.get("items"), dict) else []
    if schema.get("type") == "object":
        return {name: _example(child) for name, child in properties(schema).items()}
    return {"integer": 1, "number": 1.5, "boolean": True}.get(str(schema.get("type")), "…")


def _show_outcome(call: Call) -> None:
    if call.status == "ok":
        head = markup.line("check_circle", f"Done in {duration(call.seconds)}")
    else:
        head = markup.line("error", "Failed. The call is in the tool log, with any traceback.", "pn-error")
    repairs = "".join(markup.line("build", repair) for repair in call.repairs)
    st.html(f'<div class="pn-tool">{head}{result_block(call.result)}{repairs}</div>')
    show_outputs(session.user().store, call, "by_hand")
