"""What may be read of a chosen folder: its plain files, but nothing hidden, linked from outside or secret."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from pannier.core import paths

_KEY_NAME = re.compile(
    r"id_(?:rsa|dsa|ecdsa|ed25519).*(?<!\.pub)|env|.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|keytab|env|ovpn|tfstate|tfvars)"
    r"|(?:.*[-_. ])?(?:credentials?|secrets?|passwords?|tokens?|(?:api|access)[-_ ]?keys?|service[-_]?account"
    r"|kubeconfig|client_secret.*|netrc|pgpass|htpasswd)(?:\.(?:json|ya?ml|toml|ini|cfg|conf|xml|txt|csv|properties))?",
    re.I,
)
_KEY_TEXT = re.compile(
    rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File-|AGE-SECRET-KEY-1|(?i:aws_secret_access_key) *= *[\w/+]{40}"
    rb'|"(?:client_secret|refresh_token)" *: *"[^"\s]{20}|Secret access key\r?\n|client-key-data: *\S{20}'
    rb'|"auths" *: *\{\s*"'
)
# What a copy of a key file, or its variant for one stage, adds to the name.
_COPY_MARK = re.compile(
    r" ?\(\d+\)|[ -]+copy|\.(?:bak|backup|old|orig|local|dev|prod|production|staging|test)\b|~$", re.I
)
KEY_SEARCH_BYTES = 100_000
KEY_REFUSAL = "may hold keys or passwords, so it is not read."


def is_key_file(file: Path) -> bool:
    """Goes by the name, and by the start of the content, since a key can be called anything."""
    if any(_KEY_NAME.fullmatch(_COPY_MARK.sub("", name)) for name in (file.name, file.resolve().name)):
        return True
    with file.open("rb") as opened:
        # Without its zero bytes, UTF-16 reads as ASCII.
        return _KEY_TEXT.search(opened.read(KEY_SEARCH_BYTES).replace(b"\0", b"")) is not None


def is_open(path: Path, root: Path) -> bool:
    """Holds for a plain file or folder that, with links followed, is inside `root` and not hidden."""
    try:
        real = path.resolve(strict=True)
        parts = (*path.relative_to(root).parts, *real.relative_to(root).parts)
        facts = real.stat()
    except (OSError, ValueError, RuntimeError):
        return False
    hidden = any(part.startswith(".") for part in parts) or (real != root and _is_marked_hidden(facts))
    # A wide folder may take in Pannier's own, with its chats and secrets.
    home = paths.home().resolve()
    private = real.is_relative_to(home) and (root == home or not root.is_relative_to(home))
    return not (hidden or private) and (stat.S_ISREG(facts.st_mode) or stat.S_ISDIR(facts.st_mode))


def _is_marked_hidden(facts: os.stat_result) -> bool:
    return bool(getattr(facts, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN)


def walk(folder: Path, root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Yields the path and the facts of each open file in and below a folder, in a steady order."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name) if is_open(folder, root) else []
    except OSError:
        return
    for entry in entries:
        if entry.name.startswith((".", "~$")) or entry.name in ("node_modules", "__pycache__"):  # ~$: Office's locks
            continue
        try:
            if entry.is_dir(follow_symlinks=False):  # a link back up would never end
                yield from walk(Path(entry.path), root)
            elif entry.is_file() and (not entry.is_symlink() or is_open(Path(entry.path), root)):
                yield from [] if _is_marked_hidden(facts := entry.stat()) else [(entry.path, facts)]
        except OSError:
            continue  # it was deleted meanwhile
