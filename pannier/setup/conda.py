"""Installs conda-forge's Ollama into a folder. It needs neither conda nor an administrator."""

import shutil
from pathlib import Path

import rattler
from rattler.install import InstallerReporter

from pannier.core.errors import PannierError
from pannier.core.text import shorten
from pannier.setup.work import Step, Work

# On Apple's chips the CPU build also uses the GPU. The CUDA build would be gigabytes.
# The version is the one that tests/real has passed on.
SPEC = "ollama 0.24.* cpu*"


class _Reporter(InstallerReporter):
    def __init__(self, step: Step) -> None:
        self._step = step
        self._received: dict[int, int] = {}

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._received[download_idx] = progress
        self._step.done = sum(self._received.values())


async def install_ollama(prefix: Path, work: Work) -> None:
    cache = prefix.with_name("packages")
    try:
        work.step("Looking up Ollama on conda-forge")
        gateway = rattler.Gateway(cache_dir=cache / "index")
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [SPEC], gateway=gateway, virtual_packages=machine)
        step = work.step("Downloading Ollama", sum(record.size or 0 for record in records))
        # A folder left by an earlier attempt may list files that it no longer has.
        shutil.rmtree(prefix, ignore_errors=True)
        reporter = _Reporter(step)  # type: ignore[abstract]  # the callbacks that it inherits do nothing, by design
        await rattler.install(records, prefix, cache_dir=cache, show_progress=False, reporter=reporter)
    except Exception as error:  # rattler's errors have no base class of their own
        raise PannierError(
            f"Ollama could not be installed from conda-forge ({shorten(str(error), 200)}); "
            "check the network and start again, or install it from ollama.com/download."
        ) from error
    shutil.rmtree(cache, ignore_errors=True)
