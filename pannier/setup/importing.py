"""Imports a Hugging Face model into Ollama. Each stage keeps its result, so an interrupted import resumes."""

import asyncio
import contextlib
import re
import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from pannier.core.errors import PannierError
from pannier.servers.ollama import Ollama
from pannier.setup import smollm
from pannier.setup.hub import Repository, open_repository
from pannier.setup.pulling import pull
from pannier.setup.work import Step, Work, size_text

_WANTED = re.compile(r"model[\w.-]*\.safetensors|[\w.-]+\.json|tokenizer\.model|chat_template\.jinja")
CONVERTED = "converted.gguf"
# Four bits a weight would ruin a very small model, and save little.
FOUR_BITS_FROM_BYTES = 1.5e9
# The download, Ollama's copy of it, and the converted and quantised model.
DISK_FACTOR = 3


async def import_model(ollama: Ollama, repo: str, name: str, downloads: Path, work: Work) -> str:
    """Returns the name that the model got, which is `name` unless Ollama pulled it."""
    folder = downloads / repo.replace("/", "--")
    try:
        with FileLock(downloads / "import.lock", timeout=0):
            async with open_repository(repo) as repository:
                if any(file.endswith(".gguf") for file in repository.names) and not _has_weights(repository):
                    return await pull(ollama, f"hf.co/{repo}", work)
                files = await _download(repository, folder / re.sub(r"\W", "", repository.revision), work)
            await _create(ollama, name, await _converted(files, work), work)
            shutil.rmtree(folder, ignore_errors=True)
    except Timeout as error:
        raise PannierError("Another Pannier is importing a model; wait for it to finish, then start again.") from error
    return name


def _has_weights(repository: Repository) -> bool:
    return any(name.endswith(".safetensors") and _WANTED.fullmatch(name) for name in repository.names)


async def _download(repository: Repository, folder: Path, work: Work) -> Path:
    if not _has_weights(repository):
        raise PannierError(f"{repository.name} has neither safetensors nor GGUF weights; choose a model that has.")
    if (folder / CONVERTED).exists():
        return folder
    files = await asyncio.gather(*map(repository.describe, filter(_WANTED.fullmatch, repository.names)))
    total = sum(file.size for file in files)
    folder.mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(folder).free + sum(path.stat().st_size for path in folder.iterdir())
    if free < total * DISK_FACTOR:
        raise PannierError(
            f"Importing {repository.name} needs {size_text(total * DISK_FACTOR)} of disk for a while, and "
            f"{size_text(free)} is free; make room, or choose a smaller model."
        )
    step = work.step(f"Downloading {repository.name}", total)
    for file in files:
        await repository.download(file, folder, step)
    return folder


async def _converted(folder: Path, work: Work) -> list[Path]:
    """Returns the files to give Ollama, which converts most families itself."""
    target, part = folder / CONVERTED, folder / f"{CONVERTED}.part"
    if not target.exists():
        if not await asyncio.to_thread(smollm.is_smollm, folder):
            return sorted(path for path in folder.iterdir() if _WANTED.fullmatch(path.name))
        step, shares = work.step("Converting", 1, in_bytes=False), smollm.convert(folder, part)
        while share := await asyncio.to_thread(next, shares, 0.0):
            step.done = share
        part.replace(target)
    for weights in folder.glob("*.safetensors"):
        weights.unlink()
    return [target]


async def _create(ollama: Ollama, name: str, paths: list[Path], work: Work) -> None:
    size = sum(path.stat().st_size for path in paths)
    step, files = work.step("Handing it to Ollama", size), {}
    for path in paths:
        files[path.name] = await ollama.upload(path, step.advance)
    step = work.step("Making the model", in_bytes=False)
    await _make(ollama, name, files, "q4_K_M" if size >= FOUR_BITS_FROM_BYTES else "q8_0", step)
    if CONVERTED in files:
        # Ollama has no way to delete an upload but to delete a model made of it.
        await _make(ollama, "pannier-upload", files, None, step)
        await ollama.delete("pannier-upload")


async def _make(ollama: Ollama, name: str, files: dict[str, str], quantization: str | None, step: Step) -> None:
    async with contextlib.aclosing(ollama.create(name, files, quantization)) as updates:
        async for update in updates:
            step.total, step.done = update.total or step.total, update.completed or step.done
