"""The Model Context Protocol: servers as a source of tools, and the plugins served as one."""
