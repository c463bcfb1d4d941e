"""Takes a resource or a prompt from an MCP server for the next message. The servers are the owner's alone."""

from typing import Any

import streamlit as st

from pannier.core.errors import PannierError
from pannier.core.secrets import redact
from pannier.core.text import shorten
from pannier.mcp.server import Server
from pannier.ui import session
from pannier.ui.layout import errors_shown
from pannier.ui.text import plain

_KINDS = {"Resources": ("resources", "resource_templates"), "Prompts": ("prompts",)}


def _servers() -> list[Server]:
    return session.engine().toolbox.mcp.servers if session.user().is_owner else []


def has_picks() -> bool:
    return any(offered for server in _servers() for offered in server.offers.values())


@st.dialog("From an MCP server")
def picker_dialog() -> None:
    picks = {
        label: [(server, one) for server in _servers() for kind in kinds for one in server.offers[kind]]
        for label, kinds in _KINDS.items()
    }
    labels = [label for label in picks if picks[label]]
    if not labels:
        st.caption("No connected server offers resources or prompts.")
        return
    label = st.segmented_control("Kind", labels, default=labels[0], required=True, label_visibility="collapsed")
    choices = picks[label or labels[0]]
    names = [shorten(f"{server.name} · {one.title or one.name}", 120) for server, one in choices]
    index = st.selectbox(label or "", range(len(choices)), format_func=names.__getitem__, label_visibility="collapsed")
    server, chosen = choices[index]
    if chosen.description:
        st.caption(plain(shorten(redact(chosen.description), 400)))
    with errors_shown():
        (_show_prompt if label == "Prompts" else _show_resource)(server, chosen)


def _show_resource(server: Server, resource: Any) -> None:
    from mcp.shared.uri_template import InvalidUriTemplate, UriTemplate

    try:
        template = UriTemplate.parse(resource.uri_template) if hasattr(resource, "uri_template") else None
    except InvalidUriTemplate as error:
        raise PannierError("The server gave this resource a malformed address; choose another.") from error
    st.code(redact(str(template or resource.uri)), language=None, wrap_lines=True)
    optional = template.query_variable_names if template else ()
    fields = [(name, "", name not in optional) for name in (template.variable_names if template else ())]
    values = _ask(server, resource, fields, "Attach", ":material/attach_file:")
    if values is None:
        return
    with st.spinner("Reading…"):
        parts = session.engine().run(server.read_resource(template.expand(values) if template else resource.uri))
    name = redact(" ".join([resource.name, *values.values()]))
    for number, data in enumerate(parts, 1):
        session.stage(f"{number} {name}" if len(parts) > 1 else name, data)
    st.rerun()


def _show_prompt(server: Server, prompt: Any) -> None:
    fields = [(one.name, one.description or "", bool(one.required)) for one in prompt.arguments or ()]
    values = _ask(server, prompt, fields, "Put in the chat box", ":material/edit_note:")
    if values is not None:
        with st.spinner("Fetching…"):
            session.prefill(session.engine().run(server.get_prompt(prompt.name, values)))
        st.rerun()


def _ask(server: Server, pick: Any, fields: list[tuple[str, str, bool]], verb: str, icon: str) -> dict[str, str] | None:
    """Draws a form of (name, hint, required) fields. Returns the filled ones once it is sent."""
    with st.form(f"mcp-pick-{server.name}-{pick.name}", border=False):
        values = {
            name: st.text_input(plain(name) + ("" if required else " (optional)"), placeholder=shorten(hint, 100))
            for name, hint, required in dict.fromkeys(fields)
        }
        if not st.form_submit_button(verb, type="primary", icon=icon):
            return None
    if missing := [name for name, _, required in fields if required and not values[name].strip()]:
        raise PannierError(f"Fill in {', '.join(missing)}.")
    return {name: value for name, value in values.items() if value.strip()}
