"""The Prompts page, and the dialogs that the chat borrows from it."""
