"""Presets, templates, and the record of what was sent."""
