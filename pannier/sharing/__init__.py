"""Who may use a shared Pannier."""
