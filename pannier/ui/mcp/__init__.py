"""MCP on the page: the servers, and their resources and prompts."""
