"""Imports a Hugging Face model into Ollama. Each stage keeps its result, so an interrupted import resumes."""

import asyncio
import contextlib
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock, Timeout

from pannier.core.errors import PannierError, Refused
from pannier.core.text import shorten
from pannier.servers.ollama import Ollama
from pannier.setup import converting
from pannier.setup.hub import Repository, open_repository
from pannier.setup.pulling import pull
from pannier.setup.work import Step, Work, size_text

_WANTED = re.compile(r"model[\w.-]*\.safetensors|(1_Pooling/)?[\w.-]+\.json|tokenizer\.model|chat_template\.jinja")
_REMEDY = "name a GGUF repository of it, or pull it from Ollama's library"
_SCRATCH = "pannier-upload"
_MISCONVERTED = ("smollm", "t5")  # tokenizers that Ollama's own conversion gets wrong
WHOLE, QUANTIZED = "converted.gguf", "converted-q8_0.gguf"
# Four bits a weight would ruin a very small model, and save little.
FOUR_BITS_FROM_BYTES = 1.5e9
# The download, Ollama's copy of it, and the converted and quantised model.
DISK_FACTOR = 3
# These surely convert and quantise. Later ones do neither, and run safetensors only where they have MLX.
CONVERTING_VERSIONS = (0, 1), (0, 33)


async def import_model(ollama: Ollama, repo: str, name: str, downloads: Path, work: Work) -> str:
    """Returns the name that the model got, which is `name` unless Ollama pulled it."""
    home = downloads / repo.replace("/", "--")
    converts = CONVERTING_VERSIONS[0] <= await ollama.version() < CONVERTING_VERSIONS[1]
    try:
        with FileLock(downloads / "import.lock", timeout=0):
            async with open_repository(repo) as repository:
                wanted = list(filter(_WANTED.fullmatch, repository.names))
                if not (weights := [file for file in wanted if file.endswith(".safetensors")]):
                    return await _pull_gguf(ollama, repository, "it has no safetensors weights", work)
                # The small files tell whether the import can work, before any weights are fetched.
                folder = home / re.sub(r"\W", "", repository.revision)
                await _download(repository, [file for file in wanted if file not in weights], folder, Step(""))
                kind = await asyncio.to_thread(converting.tokenizer_kind, folder)
                if obstacle := await _obstacle(ollama, folder, kind, converts):
                    shutil.rmtree(home)
                    return await _pull_gguf(ollama, repository, obstacle, work)
                if not any(folder.glob("*.gguf")):
                    await _download(repository, weights, folder, work.step(f"Downloading {repo}"))
            if kind in _MISCONVERTED or not converts:
                await _convert(folder, converts, work)
            await _create(ollama, name, folder, converts, work)
            shutil.rmtree(home, ignore_errors=True)
    except Timeout as error:
        raise PannierError("Another Pannier is importing a model; wait for it to finish, then start again.") from error
    return name


async def _obstacle(ollama: Ollama, folder: Path, kind: str, ollama_converts: bool) -> str:
    """Says why the weights could not be made into a working model, if so."""
    if "quantization_config" in converting.read_json(folder / "config.json"):
        return "its weights are already quantised"
    if not ollama_converts or kind == "t5":
        return "" if kind else "neither Pannier nor this Ollama converts such a model"
    # Only Ollama knows which architectures and chat templates it takes, so it makes the model without weights.
    small, unseen = {file: path for file, path in _files(folder).items() if path.suffix != ".safetensors"}, Step("")
    (empty := folder / "trial.safetensors").write_bytes((2).to_bytes(8, "little") + b"{}")
    try:
        await _make(ollama, _SCRATCH, await _upload(ollama, small | {"model.safetensors": empty}, unseen), unseen)
    except Refused as refusal:
        return f"this Ollama answers: {shorten(refusal.reason, 200)}"
    finally:
        empty.unlink()
    template = (await ollama.http.json("api/show", {"model": _SCRATCH})).get("template")
    await ollama.delete(_SCRATCH)
    tokenizer = converting.read_json(folder / "tokenizer_config.json")
    chats = "chat_template.jinja" in small or tokenizer.get("chat_template")
    return "this Ollama does not know its chat template" if chats and template == "{{ .Prompt }}" else ""


