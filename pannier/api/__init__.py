"""Pannier for programs: an OpenAI-compatible API, and a chat for Python scripts."""
