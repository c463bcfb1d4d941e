"""A user's named files of one kind, laid over those that ship with Pannier."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Generic, TypeVar

from pannier.core import private_file
from pannier.core.errors import PannierError
from pannier.core.text import decode, storable
from pannier.store.user import User

T = TypeVar("T")

SHIPPED = Path(__file__).with_name("shipped")
MAX_FILE_BYTES = 2_000_000
MAX_NAME_LENGTH = 48


def slug(name: str) -> str:
    """Returns a name that is safe as a file name, in Markdown and after a slash."""
    # Not a regular expression's letters, which lack the vowel marks of Hindi, Thai and many other scripts.
    letters = unicodedata.normalize("NFKC", name).lower()
    words = "".join(one if unicodedata.category(one)[0] in "LMN" else " " for one in letters).split()
    return "-".join(words)[:MAX_NAME_LENGTH].rstrip("-")


def text_of(data: bytes, label: str) -> str:
    if len(data) > MAX_FILE_BYTES:
        raise PannierError(f"{label} is over {MAX_FILE_BYTES // 10**6} MB; make it smaller.")
    text = decode(data)
    if text is None:
        raise PannierError(f"{label} is not a text file; save it as UTF-8.")
    return re.sub("\r\n?", "\n", text.lstrip("\ufeff"))


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return text_of(file.read(MAX_FILE_BYTES + 1), path.name)
    except OSError as error:
        raise PannierError(f"{path.name} cannot be read ({error.strerror}); check the file.") from error


@lru_cache(maxsize=256)
def _parsed(parse: Callable[[str, str], object], path: Path, _version: tuple[int, ...]) -> object:
    return parse(read_text(path), path.name)


@dataclass(frozen=True)
class NamedFiles(Generic[T]):
    noun: str
    folder: str
    suffixes: tuple[str, ...]  # new files get the first
    parse: Callable[[str, str], T]  # takes a file's text, and its name for errors
    vet: Callable[[T], None] = lambda parsed: None  # checks too slow to make at every load

    def _files(self, root: Path) -> dict[str, Path]:
        found = [path for path in sorted((root / self.folder).glob("[!.]*")) if path.suffix.lower() in self.suffixes]
        return {name: path for path in found if (name := slug(path.stem)) and path.is_file()}

    def shipped(self) -> dict[str, Path]:
        return self._files(SHIPPED)

    def own(self, user: User) -> dict[str, Path]:
        return self._files(user.store.folder)

    def names(self, user: User) -> list[str]:
        return sorted(self.shipped() | self.own(user))

    def path(self, user: User, name: str) -> Path:
        path = self.own(user).get(slug(name)) or self.shipped().get(slug(name))
        if path is None:
            raise PannierError(f"There is no {self.noun} {name}; use one of {', '.join(self.names(user))}.")
        return path

    def load(self, user: User, name: str) -> T:
        return self.read(self.path(user, name))

    def read(self, path: Path) -> T:
        facts = path.stat()
        return _parsed(self.parse, path, (facts.st_ino, facts.st_mtime_ns, facts.st_size))  # type: ignore[return-value]

    def free_name(self, user: User, wanted: str) -> str:
        taken, stem = self.names(user), slug(wanted) or slug(self.noun)
        numbered = (f"{slug(stem[: MAX_NAME_LENGTH - 6])}-{number}" for number in count(2))
        return next(name for name in numbered if name not in taken) if stem in taken else stem

    def new_name(self, user: User, wanted: str) -> str:
        """Returns the name for a new file, or refuses one that would replace another."""
        name = slug(wanted)
        if not name:
            raise PannierError(f"Give the {self.noun} a name with a letter or a digit in it.")
        if name in self.names(user):
            raise PannierError(f"There is already a {self.noun} called {name}; choose another name.")
        return name

    def write(self, user: User, name: str, text: str) -> None:
        """Replaces the file whole or not at all, and never with one that could not be read back."""
        path = self.own(user).get(slug(name)) or user.store.folder / self.folder / f"{slug(name)}{self.suffixes[0]}"
        data = storable(text).encode()
        self.vet(self.parse(text_of(data, path.name), path.name))
        private_file.write(path, data)

    def add(self, user: User, file_name: str, data: bytes) -> str:
        """Imports a file beside the others, never in place of one, and returns its name."""
        name = self.free_name(user, Path(file_name).stem)
        self.write(user, name, text_of(data, file_name))
        return name

    def delete(self, user: User, name: str) -> None:
        """Deletes the user's file, which uncovers the shipped one if there is one."""
        if path := self.own(user).get(slug(name)):
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise PannierError(f"{path.name} cannot be deleted ({error.strerror}); check the file.") from error
