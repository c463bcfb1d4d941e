"""The MCP tab of the Tools page."""

from collections.abc import Callable, Coroutine
from functools import partial
from html import escape
from typing import Any

import streamlit as st

from pannier.core.errors import PannierError
from pannier.core.secrets import redact
from pannier.core.text import counted
from pannier.mcp.hub import Hub
from pannier.mcp.server import Server
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.layout import dialog_is_open, empty_state, show_error
from pannier.ui.text import plain

Action = Callable[..., Coroutine[Any, Any, None]]

_EXAMPLE = '{\n  "mcpServers": {\n    "time": {"command": "uvx", "args": ["mcp-server-time"]}\n  }\n}'
_LOOKS = {
    "off": ("power_settings_new", "Off"),
    "starting": ("progress_activity", "Starting"),
    "connected": ("check_circle", "Connected"),
    "lost": ("link_off", "Disconnected"),
    "signed out": ("lock", "Signed out"),
    "failed": ("error", "Failed"),
}
_hide = partial(redact, strict=True)


def show_servers() -> None:
    if not session.user().is_owner:
        empty_state("lock", "The host manages MCP servers", "Their tools are listed with the other tools.")
        return
    hub = session.engine().toolbox.mcp
    servers = hub.servers
    if servers or hub.file_problems():
        is_starting = any(server.status == "starting" or server.wants_sign_in for server in servers)
        st.fragment(_follow, run_every=0.5 if is_starting else 3)(hub, _state(hub))
    if hub.damage:
        show_error(hub.damage)
    for path, problem in hub.file_problems().items():
        show_error(problem)
        if path != session.engine().options.mcp:
            _button("Forget this file", "close", f"mcp-{path}", hub.forget_file, path)
    if not servers:
        empty_state("hub", "No MCP servers yet", "Add the config that you use in Claude Desktop, Cursor or VS Code.")
    for server in servers:
        with st.container(border=True):
            _show_server(hub, server)
    with st.expander("Add servers", expanded=not servers, icon=":material/add:"):
        _show_add_form(hub)


def _state(hub: Hub) -> object:
    servers = [
        (id(one), one.status, _counts(one), one.warnings, one.sign_in_link, one.sign_in_failure) for one in hub.servers
    ]
    return servers, hub.file_problems()


def _follow(hub: Hub, drawn: object) -> None:
    """Draws the page again only when a status has changed, so that looking at it costs almost nothing."""
    if _state(hub) != drawn and not dialog_is_open():
        st.rerun(scope="app")


def _button(label: str, icon: str, key: str, action: Action, target: object, **look: Any) -> None:
    # A callback, as a click that is read later in the run can be lost to a tick of `_follow`.
    st.button(label, key=f"{key}-{label}", icon=f":material/{icon}:", on_click=partial(_do, action, target), **look)


def _do(action: Action, *arguments: object) -> None:
    try:
        session.engine().run(action(*arguments))
    except PannierError as error:
        st.toast(plain(str(error)), icon=":material/error:")


def _counts(server: Server) -> str:
    offers = server.offers
    resources = len(offers["resources"]) + len(offers["resource_templates"])
    numbers = {"tool": len(server.tools), "resource": resources, "prompt": len(offers["prompts"])}
    return " · ".join(counted(number, noun) for noun, number in numbers.items() if number)


def _show_server(hub: Hub, server: Server) -> None:
    listing = server.listing
    # With the fingerprint in each key, a click meant for earlier settings reaches no button.
    key = f"mcp-{listing.key}-{listing.spec.fingerprint[:16]}"
    st.html(_summary(server))
    if listing.lacks_inputs or (listing.inputs and server.status == "failed"):
        _show_inputs(hub, server, key)
    elif listing.can_start and server.status == "off":
        _show_review(hub, server, key)
    if server.wants_sign_in:
        _show_sign_in(server, key)
    with st.container(horizontal=True, vertical_alignment="center"):
        if server.status != "off":
            _show_controls(hub, server, key)
        elif listing.can_start:
            _button("Connect" if listing.spec.url else "Start", "play_arrow", key, hub.agree, server, type="primary")
        if not listing.source.is_option:
            with st.popover("Remove", icon=":material/delete:", type="tertiary", key=f"{key}-removing"):
                st.caption("Its file stays as it is." if listing.source.path else "This deletes its config and keys.")
                _button("Remove this server", "delete", key, hub.remove, server)


