"""Pulls a model through Ollama, which resumes an interrupted pull by itself."""

import re
from contextlib import aclosing

from pannier.core.errors import PannierError
from pannier.core.text import shorten
from pannier.servers.ollama import Ollama
from pannier.setup.work import Work

_NETWORK = re.compile(r"dial tcp|no such host|proxy|timeout|deadline|x509|tls:|connection re|EOF|\b(403|50\d)\b", re.I)


class LibraryUnreachable(PannierError):
    """The pull failed before any of the model had arrived."""


async def pull(ollama: Ollama, name: str, work: Work) -> str:
    step = work.step(f"Downloading {name}")
    layers: dict[str, tuple[int, int]] = {}
    async with aclosing(ollama.progress("api/pull", {"model": name})) as updates:
        async for update in updates:
            if update.get("error"):
                if not step.done:
                    work.log.remove(step)
                raise _failure(name, str(update["error"]), begun=step.done > 0)
            if update.get("total"):
                layers[update["digest"]] = update["total"], update.get("completed", 0)
                step.total, step.done = map(sum, zip(*layers.values(), strict=True))
            elif update.get("status", "").startswith("verifying"):
                work.step("Verifying the download")
    return name


def _failure(name: str, reason: str, begun: bool) -> PannierError:
    if "file does not exist" in reason:
        return PannierError(f"Ollama's library has no model {name}; check the name at ollama.com/library.")
    if not begun and _NETWORK.search(reason):
        return LibraryUnreachable(
            f"Ollama's library cannot be reached for {name}; check the network, or import from Hugging Face "
            "with a name like hf:HuggingFaceTB/SmolLM2-1.7B-Instruct."
        )
    return PannierError(f"Ollama could not pull {name} ({shorten(reason, 300)}); mend that and start again to resume.")
