"""The set-up: an Ollama that answers, then a model on it."""

import re

from filelock import FileLock, Timeout

from pannier.core.errors import NoModel, PannierError, ServerDown
from pannier.engine import Engine
from pannier.servers.base import ModelInfo
from pannier.servers.registry import CHOSEN_MODEL, Servers, is_called
from pannier.setup.managed import installed_program
from pannier.setup.pulling import LibraryUnreachable, pull
from pannier.setup.work import Work
from pannier.store.preferences import Preference

DEFAULT_MODEL, DEFAULT_MODEL_BYTES = "qwen3:4b-instruct", 2.5e9
FALLBACK_REPO, FALLBACK_BYTES = "HuggingFaceTB/SmolLM2-1.7B-Instruct", 3.4e9
OLLAMA_BYTES = 25e6

_HUB_NAME = re.compile(r"(?:hf:|https://(?:huggingface|hf)\.co/)(\w[\w.-]*/\w[\w.-]*)/?", re.I | re.A)
_LIBRARY_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*){0,2}(:\w[\w.-]*)?", re.A)


def needs_install(servers: Servers) -> bool:
    return not (servers.managed.program or installed_program())


_IMPORTED = Preference("imported_models", dict[str, str], {})  # each repository's name in Ollama


async def set_up(engine: Engine, work: Work, wanted: str = "", private: bool = False) -> str:
    """Does what is still missing, and makes the model the default. With no model named, any installed one will do."""
    if wanted:
        check_name(wanted)
    await _get_ollama(engine.servers, work, private)
    model = await _add_model(engine, work, wanted) if wanted else await _any_model(engine, work)
    if "completion" in model.capabilities:
        engine.owner.store.preferences.set(CHOSEN_MODEL, model.id)
    return f"{model.label} is ready."


async def get_model(engine: Engine, work: Work, wanted: str) -> str:
    """Adds a model, and leaves the default as it is."""
    await _get_ollama(engine.servers, work, private=False)
    preferences = engine.owner.store.preferences
    if (default := engine.servers.match("")) and not preferences.get(CHOSEN_MODEL):
        preferences.set(CHOSEN_MODEL, default.id)  # otherwise Ollama's newest model would take its place
    return f"{(await _add_model(engine, work, wanted)).label} is ready."


def check_name(wanted: str) -> None:
    pattern = _HUB_NAME if wanted.lower().startswith(("hf:", "https:")) else _LIBRARY_NAME
    if len(wanted) > 200 or not pattern.fullmatch(wanted):
        raise PannierError(f"That is not a model's name; write it like {DEFAULT_MODEL} or hf:{FALLBACK_REPO}.")


async def _get_ollama(servers: Servers, work: Work, private: bool) -> None:
    if private and servers.host_is_set:
        raise PannierError("OLLAMA_HOST names the Ollama to use; unset it to use a private one.")
    if not private:
        try:
            await servers.own_models()
        except ServerDown:
            if servers.host_is_set:
                raise
        else:
            return
    managed = servers.managed
    if not private and managed.kind != "private" and installed_program():
        managed.choose("installed")
    elif not (managed.kind == "private" and managed.program):
        from pannier.setup.conda import install_ollama

        try:
            with FileLock(managed.folder / "install.lock", timeout=0):
                await install_ollama(managed.prefix, work)
        except Timeout as error:
            raise PannierError("Another Pannier is installing Ollama; wait for it, then start again.") from error
        await servers.leave_managed()
        managed.choose("private")
    work.step("Starting Ollama")
    await servers.own_models()


async def _any_model(engine: Engine, work: Work) -> ModelInfo:
    try:
        return (await engine.servers.find(""))[1]
    except NoModel:
        pass
    try:
        return await _add_model(engine, work, DEFAULT_MODEL)
    except LibraryUnreachable:
        work.notice(f"Ollama's library cannot be reached, so Pannier imports {FALLBACK_REPO} from Hugging Face.")
    return await _add_model(engine, work, f"hf:{FALLBACK_REPO}")


async def _add_model(engine: Engine, work: Work, wanted: str) -> ModelInfo:
    """Pulls a model from Ollama's library or, for hf:REPO, imports it, unless it is already installed."""
    servers = engine.servers
    if hub := _HUB_NAME.fullmatch(wanted):
        name = await _import(engine, work, hub[1])
    else:
        name = wanted if await _installed(servers, wanted) else await pull(servers.ollama, wanted, work)
    if not (model := await _installed(servers, name)):
        raise PannierError(f"Ollama does not list {name} after fetching it; check `ollama list`, then start again.")
    return model


async def _installed(servers: Servers, name: str) -> ModelInfo | None:
    return next((model for model in await servers.own_models() if is_called(model, name)), None)


async def _import(engine: Engine, work: Work, repo: str) -> str:
    from pannier.setup.importing import import_model

    preferences, servers = engine.owner.store.preferences, engine.servers
    imported = preferences.get(_IMPORTED)
    if repo.lower() in imported and await _installed(servers, imported[repo.lower()]):
        return str(imported[repo.lower()])
    # Importing under the name of another model would replace it.
    for name in (repo.lower().split("/")[1], repo.lower()):
        if not await _installed(servers, name):
            name = await import_model(servers.ollama, repo, name, engine.home / "downloads", work)
            others = {source: given for source, given in imported.items() if given != name}
            preferences.set(_IMPORTED, others | {repo.lower(): name})
            return name
    return name
