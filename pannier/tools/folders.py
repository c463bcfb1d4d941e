"""The folders that Pannier lends to plugins."""

from pathlib import Path

from pannier.core import paths

DEMO = """Harbour Bakery: notes from the spring meeting

The bakery will open on Sundays from May, between 8:00 and 13:00.
Rye bread sold best last winter, so the second oven will bake only rye.
Deliveries move from the van to two cargo bicycles, which saves 300 euros a month.
The next meeting is on 12 June.
"""

chosen_workspace = ""  # a plugin's process is told it with each call


def data_folder() -> Path:
    """Returns a private folder where plugins can keep their data."""
    folder = paths.home() / "plugin-data"
    folder.mkdir(exist_ok=True)
    return folder


def workspace() -> Path:
    """Returns the folder that the user lets tools read."""
    return Path(chosen_workspace) if chosen_workspace else default_workspace()


def default_workspace() -> Path:
    folder = paths.home() / "workspace"
    if not folder.exists():
        folder.mkdir(exist_ok=True)
        (folder / "demo.txt").write_text(DEMO, "utf-8")
    return folder
