"""The pieces of the chat page and of the sidebar."""
