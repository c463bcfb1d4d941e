"""Keeps a long chat inside the window without forgetting it."""
