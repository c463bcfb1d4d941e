"""Writing an export or a backup to disk."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from pannier.core.errors import PannierError


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """Makes a file that only this user can read. It replaces nothing, and is removed if it cannot be finished."""
    try:
        path.touch(mode=0o600, exist_ok=False)
        with ExitStack() as undo:
            undo.callback(path.unlink)
            with path.open("wb") as file:
                yield file
            undo.pop_all()
    except FileExistsError as error:
        raise PannierError(f"{path} already exists; choose another name, or move it away.") from error
    except OSError as error:
        raise PannierError(f"{path} cannot be written ({error}); choose another place.") from error
