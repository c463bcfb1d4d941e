"""The Tools page and the Tool log page."""
