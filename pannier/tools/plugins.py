"""The plugin folders, kept in step with the files in them."""

import asyncio
import importlib
import keyword
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

from pannier.core import paths
from pannier.core.errors import PannierError
from pannier.core.settings import Options
from pannier.store.preferences import Preference, Preferences
from pannier.tools.folders import default_workspace
from pannier.tools.plugin import SHIPPED, Failure, Plugin
from pannier.tools.tool import Tool

LOAD_SECONDS = 10.0

STARTER = '''from pannier import tool


@tool  # @tool(writes=True) asks you before each call
def {name}(text: str) -> str:
    """Counts the words in a text.

    Args:
        text: The text to count.
    """
    return f"The text has {{len(text.split())}} words."
'''

Stamp = tuple[int, int, int]

_WORKSPACE = Preference("workspace", str, "")


class Plugins:
    def __init__(self, options: Options, home: Path, preferences: Preferences) -> None:
        self._options, self._preferences = options, preferences
        self.own_folder = options.plugins or (home / "plugins" if paths.INSTALLED else SHIPPED)
        own = [home / "plugins"] if paths.INSTALLED else []
        self.folders = list(dict.fromkeys([self.own_folder, *own, options.plugins or SHIPPED]))
        self._stamps: dict[str, Stamp] = {}
        self._plugins: dict[str, Plugin] = {}  # replaced whole, as pages read it from their own threads
        # At the end of the path, a plugin can import the file next to it but cannot hide a library.
        self._searched = [str(folder) for folder in self.folders]
        sys.path.extend(self._searched)

    def tools(self) -> list[Tool]:
        """Returns the tools as last loaded, in the order of their files' names."""
        return [tool for plugin in self._plugins.values() for tool in plugin.tools]

    def failures(self) -> list[Failure]:
        slow = "it is still running its top-level code; move slow work into the tool's function"
        return [
            plugin.failure or Failure(plugin.path, slow)
            for plugin in self._plugins.values()
            if plugin.failure or not plugin.loading.done()
        ]

    async def refresh(self, *, everything: bool = False) -> None:
        """Loads the files that changed. One that takes too long is waited for once, and joins when it is ready."""
        stamps = self._scan()
        if everything or stamps != self._stamps:
            self._replace(stamps, everything)
        for plugin in self._plugins.values():
            if not plugin.loading.done() and (left := plugin.started + LOAD_SECONDS - time.monotonic()) > 0:
                await asyncio.wait([asyncio.wrap_future(plugin.loading)], timeout=left)

    def _scan(self) -> dict[str, Stamp]:
        stamps = {}
        for folder in self.folders:
            with suppress(OSError):  # the folder is not there yet
                for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
                    if entry.name.lower().endswith(".py") and not entry.name.startswith("."):
                        with suppress(OSError):  # an editor is swapping the file
                            facts = entry.stat()
                            stamps[entry.path] = facts.st_mtime_ns, facts.st_ctime_ns, facts.st_size
        return stamps

    def _replace(self, stamps: dict[str, Stamp], everything: bool) -> None:
        changed = {file for file in stamps | self._stamps if stamps.get(file) != self._stamps.get(file)}
        imported = {file for file in self._stamps if _is_imported(file)}
        if everything or changed & imported:
            changed |= stamps.keys()
            for file in imported:
                _forget(file)
        # What a failed file lacked may have just arrived.
        changed |= {file for file, plugin in self._plugins.items() if plugin.failure}
        importlib.invalidate_caches()
        for file in changed & self._plugins.keys():
            self._plugins[file].close()
        self._plugins = {
            file: Plugin(Path(file), self.chosen_workspace) if file in changed else self._plugins[file]
            for file in stamps
            if not Path(file).name.startswith("_")
        }
        self._stamps = stamps

    def create(self, name: str) -> Path:
        """Writes a starter plugin, never over a file that exists."""
        name = re.sub(r"[\s-]+", "_", name.strip().lower().removesuffix(".py"))
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name) or keyword.iskeyword(name) or name in ("tool", "len", "str"):
            raise PannierError("Choose another name, of letters, digits and underscores, such as track_parcel.")
        path = self.own_folder / f"{name}.py"
        try:
            self.own_folder.mkdir(exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(STARTER.format(name=name))
        except OSError as error:
            raise PannierError(f"{path} cannot be made ({error.strerror}); choose another name or folder.") from error
        return path

    def chosen_workspace(self) -> Path | None:
        saved = self._preferences.get(_WORKSPACE)
        return self._options.files or (Path(saved) if saved else None)

    def workspace(self) -> Path:
        return self.chosen_workspace() or default_workspace()

    def choose_workspace(self, typed: str) -> None:
        """An empty text goes back to the default."""
        typed = typed.strip().strip("\"'")
        folder = os.path.expanduser(typed)  # noqa: PTH111  (Path raises for an unknown user)
        if typed and not (Path(folder).is_absolute() and os.path.isdir(folder)):  # noqa: PTH112
            raise PannierError(f"There is no folder {typed}; give the full path of one that exists.")
        self._preferences.set(_WORKSPACE, folder)

    def close(self) -> None:
        for plugin in self._plugins.values():
            plugin.close()
        for file in filter(_is_imported, self._stamps):
            _forget(file)
        while self._searched:
            with suppress(ValueError):
                sys.path.remove(self._searched.pop())


def _is_imported(file: str) -> bool:
    return getattr(sys.modules.get(Path(file).stem), "__file__", None) == file


def _forget(file: str) -> None:
    """Makes the next import of a file read it again."""
    if cached := getattr(sys.modules.pop(Path(file).stem), "__cached__", None):
        with suppress(OSError):
            Path(cached).unlink()
