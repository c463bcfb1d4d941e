"""Pannier gives a local model tools and shows all that the model saw and did. A plugin imports from here."""

from pannier.tools.declare import tool
from pannier.tools.folders import data_folder, workspace
from pannier.tools.tool import ToolError

__all__ = ["ToolError", "data_folder", "tool", "workspace"]
