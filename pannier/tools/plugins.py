"""The plugin folders, kept in step with the files in them."""

import asyncio
import keyword
import os
import re
import time
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path

from pannier.core import paths, secrets
from pannier.core.errors import PannierError
from pannier.core.settings import Options
from pannier.store.preferences import Preference, Preferences
from pannier.tools import packages, settings
from pannier.tools.folders import default_workspace
from pannier.tools.plugin import SHIPPED, Failure, Plugin, Surroundings
from pannier.tools.source import Source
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
        self.folders = list(dict.fromkeys([self.own_folder, home / "plugins", options.plugins or SHIPPED]))
        secrets.remember_named(os.environ)
        self.installs: dict[tuple[str, ...], packages.Install] = {}
        self._around = Surroundings(self.folders, lambda: str(self.chosen_workspace() or ""), set())
        self._stamps: dict[Path, Stamp] = {}
        self._sources: dict[Path, Source] = {}
        self._plugins: dict[Path, Plugin] = {}  # replaced whole, as pages read it from their own threads
        self._setting_files = list(dict.fromkeys(file for one in self.folders for file in settings.files(one)))

    def all(self) -> list[Plugin]:
        """Returns the plugins as last loaded, in the order of their files' names."""
        return list(self._plugins.values())

    def tools(self) -> list[Tool]:
        return [tool for plugin in self.all() for tool in plugin.tools]

    def failures(self) -> list[Failure]:
        return [failure for plugin in self.all() if (failure := plugin.failure or self._remark(plugin))]

    def _remark(self, plugin: Plugin) -> Failure | None:
        if not plugin.loading.done():
            return Failure(plugin.path, "it is still running its top-level code; move slow work into a function")
        if plugin.tools or any(plugin.path.stem in source.imports for source in self._sources.values()):
            return None
        return Failure(plugin.path, "it has no tool; put `@tool` above a function, or start a helper's name with `_`")

    async def refresh(self, *, everything: bool = False) -> None:
        """Loads the files that changed. One that takes too long is waited for once, and joins when it is ready."""
        stamps = self._scan()
        changed = {file for file in stamps | self._stamps if everything or stamps.get(file) != self._stamps.get(file)}
        for wanted, install in list(self.installs.items()):
            if install.task.done() and packages.are_there(wanted):
                del self.installs[wanted]
                changed |= {plugin.path for plugin in self.all() if plugin.packages == wanted}
        if changed:
            self._replace(stamps, changed)
        while waited := [plugin for plugin in self.all() if not plugin.loading.done() and _time_left(plugin) > 0]:
            await asyncio.wait([waited[0].loading], timeout=_time_left(waited[0]))

    def _scan(self) -> dict[Path, Stamp]:
        files = list(self._setting_files)
        for folder in self.folders:
            with suppress(OSError):  # the folder is not there yet
                names = sorted(os.listdir(folder))  # noqa: PTH208
                files += [folder / name for name in names if name.lower().endswith(".py") and name[0] != "."]
        stamps = {}
        for file in files:
            with suppress(OSError):  # it is not there, or an editor is swapping it
                facts = file.stat()
                stamps[file] = facts.st_mtime_ns, facts.st_ctime_ns, facts.st_size
        return stamps

    def _replace(self, stamps: dict[Path, Stamp], changed: set[Path]) -> None:
        code = [file for file in stamps if file not in self._setting_files]
        self._sources = {file: Source(file) if file in changed else self._sources[file] for file in code}
        for file in changed & self._stamps.keys() & self._sources.keys():
            with suppress(OSError):  # Python would miss an edit that keeps the size within one second
                Path(cache_from_source(file)).unlink()
        stale = self._with_importers(changed)
        new_settings = not changed.isdisjoint(self._setting_files)
        # What a failed file lacked may have just arrived.
        stale |= {
            plugin.path for plugin in self.all() if plugin.failure or (new_settings and plugin.has_new_settings())
        }
        for file in stale & self._plugins.keys():
            self._plugins[file].close()
        self._plugins = {
            file: Plugin(source, self._around) if file in stale else self._plugins[file]
            for file, source in self._sources.items()
            if not file.name.startswith("_")
        }
        self._stamps = stamps

    def _with_importers(self, files: set[Path]) -> set[Path]:
        names = {file.stem for file in files}
        more = {file for file, source in self._sources.items() if source.imports & names} - files
        return self._with_importers(files | more) if more else files

    async def install(self, wanted: tuple[str, ...]) -> None:
        """Starts installing a plugin's packages, unless that is under way."""
        if wanted not in self.installs or self.installs[wanted].task.done():
            self.installs[wanted] = packages.Install(wanted)

    def create(self, name: str) -> Path:
        """Writes a starter plugin, never over a file that exists."""
        name = re.sub(r"[\s-]+", "_", name.strip().lower().removesuffix(".py"))
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name) or keyword.iskeyword(name) or name in ("tool", "len", "str"):
            raise PannierError("Choose another name, of letters, digits and underscores, such as track_parcel.")
        path, text = self.own_folder / f"{name}.py", STARTER.format(name=name)
        try:
            if path.is_file() and path.read_text("utf-8", "replace") == text:  # as after a double click
                return path
            self.own_folder.mkdir(exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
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
        self._preferences.set(_WORKSPACE, paths.chosen_folder(typed))

    async def close(self) -> None:
        for plugin in self.all():
            plugin.close()
        await asyncio.gather(*(process.task for process in self._around.processes))


def _time_left(plugin: Plugin) -> float:
    return min(plugin.started + LOAD_SECONDS - time.monotonic(), LOAD_SECONDS)
