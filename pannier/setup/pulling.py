"""Pulls a model through Ollama, which resumes an interrupted pull by itself."""

import re
from contextlib import aclosing

from pannier.core.errors import PannierError, Refused
from pannier.core.text import shorten
from pannier.servers.ollama import Ollama
from pannier.setup.work import Work

_NETWORK = re.compile(r"dial tcp|no such host|proxy|timeout|deadline|x509|tls:|connection re|EOF|\b(403|50\d)\b", re.I)


class LibraryUnreachable(PannierError):
    """The pull failed before any of the model had arrived."""


async def pull(ollama: Ollama, name: str, work: Work) -> str:
    step = work.step(f"Downloading {name}")
    layers: dict[str | None, tuple[int, int]] = {}
    try:
        async with aclosing(ollama.pull(name)) as updates:
            async for update in updates:
                if update.total:
                    layers[update.digest] = update.total, update.completed or 0
                    step.total, step.done = map(sum, zip(*layers.values(), strict=True))
                elif (update.status or "").startswith("verifying"):
                    work.step("Verifying the download")
    except Refused as refusal:
        if not step.done:
            work.log.remove(step)
        raise _failure(name, refusal.reason, begun=step.done > 0) from refusal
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
