"""The MCP tab of the Tools page."""

from collections.abc import Coroutine
from html import escape
from typing import Any

import streamlit as st

from pannier.text import counted
from pannier.tools.mcp.hub import Hub
from pannier.tools.mcp.server import Server
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import empty_state, errors_shown, show_error
from pannier.ui.text import plain

_EXAMPLE = '{\n  "mcpServers": {\n    "time": {"command": "uvx", "args": ["mcp-server-time"]}\n  }\n}'
_LOOKS = {
    "off": ("power_settings_new", "Off"),
    "starting": ("progress_activity", "Starting"),
    "connected": ("check_circle", "Connected"),
    "lost": ("link_off", "Disconnected"),
    "failed": ("error", "Failed"),
}


def show_servers() -> None:
    if not session.user().is_owner:
        empty_state("lock", "The host manages MCP servers", "Their tools are listed with the other tools.")
        return
    hub = session.engine().toolbox.mcp
    _follow(hub, _state(hub))
    if hub.damage:
        show_error(hub.damage)
    for path, problem in hub.file_problems().items():
        show_error(problem)
        if path != session.engine().options.mcp and st.button("Forget this file", key=f"mcp-forget-{path}"):
            _do(hub.forget_file(path))
    servers = hub.servers
    if not servers:
        empty_state("hub", "No MCP servers yet", "Add the config that you use in Claude Desktop, Cursor or VS Code.")
    for server in servers:
        with st.container(border=True):
            _show_server(hub, server)
    with st.expander("Add servers", expanded=not servers, icon=":material/add:"):
        _show_add_form(hub)


def _state(hub: Hub) -> object:
    servers = [(id(one), one.status, _counts(one), one.warnings) for one in hub.servers]
    return servers, hub.file_problems()


@st.fragment(run_every=1)
def _follow(hub: Hub, drawn: object) -> None:
    """Draws the page again only when a status has changed, so that looking at it costs almost nothing."""
    if _state(hub) != drawn:
        st.rerun(scope="app")


def _do(work: Coroutine[Any, Any, object]) -> None:
    with errors_shown():
        session.engine().run(work)
        st.rerun()


def _counts(server: Server) -> str:
    offers = server.offers
    resources = len(offers["resources"]) + len(offers["resource_templates"])
    numbers = {"tool": len(server.tools), "resource": resources, "prompt": len(offers["prompts"])}
    return " · ".join(counted(number, noun) for noun, number in numbers.items() if number)


def _show_server(hub: Hub, server: Server) -> None:
    listing = server.listing
    # With the fingerprint in each key, a click meant for earlier settings reaches no button.
    key = f"mcp-{listing.key}-{listing.spec.fingerprint[:16]}"
    st.html(_summary(hub, server))
    if listing.lacks_inputs:
        _show_inputs(hub, server, key)
    elif listing.can_start and server.status == "off":
        _show_review(hub, server, key)
    with st.container(horizontal=True, vertical_alignment="center"):
        if server.status != "off":
            _show_controls(hub, server, key)
        elif listing.can_start:
            verb = "Connect" if listing.spec.url else "Start"
            if st.button(verb, key=f"{key}-start", type="primary", icon=":material/play_arrow:"):
                _do(hub.agree(server))
        if not listing.source.is_option:
            with st.popover("Remove", icon=":material/delete:", type="tertiary", key=f"{key}-removing"):
                st.caption("Its file stays as it is." if listing.source.path else "This deletes its config and keys.")
                if st.button("Remove this server", key=f"{key}-remove"):
                    _do(hub.remove(server))


