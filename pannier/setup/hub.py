"""Downloads from Hugging Face. Its own client starts a file afresh after an interruption, so this asks for ranges."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from pannier.core.digest import file_digest
from pannier.core.errors import PannierError
from pannier.setup.work import Step

# Anyone can call a file a copy of a model. After its own publisher's, only those of llama.cpp's makers and of the
# best-known converters are taken.
GGUF_PUBLISHERS = ("ggml-org", "lmstudio-community", "unsloth", "bartowski")


@dataclass(frozen=True)
class HubFile:
    name: str
    size: int
    sha256: str  # empty where the hub gives none


class Repository:
    def __init__(self, client: httpx.AsyncClient, name: str, listing: httpx.Response) -> None:
        self._client, self.name = client, listing.json().get("id", name)  # the search below needs its letter case
        self.revision: str = listing.json()["sha"]
        self._entries = {entry["rfilename"]: entry for entry in listing.json()["siblings"]}
        self.names = list(self._entries)

    def _url(self, name: str) -> str:
        return f"{self.name}/resolve/{self.revision}/{name}"

    async def gguf_copy(self) -> str:
        """Returns the repository that has this very model as GGUF, or nothing."""
        owner, _, model = self.name.lower().partition("/")
        query = f"filter=gguf&filter=base_model:quantized:{self.name}&sort=downloads&limit=100"
        answer = await self._client.get(f"api/models?{query}")
        copies = {one["id"].lower(): one["id"] for one in answer.json()} if answer.is_success else {}
        names = (f"{by}/{before}{model}-gguf" for by in (owner, *GGUF_PUBLISHERS) for before in ("", f"{owner}_"))
        return next((copies[name] for name in names if name in copies), "")

    async def describe(self, name: str) -> HubFile:
        entry = self._entries[name]
        size = entry.get("size")
        if size is None:  # a mirror may list names only
            size = int((await self._client.head(self._url(name))).raise_for_status().headers["content-length"])
        return HubFile(name, size, (entry.get("lfs") or {}).get("sha256", ""))

    async def download(self, file: HubFile, folder: Path, step: Step) -> None:
        """Fetches what is still missing of a file, which gets its name only once it is whole."""
        whole, part = folder / file.name, folder / f"{file.name}.part"
        if whole.exists():
            step.done += file.size
            return
        part.parent.mkdir(exist_ok=True)
        part.touch()
        step.done += part.stat().st_size
        if part.stat().st_size < file.size:
            await self._append(file, part, step)
        digest = await asyncio.to_thread(file_digest, part) if file.sha256 else ""
        if (part.stat().st_size, digest) != (file.size, file.sha256):
            part.unlink()
            raise PannierError(f"{file.name} arrived damaged from Hugging Face; start again to fetch it anew.")
        part.replace(whole)

    async def _append(self, file: HubFile, part: Path, step: Step) -> None:
        have = part.stat().st_size
        headers = {"Range": f"bytes={have}-"} if have else {}
        async with self._client.stream("GET", self._url(file.name), headers=headers) as response:
            resumed = response.raise_for_status().status_code == httpx.codes.PARTIAL_CONTENT
            step.done -= 0 if resumed else have
            with part.open("ab" if resumed else "wb") as output:
                async for data in response.aiter_bytes():
                    step.done += output.write(data)


@asynccontextmanager
async def open_repository(name: str) -> AsyncIterator[Repository]:
    token = os.environ.get("HF_TOKEN", "").strip()
    # httpx drops the token at a redirect to another host.
    headers = {"Accept-Encoding": "identity"} | ({"Authorization": f"Bearer {token}"} if token else {})
    endpoint = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
    timeout = httpx.Timeout(300, connect=15)
    try:
        async with httpx.AsyncClient(base_url=endpoint, headers=headers, follow_redirects=True, timeout=timeout) as hub:
            listing = await hub.get(f"api/models/{name}", params={"blobs": "true"})
            yield Repository(hub, name, listing.raise_for_status())
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        if status in (401, 403, 404):
            raise PannierError(
                f"Hugging Face has no model {name} that you may download; check the name, "
                "and for a gated model accept its terms and set HF_TOKEN."
            ) from error
        raise PannierError(f"Hugging Face answered HTTP {status}; start again later to resume.") from error
    except httpx.HTTPError as error:
        raise PannierError(
            "The connection to Hugging Face failed; check the network, then start again to resume."
        ) from error
