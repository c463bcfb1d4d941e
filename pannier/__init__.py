"""Pannier gives a local model tools and shows all that the model saw and did. A plugin imports from here."""

import importlib
from typing import Any

from pannier.tools.declare import ToolError, tool
from pannier.tools.folders import data_folder, workspace
from pannier.tools.settings import setting

__all__ = ["ToolError", "data_folder", "setting", "tool", "workspace"]


def __getattr__(name: str) -> Any:
    if name == "Chat":  # loads the whole engine, which a plugin does not need
        return importlib.import_module("pannier.api.chat").Chat
    raise AttributeError(f"module 'pannier' has no attribute {name!r}")
