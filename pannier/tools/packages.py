"""The packages that a plugin names in its PEP 723 header. Each list has a folder that only its plugins import from."""

import asyncio
import hashlib
import importlib.metadata
import importlib.util
import platform
import re
import shutil
import sys
import sysconfig
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from pannier.core import paths, secrets
from pannier.core.errors import PannierError

# The plugin's process reads signatures with whichever pydantic it finds first.
_CONSTRAINTS = "pydantic>=2.11"
_HEADER = re.compile(r"^# /// script[ \t]*\n((?:#.*\n)*?)# ///[ \t]*$", re.MULTILINE)


def requirements(source: bytes) -> tuple[str, ...]:
    header = _HEADER.search(source.decode("utf-8-sig", "replace").replace("\r\n", "\n"))
    if not header:
        return ()
    from packaging.requirements import Requirement
    from packaging.specifiers import SpecifierSet

    try:
        script = tomllib.loads(re.sub(r"(?m)^# ?", "", header[1]))
        python, listed = SpecifierSet(script.get("requires-python", "")), script.get("dependencies", [])
        wanted = [Requirement(one) for one in ([listed] if isinstance(listed, str) else listed)]
    except (ValueError, TypeError) as error:
        raise PannierError(f"its `# /// script` header cannot be read: {str(error).splitlines()[0]}") from None
    if not python.contains(platform.python_version(), prereleases=True):
        raise PannierError(f"it needs Python {python}, and Pannier runs on {platform.python_version()}")
    needed = [one for one in wanted if one.name.lower() != "pannier" and (not one.marker or one.marker.evaluate())]
    return tuple(sorted(map(str, needed)))


def folder(wanted: tuple[str, ...]) -> Path:
    name = hashlib.sha256(repr((wanted, sys.implementation.cache_tag, sysconfig.get_platform())).encode()).hexdigest()
    return paths.home() / "cache" / "plugin-packages" / name[:16]


def are_there(wanted: tuple[str, ...]) -> bool:
    """Tells whether they were installed for a plugin, or are all among Pannier's own."""
    return not wanted or folder(wanted).is_dir() or all(map(_is_our_own, wanted))


def _is_our_own(requirement: str) -> bool:
    from packaging.requirements import Requirement

    one = Requirement(requirement)
    try:
        return not (one.url or one.extras) and one.specifier.contains(importlib.metadata.version(one.name), True)
    except importlib.metadata.PackageNotFoundError:
        return False


class Install:
    """Starts as it is made, and goes on whatever the page does. The folder appears whole or not at all."""

    def __init__(self, wanted: tuple[str, ...]) -> None:
        self.lines: list[str] = []
        self.task = asyncio.create_task(self._run(wanted))

    async def _run(self, wanted: tuple[str, ...]) -> None:
        target = folder(wanted)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target.parent, ignore_cleanup_errors=True) as draft:
                Path(draft, "constraints.txt").write_text(_CONSTRAINTS)
                # Names are relative, as uv takes a space in this option for a separator.
                if await self._install(["--target", "new", "--constraint", "constraints.txt", *wanted], draft):
                    Path(draft, "new").rename(target)
        except OSError as error:
            self.lines.append(f"The installer could not run: {error}")

    async def _install(self, arguments: list[str], cwd: str) -> bool:
        command = [sys.executable, "-m", "pip", "install", "--no-input", "--no-user", "--no-compile", "--no-color"]
        command += ["--prefer-binary", "--disable-pip-version-check", "--no-warn-conflicts"]
        if not importlib.util.find_spec("pip") and (uv := shutil.which("uv")):  # an environment that uv made
            command = [uv, "pip", "install", "--python", sys.executable]
        pipes: dict[str, Any] = {"stdin": asyncio.subprocess.DEVNULL, "stdout": asyncio.subprocess.PIPE}
        process = await asyncio.create_subprocess_exec(
            *command, *arguments, cwd=cwd, limit=2**24, stderr=asyncio.subprocess.STDOUT, **pipes
        )
        try:
            while process.stdout and (line := await process.stdout.readline()):
                self.lines.append(secrets.redact(line.decode(errors="replace").rstrip(), strict=True))
            return await process.wait() == 0
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
