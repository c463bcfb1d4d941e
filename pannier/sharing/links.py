"""Guest links and the guests who came by them. They last across restarts, in a file that backups leave out."""

import hashlib
import secrets
import threading
import time
from pathlib import Path

from pydantic import BaseModel, Field

from pannier.core import private_file
from pannier.core.errors import PannierError
from pannier.core.messages import new_id
from pannier.core.text import shorten

MAX_GUESTS_PER_LINK = 200


def new_secret() -> str:
    # Hex, because chat programs drop a link's last character if it is "-" or "_".
    return secrets.token_hex(16)


def same_secret(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


def guest_id_of(token: str) -> str:
    """A guest is known by the hash of a token that only their browser holds, so their chats outlive any one link."""
    return hashlib.sha256(token.encode()).hexdigest()[:32]


class Assistant(BaseModel):
    """What a link publishes. Its model, tools and library are fixed here, so no edit of a preset adds one."""

    preset: str
    model: str
    tool_keys: frozenset[str] = frozenset()
    library: str = ""


class Link(BaseModel):
    id: str = Field(default_factory=new_id)
    name: str
    secret: str = Field(default_factory=new_secret)
    created: float = Field(default_factory=time.time)
    assistant: Assistant | None = None


class Guest(BaseModel):
    id: str
    number: int
    link_id: str
    joined: float = Field(default_factory=time.time)


class _Saved(BaseModel):
    links: dict[str, Link] = {}
    guests: dict[str, Guest] = {}


class Links:
    def __init__(self, home: Path) -> None:
        self._path = home / "secrets" / "links.json"
        self._lock = threading.Lock()
        self._saved = private_file.load(self._path, _Saved, "delete it, and give your guests a new link")

    def all(self) -> list[Link]:
        return list(self._saved.links.values())

    def guests(self) -> list[Guest]:
        return list(self._saved.guests.values())

    def add(self, name: str, assistant: Assistant | None = None) -> Link:
        link = Link(name=shorten(name, 60) or "Guests", assistant=assistant)
        with self._lock:
            self._saved.links[link.id] = link
            self._save()
        return link

    def revoke(self, link_id: str) -> None:
        with self._lock:
            self._saved.links.pop(link_id, None)
            self._save()

    def find(self, secret: str) -> Link | None:
        return next((link for link in self.all() if same_secret(secret, link.secret)), None)

    def join(self, link: Link, guest_id: str) -> None:
        with self._lock:
            guests = self._saved.guests
            if sum(one.link_id == link.id and one.id != guest_id for one in guests.values()) >= MAX_GUESTS_PER_LINK:
                raise PannierError(f"This link has let in {MAX_GUESTS_PER_LINK} guests; ask for a new one.")
            number = max((one.number for one in guests.values()), default=0) + 1
            guests.setdefault(guest_id, Guest(id=guest_id, number=number, link_id=link.id)).link_id = link.id
            self._save()

    def forget(self, guest_id: str) -> None:
        with self._lock:
            self._saved.guests.pop(guest_id, None)
            self._save()

    def link_of(self, guest_id: str) -> Link | None:
        """Returns the link that lets this guest in, unless it was revoked."""
        guest = self._saved.guests.get(guest_id)
        return self._saved.links.get(guest.link_id) if guest else None

    def _save(self) -> None:
        private_file.save(self._path, self._saved)