def _summary(server: Server) -> str:
    listing = server.listing
    icon, status = _LOOKS["failed" if listing.fault else "signed out" if server.wants_sign_in else server.status]
    origin = f"{'--mcp ' * listing.source.is_option}{listing.source.path or 'Pasted'}"
    parts = [
        f'<div class="pn-mcp-head"><h3>{escape(server.name)}</h3>',
        markup.badge(icon, status, look=f"pn-mcp-{status.lower().replace(' ', '-')}"),
        f"<span>{escape(_counts(server))}</span><small>{escape(origin)}</small></div>",
    ]
    if failure := server.sign_in_failure if server.wants_sign_in else _hide(listing.fault) or server.failure:
        after = " The next call to one of its tools starts it again." if status == "Disconnected" else ""
        parts.append(markup.line("error", failure + after, "pn-error pn-box"))
    parts += [markup.line("warning", warning, "pn-box") for warning in server.warnings]
    if server.status != "off":
        parts.append(_details(server))
    return f'<div class="pn-mcp">{"".join(parts)}</div>'


def _details(server: Server) -> str:
    spec, shown = server.listing.spec, server.listing.describe(_hide)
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
    if listing.inherited:
        note += f" It takes {', '.join(listing.inherited)} from your environment."
    st.caption(plain(note))
    hidden, whole = listing.describe(_hide), listing.describe()
    box = st.container()
    reveal = hidden != whole and st.toggle("Show hidden values", key=f"{key}-reveal")
    box.code(whole if reveal else hidden, language=None, wrap_lines=True)


def _show_sign_in(server: Server, key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if server.sign_in_link:
            st.link_button("Open the sign-in page", server.sign_in_link, type="primary", icon=":material/open_in_new:")
            st.caption("Use a browser on the machine that runs Pannier. The server connects once you have agreed.")
        else:
            _button("Sign in", "login", key, Server.sign_in, server, type="primary")
            st.caption('This server wants to know who you are. If it takes a key instead, give that in "headers".')


def _show_inputs(hub: Hub, server: Server, key: str) -> None:
    def save() -> None:
        _do(hub.give_inputs, server, {name: st.session_state[f"{key}-input-{name}"] for name in server.listing.inputs})

    with st.form(f"{key}-inputs", border=False):
        st.caption("Its config leaves these for you to type. They stay on this machine, out of backups.")
        for name in server.listing.inputs:
            st.text_input(plain(name), type="password", autocomplete="off", key=f"{key}-input-{name}")
        st.form_submit_button("Save", type="primary", on_click=save)


def _show_controls(hub: Hub, server: Server, key: str) -> None:
    trusted = hub.is_trusted(server.name)
    st.toggle(
        "Trust this server",
        trusted,
        key=f"{key}-trust-{trusted}",
        help="Its tools run without asking, whatever they change. Trust ends if its settings change.",
        width="stretch",
        on_change=partial(_do, hub.set_trusted, server, not trusted),
    )
    _button("Reconnect", "refresh", key, hub.reconnect, server, disabled=server.status == "starting")
    if server.is_signed_in:
        _button("Sign out", "logout", key, hub.sign_out, server, type="tertiary")
    _button("Stop", "stop", key, hub.stop, server, type="tertiary")


def _show_add_form(hub: Hub) -> None:
    with st.form("mcp-add", border=False):
        st.text_area("Paste a config", placeholder=_EXAMPLE, height=150, key="mcp_text")
        st.text_input(
            "Or give the path of a config file",
            placeholder="~/.cursor/mcp.json",
            help="Pannier follows the file as it changes, and never edits it.",
            key="mcp_path",
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            st.form_submit_button("Add", type="primary", on_click=partial(_add, hub))
            st.caption("Nothing starts until you have seen its command.")
    if refusal := st.session_state.pop("mcp_refusal", ""):
        show_error(refusal)


def _add(hub: Hub) -> None:
    """Empties each field that was taken. A refused one stays, to be corrected."""
    state = st.session_state
    try:
        if state.mcp_text.strip() or not state.mcp_path.strip():
            session.engine().run(hub.add_text(state.mcp_text))
            state.mcp_text = ""
        if state.mcp_path.strip():
            session.engine().run(hub.add_file(state.mcp_path))
            state.mcp_path = ""
    except PannierError as error:
        state.mcp_refusal = str(error)