def _summary(hub: Hub, server: Server) -> str:
    listing = server.listing
    icon, status = _LOOKS["failed" if listing.fault else server.status]
    origin = f"{'--mcp ' * listing.source.is_option}{listing.source.path or 'Pasted'}"
    parts = [
        f'<div class="pn-mcp-head"><h3>{escape(server.name)}</h3>',
        markup.badge(icon, status, look=f"pn-mcp-{status.lower()}"),
        f"<span>{escape(_counts(server))}</span><small>{escape(origin)}</small></div>",
    ]
    if failure := hub.redact(listing.fault) or server.failure:
        after = " The next call to one of its tools starts it again." if server.status == "lost" else ""
        parts.append(markup.line("error", failure + after, "pn-error pn-box"))
    parts += [markup.line("warning", warning, "pn-box") for warning in server.warnings]
    if server.status != "off":
        parts.append(_details(hub, server))
    return f'<div class="pn-mcp">{"".join(parts)}</div>'


def _details(hub: Hub, server: Server) -> str:
    spec, shown = server.listing.spec, server.listing.describe(hub.redact)
    lines = shown.splitlines()
    what = ("link", "Address", lines[0]) if spec.url else ("terminal", "Command", lines[-1])
    steps = [markup.step(*what, markup.block(shown))]
    if stderr := server.stderr:
        if server.failure:
            steps.append(f'<div class="pn-mcp-stderr">{markup.block(stderr, "Its stderr")}</div>')
        else:
            steps.append(markup.step("notes", "Stderr", "", markup.block(stderr)))
    return f'<div class="pn-steps">{"".join(steps)}</div>'


def _show_review(hub: Hub, server: Server, key: str) -> None:
    listing = server.listing
    if hub.has_changed(server):
        st.warning("Its settings have changed since you agreed to them, so it is off.", icon=":material/difference:")
    if listing.spec.url:
        note = "Connecting sends these headers, and the arguments of each call, to this address."
    else:
        note = f"Starting runs this command with all your rights, in {listing.spec.cwd}."
    if listing.borrowed:
        note += f" It takes {', '.join(listing.borrowed)} from your environment."
    st.caption(plain(note))
    hidden, whole = listing.describe(hub.redact), listing.describe()
    box = st.container()
    reveal = hidden != whole and st.toggle("Show hidden values", key=f"{key}-reveal")
    box.code(whole if reveal else hidden, language=None, wrap_lines=True)


def _show_inputs(hub: Hub, server: Server, key: str) -> None:
    with st.form(f"{key}-inputs", border=False):
        st.caption("Its config leaves these for you to type. They stay on this machine, out of backups.")
        values = {
            name: st.text_input(plain(name), type="password", autocomplete="off", key=f"{key}-input-{name}")
            for name in server.listing.inputs
        }
        if st.form_submit_button("Save", type="primary"):
            _do(hub.give_inputs(server, values))


def _show_controls(hub: Hub, server: Server, key: str) -> None:
    trusted = hub.is_trusted(server.name)
    tip = "Its tools run without asking, whatever they change. Trust ends if its settings change."
    if st.toggle("Trust this server", trusted, key=f"{key}-trust-{trusted}", help=tip, width="stretch") != trusted:
        _do(hub.set_trusted(server, not trusted))
    if st.button("Reconnect", key=f"{key}-again", icon=":material/refresh:", disabled=server.status == "starting"):
        _do(hub.reconnect(server))
    if st.button("Stop", key=f"{key}-stop", icon=":material/stop:", type="tertiary"):
        _do(hub.stop(server))


def _show_add_form(hub: Hub) -> None:
    # A new key empties the form once it has worked, while a refused text stays to be corrected.
    added = st.session_state.setdefault("mcp_added", 0)
    with st.form(f"mcp-add-{added}", border=False):
        text = st.text_area("Paste a config", placeholder=_EXAMPLE, height=150, key=f"mcp-text-{added}")
        path = st.text_input(
            "Or give the path of a config file",
            placeholder="~/.cursor/mcp.json",
            help="Pannier follows the file as it changes, and never edits it.",
            key=f"mcp-path-{added}",
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            sent = st.form_submit_button("Add", type="primary")
            st.caption("Nothing starts until you have seen its command.")
    if sent:
        with errors_shown():
            if text.strip() or not path.strip():
                session.engine().run(hub.add_text(text))
            if path.strip():
                session.engine().run(hub.add_file(path))
            st.session_state.mcp_added += 1
            st.rerun()
