"""Every tool, where it comes from and who may use it."""

import streamlit as st

from pannier.ui import session
from pannier.ui.grants import show_grants
from pannier.ui.layout import empty_state, page_header
from pannier.ui.mcp.servers import show_servers
from pannier.ui.tools.catalog import show_catalog
from pannier.ui.tools.plugin_panel import show_failures, show_plugin_panel

engine = session.engine()
page_header("Tools", "What the model can call, and what it is told about each.")

if engine.options.no_tools:
    empty_state("block", "Tools are off for this run", "Pannier was started with --no-tools.")
elif not session.user().is_owner:
    engine.run(engine.toolbox.plugins.refresh())
    show_catalog()
    show_grants()
else:
    engine.run(engine.toolbox.plugins.refresh())
    show_failures(engine.toolbox.plugins)
    names = ["All tools", "Plugins", "MCP servers", "Allowed"]
    catalog, plugins, servers, allowed = st.tabs(names, key="tools_tab", on_change="rerun")
    if catalog.open:
        with catalog:
            show_catalog()
    if plugins.open:
        with plugins:
            show_plugin_panel(engine.toolbox.plugins)
    if servers.open:
        with servers:
            show_servers()
    if allowed.open:
        with allowed:
            show_grants()
