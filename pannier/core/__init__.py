"""Records, settings, errors and paths, which every other package shares."""
