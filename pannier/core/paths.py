"""Where Pannier's own files and the user's data are."""

import os
from pathlib import Path

import platformdirs

from pannier.core.errors import PannierError

_PACKAGE = Path(__file__).parent.parent
# A wheel carries app.py, pages/, plugins/ and .streamlit/ inside the package; a checkout has them beside it.
INSTALLED = (_PACKAGE / "_app").is_dir()
APP = _PACKAGE / "_app" if INSTALLED else _PACKAGE.parent


def home() -> Path:
    """Returns the data folder, which only this user can open."""
    folder = Path(os.environ.get("PANNIER_HOME") or platformdirs.user_data_dir("pannier", appauthor=False))
    folder = folder.expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
    except OSError as error:
        raise PannierError(
            f"The data folder {folder} cannot be used ({error.strerror}); set PANNIER_HOME to a folder of your own."
        ) from error
    return folder


def chosen_folder(typed: str) -> str:
    """Returns the full path of a folder as people type or paste it, or nothing for nothing."""
    folder = Path(os.path.expanduser(typed := typed.strip().strip("\"'")))  # noqa: PTH111  (Path raises for a wrong name)
    if typed and not (folder.is_absolute() and os.path.isdir(folder)):  # noqa: PTH112
        raise PannierError(f"There is no folder {typed}; give the full path of one that exists.")
    return str(folder.resolve()) if typed else ""
