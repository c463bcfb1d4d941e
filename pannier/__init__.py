"""Pannier gives a local model tools and shows all that the model saw and did."""

from pannier.tools.declare import tool

__all__ = ["tool"]