async def _pull_gguf(ollama: Ollama, repository: Repository, obstacle: str, work: Work) -> str:
    """Has Ollama pull the model ready-made: from its own repository, or else a well-known copy."""
    if any(file.endswith(".gguf") for file in repository.names):
        return await pull(ollama, f"hf.co/{repository.name}", work)
    if not (copy := await repository.gguf_copy()):
        raise PannierError(f"{repository.name} cannot be imported ({obstacle}); {_REMEDY}.")
    work.notice(f"{repository.name} cannot be imported ({obstacle}), so Ollama pulls its GGUF copy, {copy}.")
    return await pull(ollama, f"hf.co/{copy}", work)


async def _download(repository: Repository, names: list[str], folder: Path, step: Step) -> None:
    files = await asyncio.gather(*map(repository.describe, names))
    step.total = total = sum(file.size for file in files)
    folder.mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(folder).free + _size(folder.iterdir())
    if free < total * DISK_FACTOR:
        raise PannierError(
            f"Importing {repository.name} needs {size_text(total * DISK_FACTOR)} of disk for a while, and "
            f"{size_text(free)} is free; make room, or choose a smaller model."
        )
    for file in files:
        await repository.download(file, folder, step)


def _size(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths)


def _files(folder: Path) -> dict[str, Path]:
    paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    return {file: path for file, path in paths.items() if _WANTED.fullmatch(file)}


async def _convert(folder: Path, ollama_quantizes: bool, work: Work) -> None:
    """Leaves a GGUF file in place of the weights."""
    weights, part = list(folder.glob("*.safetensors")), folder / "converted.part"
    if not any(folder.glob("*.gguf")):
        quantize = not ollama_quantizes or _size(weights) < FOUR_BITS_FROM_BYTES
        step, shares = work.step("Converting", 1, in_bytes=False), converting.convert(folder, part, quantize)
        while share := await asyncio.to_thread(next, shares, 0.0):
            step.done = share
        part.replace(folder / (QUANTIZED if quantize else WHOLE))
    for path in weights:
        path.unlink()


async def _upload(ollama: Ollama, paths: dict[str, Path], step: Step) -> dict[str, str]:
    return {file: await ollama.upload(path, step.advance) for file, path in paths.items()}


async def _create(ollama: Ollama, name: str, folder: Path, ollama_quantizes: bool, work: Work) -> None:
    paths = {path.name: path for path in folder.glob("*.gguf")} or _files(folder)
    size = _size(paths.values())
    files = await _upload(ollama, paths, work.step("Handing it to Ollama", size))
    quantization = "q4_K_M" if size >= FOUR_BITS_FROM_BYTES else "q8_0"
    step = work.step("Making the model", in_bytes=False)
    try:
        if ollama_quantizes and QUANTIZED not in files:
            await _quantize(ollama, name, files, quantization, step, work)
        else:
            await _make(ollama, name, files, step)
    except Refused as refusal:
        raise PannierError(
            f"Ollama could not import the model ({shorten(refusal.reason, 300)}); {_REMEDY}."
        ) from refusal


async def _quantize(ollama: Ollama, name: str, files: dict[str, str], to: str, step: Step, work: Work) -> None:
    try:
        await _make(ollama, name, files, step, to)
    except Refused as refusal:
        if "quantiz" not in refusal.reason:
            raise
        work.notice("This Ollama does not quantise the model, so it keeps its full size.")
        await _make(ollama, name, files, step)
    if WHOLE in files:
        # Ollama has no way to delete an upload but to delete a model made of it.
        await _make(ollama, _SCRATCH, files, step)
        await ollama.delete(_SCRATCH)


async def _make(ollama: Ollama, name: str, files: dict[str, str], step: Step, quantization: str | None = None) -> None:
    async with contextlib.aclosing(ollama.create(name, files, quantization)) as updates:
        async for update in updates:
            step.total, step.done = update.total or step.total, update.completed or step.done
