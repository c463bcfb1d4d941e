"""Reads the MCP configs of Claude Desktop, Cursor and VS Code."""

import json
import re
from pathlib import Path
from typing import Any

import jsonc  # type: ignore[import-untyped]

from pannier.core.errors import PannierError
from pannier.core.text import decode

MAX_BYTES = 2_000_000
MAX_SERVERS = 100

Entries = dict[str, dict[str, Any]]  # each server's name, and its settings as they were written


def read_config(path: Path) -> Entries:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise PannierError(f"The MCP config {path} cannot be read ({error.strerror}); check the path.") from error
    what = f"The MCP config {path}"
    _check_size(len(data), what)
    text = decode(data)
    if text is None:
        raise PannierError(f"{what} is not text; choose the JSON file that lists the servers.")
    return parse_config(text, what)


def parse_config(text: str, what: str = "The pasted config") -> Entries:
    """Returns the servers that are not disabled. No error quotes the text, as it may hold secrets."""
    _check_size(len(text), what)
    entries = _find_servers(_parse(text, what))
    if entries is None:
        raise PannierError(f'{what} has no "mcpServers" or "servers" object; each server goes in one, under its name.')
    if len(entries) > MAX_SERVERS:
        raise PannierError(f"{what} lists {len(entries):,} servers; keep it to {MAX_SERVERS}.")
    for name, entry in entries.items():
        if not name.strip() or not isinstance(entry, dict):
            raise PannierError(f'{what} must give each server a name and an object with its "command" or "url".')
    return {name: entry for name, entry in entries.items() if not _is_off(entry)}


def _is_off(entry: dict[str, Any]) -> bool:
    return str(entry.get("disabled")).lower() in ("true", "1") or str(entry.get("enabled")).lower() in ("false", "0")


def _check_size(size: int, what: str) -> None:
    if size > MAX_BYTES:
        raise PannierError(f"{what} is over {MAX_BYTES // 10**6} MB; keep only its list of servers.")


def _parse(text: str, what: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if found.setdefault(key, value) != value:
                raise PannierError(f'{what} gives "{key}" twice; rename or remove one.')
        return found

    if not text.strip():
        raise PannierError(f"{what} is empty; it needs the JSON that lists the servers.")
    # Text copied from a server's guide may have the code fence around it, or lack the outer braces.
    text = re.sub(r"(?m)^```\w*", "", text)
    whole = "{" + text + "\n}" if text.lstrip().startswith('"') else text
    try:
        return jsonc.loads(whole, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise PannierError(f"{what} is not valid JSON at line {_line(whole, error)}: {_cause(error)}.") from None
    except (RecursionError, ValueError):
        raise PannierError(f"{what} has a value that is too deep or too long; keep only its servers.") from None


def _line(text: str, error: json.JSONDecodeError) -> int:
    """The parser saw the text without its comments, so its own line number can be too low."""
    seen = error.doc.split("\n")[error.lineno - 1].strip()[:20]
    later = enumerate(text.split("\n")[error.lineno - 1 :], error.lineno)
    return next((number for number, line in later if seen in line), error.lineno)


def _cause(error: json.JSONDecodeError) -> str:
    if "escape" in error.msg:
        return "write each backslash twice, or use / in paths"
    if re.match("[“”‘’']", error.doc[error.pos :]):
        return 'use straight double quotes (")'
    if re.match(r"[^\x00-\x7f]", error.doc[error.pos :]):
        return f"replace the character U+{ord(error.doc[error.pos]):04X} with a plain one"
    if error.pos >= len(error.doc.rstrip()):
        return "it ends too early, so add the closing brackets"
    return error.msg.removesuffix(" at").lower()


def _find_servers(config: Any) -> dict[str, Any] | None:
    if not isinstance(config, dict):
        return None
    lists = [config[key] for key in ("mcpServers", "servers") if isinstance(config.get(key), dict)]
    if lists:
        return {name: entry for listed in lists for name, entry in listed.items()}
    if config and all(
        isinstance(one, dict) and one.keys() & {"command", "url", "serverUrl", "httpUrl"} for one in config.values()
    ):
        return config
    return _find_servers(config.get("mcp"))  # VS Code's settings.json
