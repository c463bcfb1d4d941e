"""The set-up: an Ollama that answers, then a model on it."""

import re
from pathlib import Path

from filelock import FileLock, Timeout

from pannier.core.errors import NoModel, PannierError, ServerDown
from pannier.servers.base import ModelInfo
from pannier.servers.registry import CHOSEN_MODEL, EMBEDDING_MODEL, Servers, is_called
from pannier.setup.managed import ManagedOllama, installed_program
from pannier.setup.pulling import LibraryUnreachable, pull
from pannier.setup.work import Work
from pannier.store.preferences import Preference, Preferences

DEFAULT_MODEL, DEFAULT_MODEL_BYTES = "qwen3:4b-instruct", 2.5e9
FALLBACK_REPO, FALLBACK_BYTES = "HuggingFaceTB/SmolLM2-1.7B-Instruct", 3.4e9
EMBEDDING_REPO, EMBEDDING_BYTES = f"ibm-granite/{EMBEDDING_MODEL}", 230e6
OLLAMA_BYTES = 25e6

_HUB_NAME = re.compile(r"(?:hf:|https://(?:huggingface|hf)\.co/)(\w[\w.-]*/\w[\w.-]*)/?", re.I | re.A)
_LIBRARY_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*){0,2}(:\w[\w.-]*)?", re.A)
_IMPORTED = Preference("imported_models", dict[str, str], {})  # each repository's name in Ollama


def check_name(wanted: str) -> None:
    pattern = _HUB_NAME if wanted.lower().startswith(("hf:", "https:")) else _LIBRARY_NAME
    if len(wanted) > 200 or not pattern.fullmatch(wanted):
        raise PannierError(f"That is not a model's name; write it like {DEFAULT_MODEL} or hf:{FALLBACK_REPO}.")


class Setup:
    def __init__(self, servers: Servers, preferences: Preferences, home: Path) -> None:
        self._servers, self._preferences, self._home = servers, preferences, home
        self._managed = ManagedOllama(home)

    @property
    def needs_install(self) -> bool:
        return not (self._managed.program or installed_program())

    async def run(self, work: Work, wanted: str = "", private: bool = False, embeddings: bool = False) -> str:
        """Does what is missing, and makes the model the default. With no model named, any installed one will do."""
        if wanted:
            check_name(wanted)
        await self._get_ollama(work, private)
        model = await self._get(work, wanted) if wanted else await self._any_model(work)
        if "completion" in model.capabilities:
            self._preferences.set(CHOSEN_MODEL, model.id)
        if embeddings:
            return f"{model.label} and {(await self._get(work, f'hf:{EMBEDDING_REPO}')).label} are ready."
        return f"{model.label} is ready."

    async def add_model(self, work: Work, wanted: str) -> str:
        """Leaves the default as it is."""
        await self._get_ollama(work, private=False)
        if (default := self._servers.match("")) and not self._preferences.get(CHOSEN_MODEL):
            self._preferences.set(CHOSEN_MODEL, default.id)  # otherwise Ollama's newest model would take its place
        return f"{(await self._get(work, wanted)).label} is ready."

    async def _get_ollama(self, work: Work, private: bool) -> None:
        servers, managed = self._servers, self._managed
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

    async def _any_model(self, work: Work) -> ModelInfo:
        try:
            return (await self._servers.find(""))[1]
        except NoModel:
            pass
        try:
            return await self._get(work, DEFAULT_MODEL)
        except LibraryUnreachable:
            work.notice(f"Ollama's library cannot be reached, so Pannier imports {FALLBACK_REPO} from Hugging Face.")
        return await self._get(work, f"hf:{FALLBACK_REPO}")

    async def _get(self, work: Work, wanted: str) -> ModelInfo:
        """Pulls a model from Ollama's library or, for hf:REPO, imports it, unless it is already installed."""
        if hub := _HUB_NAME.fullmatch(wanted):
            name = await self._import(work, hub[1])
        else:
            name = wanted if await self._installed(wanted) else await pull(self._servers.ollama, wanted, work)
        if not (model := await self._installed(name)):
            raise PannierError(f"Ollama does not list {name} after fetching it; check `ollama list`, then start again.")
        return model

    async def _installed(self, name: str) -> ModelInfo | None:
        return next((model for model in await self._servers.own_models() if is_called(model, name)), None)

    async def _import(self, work: Work, repo: str) -> str:
        from pannier.setup.importing import import_model

        imported = self._preferences.get(_IMPORTED)
        if repo.lower() in imported and await self._installed(imported[repo.lower()]):
            return imported[repo.lower()]
        # Importing under the name of another model would replace it.
        for name in (repo.lower().split("/")[1], repo.lower()):
            if not await self._installed(name):
                name = await import_model(self._servers.ollama, repo, name, self._home / "downloads", work)
                others = {source: given for source, given in imported.items() if given != name}
                self._preferences.set(_IMPORTED, others | {repo.lower(): name})
                return name
        return name
