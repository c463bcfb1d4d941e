"""Tools: where they come from, and the gate that every call passes."""
