"""Imports a Hugging Face model into Ollama. Each stage keeps its result, so an interrupted import resumes."""

import asyncio
import contextlib
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock, Timeout

from pannier.core.errors import PannierError, Refused, ServerError
from pannier.core.text import shorten
from pannier.servers.ollama import Ollama
from pannier.setup import converting
from pannier.setup.hub import Repository, open_repository
from pannier.setup.pulling import pull
from pannier.setup.work import Step, Work, size_text

_WANTED = re.compile(r"model[\w.-]*\.safetensors|(1_Pooling/)?[\w.-]+\.json|tokenizer\.model|chat_template\.jinja")
_REMEDY = "choose a GGUF repository of it, or pull it from Ollama's library"
WHOLE, QUANTIZED = "converted.gguf", "converted-q8_0.gguf"
# Four bits a weight would ruin a very small model, and save little.
FOUR_BITS_FROM_BYTES = 1.5e9
# The download, Ollama's copy of it, and the converted and quantised model.
DISK_FACTOR = 3
# These surely convert and quantise. Later ones refuse to, and run safetensors only through MLX.
CONVERTING_VERSIONS = (0, 1), (0, 33)


async def import_model(ollama: Ollama, repo: str, name: str, downloads: Path, work: Work) -> str:
    """Returns the name that the model got, which is `name` unless Ollama pulled it."""
    home = downloads / repo.replace("/", "--")
    converts = CONVERTING_VERSIONS[0] <= await ollama.version() < CONVERTING_VERSIONS[1]
    try:
        with FileLock(downloads / "import.lock", timeout=0):
            async with open_repository(repo) as repository:
                if any(file.endswith(".gguf") for file in repository.names) and not _has_weights(repository):
                    return await pull(ollama, f"hf.co/{repo}", work)
                folder = await _download(repository, home / re.sub(r"\W", "", repository.revision), work)
            await _convert(folder, converts, work)
            await _create(ollama, name, folder, converts, work)
            shutil.rmtree(home, ignore_errors=True)
    except Timeout as error:
        raise PannierError("Another Pannier is importing a model; wait for it to finish, then start again.") from error
    return name


def _has_weights(repository: Repository) -> bool:
    return any(name.endswith(".safetensors") and _WANTED.fullmatch(name) for name in repository.names)


async def _download(repository: Repository, folder: Path, work: Work) -> Path:
    if not _has_weights(repository):
        raise PannierError(f"{repository.name} has neither safetensors nor GGUF weights; choose a model that has.")
    if any(folder.glob("*.gguf")):
        return folder
    files = await asyncio.gather(*map(repository.describe, filter(_WANTED.fullmatch, repository.names)))
    total = sum(file.size for file in files)
    folder.mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(folder).free + _size(folder.iterdir())
    if free < total * DISK_FACTOR:
        raise PannierError(
            f"Importing {repository.name} needs {size_text(total * DISK_FACTOR)} of disk for a while, and "
            f"{size_text(free)} is free; make room, or choose a smaller model."
        )
    step = work.step(f"Downloading {repository.name}", total)
    for file in files:
        await repository.download(file, folder, step)
    return folder


def _size(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths)


async def _convert(folder: Path, ollama_converts: bool, work: Work) -> None:
    """Leaves a GGUF file in place of the weights, unless they are better left to Ollama."""
    weights, part = list(folder.glob("*.safetensors")), folder / "converted.part"
    if not any(folder.glob("*.gguf")):
        kind = await asyncio.to_thread(converting.tokenizer_kind, folder)
        # An Ollama that converts does not run a GGUF file's own template, so it keeps the models that it gets right.
        if not kind or (ollama_converts and kind not in ("smollm", "t5")):
            return
        quantize = not ollama_converts or _size(weights) < FOUR_BITS_FROM_BYTES
        step, shares = work.step("Converting", 1, in_bytes=False), converting.convert(folder, part, quantize)
        while share := await asyncio.to_thread(next, shares, 0.0):
            step.done = share
        part.replace(folder / (QUANTIZED if quantize else WHOLE))
    for path in weights:
        path.unlink()


async def _create(ollama: Ollama, name: str, folder: Path, ollama_converts: bool, work: Work) -> None:
    paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    wanted = paths.keys() & {WHOLE, QUANTIZED} or set(filter(_WANTED.fullmatch, paths))
    size = _size(paths[file] for file in wanted)
    step = work.step("Handing it to Ollama", size)
    files = {file: await ollama.upload(paths[file], step.advance) for file in sorted(wanted)}
    quantization = "q4_K_M" if size >= FOUR_BITS_FROM_BYTES else "q8_0"
    step = work.step("Making the model", in_bytes=False)
    try:
        if ollama_converts and QUANTIZED not in files:
            await _quantize(ollama, name, files, quantization, step, work)
        else:
            await _make(ollama, name, files, None, step)
    except Refused as refusal:
        raise PannierError(
            f"Ollama could not import the model ({shorten(refusal.reason, 300)}); {_REMEDY}."
        ) from refusal
    if not (ollama_converts or any(folder.glob("*.gguf"))):
        try:
            await ollama.load(name)  # it takes safetensors even where it has nothing to run them with
        except ServerError as error:
            await ollama.delete(name)
            raise PannierError(f"This Ollama cannot run the model's safetensors here; {_REMEDY}.") from error


async def _quantize(ollama: Ollama, name: str, files: dict[str, str], to: str, step: Step, work: Work) -> None:
    try:
        await _make(ollama, name, files, to, step)
    except Refused as refusal:
        if "quantiz" not in refusal.reason:
            raise
        work.notice("This Ollama does not quantise the model, so it keeps its full size.")
        await _make(ollama, name, files, None, step)
    if WHOLE in files:
        # Ollama has no way to delete an upload but to delete a model made of it.
        await _make(ollama, "pannier-upload", files, None, step)
        await ollama.delete("pannier-upload")


async def _make(ollama: Ollama, name: str, files: dict[str, str], quantization: str | None, step: Step) -> None:
    async with contextlib.aclosing(ollama.create(name, files, quantization)) as updates:
        async for update in updates:
            step.total, step.done = update.total or step.total, update.completed or step.done
