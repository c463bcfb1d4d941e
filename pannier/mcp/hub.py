"""Every MCP server that the user has set up. Nothing here waits for a server unless it says so."""

import asyncio
import hashlib
from pathlib import Path

from pannier.core import private_file, secrets
from pannier.core.errors import PannierError
from pannier.core.settings import Options
from pannier.mcp.catalog import ConfigFile, Listing, Source, list_servers
from pannier.mcp.config import parse_config, read_config
from pannier.mcp.saved import Saved
from pannier.mcp.server import Server
from pannier.mcp.spec import expand_home
from pannier.store.preferences import Preference, Preferences
from pannier.tools.rules import Rules
from pannier.tools.tool import Tool

_FILES = Preference("mcp.files", list[str], [])
_PROGRAMS = Preference("mcp.programs", dict[str, str], {})  # the program that last had each name
_REREAD_SECONDS = 2


class Hub:
    """Its coroutines run on the engine's loop. Its plain methods only read, so any thread may call them."""

    def __init__(self, options: Options, home: Path, preferences: Preferences) -> None:
        self.servers: list[Server] = []
        self._preferences = preferences
        self._starts_servers = not options.no_tools
        self._path = home / "secrets" / "mcp.json"
        self._leaving: set[asyncio.Task[None]] = set()
        self._watcher: asyncio.Task[None] | None = None
        self._option = ConfigFile(options.mcp.absolute()) if options.mcp else None
        self._files: list[ConfigFile] = []
        self._load_files()
        self._saved, self.damage = Saved(), ""
        try:
            self._saved = Saved.load(self._path)
        except PannierError as error:
            self.damage = str(error)
        self._reread_files()
        if self._option and self._option.problem:
            raise PannierError(self._option.problem)
        # Naming a file on the command line agrees to it as it is now, for this run only.
        self._given = {one.key: one.spec.fingerprint for one in self._listings() if one.source.is_option}

    async def start(self) -> None:
        """Starts the servers that the user has agreed to, without waiting for them."""
        self._apply()
        self._watcher = asyncio.create_task(self._watch_files())

    async def settled(self) -> None:
        """Waits until each server has connected or failed."""
        for server in self.servers:
            await server.settled.wait()

    async def close(self) -> None:
        """Stops the servers, and waits until their processes are gone."""
        if self._watcher:
            self._watcher.cancel()
        for server in self.servers:
            self._retire(server)
        await asyncio.gather(*self._leaving, return_exceptions=True)

    def tools(self) -> list[Tool]:
        return [tool for server in self.servers for tool in server.tools]

    def starting(self) -> list[str]:
        """Returns the names of the servers whose tools are not there yet."""
        return [server.name for server in self.servers if server.status == "starting" and not server.tools]

    def is_trusted(self, server_name: str) -> bool:
        listings = (server.listing for server in self.servers if server.name == server_name)
        return any(self._saved.trusted.get(one.key) == one.spec.fingerprint for one in listings)

    def has_changed(self, server: Server) -> bool:
        """Tells whether the user agreed to other settings than the server has now."""
        key = server.listing.key
        return (key in self._given or key in self._saved.agreed) and not self._is_agreed(server.listing)

    def file_problems(self) -> dict[Path, str]:
        return {file.path: file.problem for file in self._all_files() if file.problem}

    def problems(self) -> list[str]:
        found = [self.damage, *self.file_problems().values()]
        for server in self.servers:
            found += [server.listing.fault, server.failure and server.failure + server.last_stderr(), *server.warnings]
            if server.listing.lacks_inputs:
                wanted = ", ".join(server.listing.inputs)
                found.append(f'The MCP server "{server.name}" needs a value for {wanted}; give it on the Tools page.')
            elif self.has_changed(server) and server.listing.can_start:
                found.append(f'The settings of the MCP server "{server.name}" changed; review them on the Tools page.')
        return [secrets.redact(problem) for problem in found if problem]

    async def add_text(self, text: str) -> None:
        """Saves pasted servers, in place of any pasted under the same names. None starts until it is agreed to."""
        entries = parse_config(text)
        if not entries:
            raise PannierError("The pasted config lists no server that is switched on; add one to it.")
        for listing in list_servers([Source(entries)], self._saved):
            if listing.fault:
                raise PannierError(listing.fault)
        self._saved.pasted |= entries
        self._save()

    async def add_file(self, typed: str) -> None:
        """Follows a config file from now on, and brings back any of its servers that were removed."""
        path = Path(expand_home(typed.strip().strip("\"'"))).absolute()
        source = Source(read_config(path), path)
        if not source.entries:
            raise PannierError(f"{path} lists no server that is switched on; add one to it.")
        self._set_files([*(file for file in self._files if file.path != path), ConfigFile(path)])
        self._reread_files()
        self._saved.removed -= set(map(source.key, source.entries))
        self._save()

    async def forget_file(self, path: Path) -> None:
        for server in self.servers:
            if server.listing.source.path == path:
                await server.sign_out()
                self._saved.forget(server.listing.key)
        self._set_files([file for file in self._files if file.path != path])
        self._save()

    async def give_inputs(self, server: Server, values: dict[str, str]) -> None:
        if empty := [name for name, value in values.items() if not value]:
            raise PannierError(f"Fill in {', '.join(empty)}.")
        self._saved.inputs.setdefault(server.listing.key, {}).update(values)
        self._save()

    async def agree(self, server: Server) -> None:
        """Starts a server now and in later runs, if its settings are still those that the user was shown."""
        self._check_current(server)
        self._saved.agreed[server.listing.key] = server.listing.spec.fingerprint
        self._save()
        if server.status == "off":
            server.start()

    async def set_trusted(self, server: Server, trusted: bool) -> None:
        self._check_current(server)
        self._saved.trusted.pop(server.listing.key, None)
        if trusted:
            self._saved.trusted[server.listing.key] = server.listing.spec.fingerprint
        self._save()

    async def reconnect(self, server: Server) -> None:
        self._check_current(server)
        if self._is_agreed(server.listing):
            server.start()

    async def sign_out(self, server: Server) -> None:
        await server.sign_out()
        await self.reconnect(server)

    async def stop(self, server: Server) -> None:
        """Stops a server and keeps it off, also in later runs."""
        self._given.pop(server.listing.key, None)
        self._saved.agreed.pop(server.listing.key, None)
        server.stop()
        self._save()

    async def remove(self, server: Server) -> None:
        """Forgets a pasted server, or one of a file that the user added. The file itself is left as it is."""
        listing, path = server.listing, server.listing.source.path
        await server.sign_out()
        self._saved.forget(listing.key)
        Rules(self._preferences).forget_server(server.name)
        if path is None:
            self._saved.pasted.pop(listing.own_name, None)
        elif any(other.listing.source.path == path for other in self.servers if other is not server):
            self._saved.removed.add(listing.key)
        else:
            await self.forget_file(path)
        self._save()

    def _check_current(self, server: Server) -> None:
        if server not in self.servers:
            raise PannierError(f'The settings of "{server.name}" have just changed; look at them again.')

    def _is_agreed(self, listing: Listing) -> bool:
        agreed = (self._given.get(listing.key), self._saved.agreed.get(listing.key))
        return listing.can_start and listing.spec.fingerprint in agreed

    def _set_files(self, files: list[ConfigFile]) -> None:
        self._files = files
        self._preferences.set(_FILES, [str(file.path) for file in files])

    def _load_files(self) -> bool:
        """Tells whether the stored list has changed, as it does when a backup is restored."""
        before = {str(file.path): file for file in self._files}
        self._files = [before.get(path) or ConfigFile(Path(path)) for path in self._preferences.get(_FILES)]
        return self._files != list(before.values())

    def _all_files(self) -> list[ConfigFile]:
        if self._option is None:
            return self._files
        return [self._option, *(file for file in self._files if file.path != self._option.path)]

    def _reread_files(self) -> bool:
        return sum(file.reread() for file in self._all_files()) > 0

    async def _watch_files(self) -> None:
        while True:
            await asyncio.sleep(_REREAD_SECONDS)
            if self._load_files() | await asyncio.to_thread(self._reread_files):
                self._apply()

    def _listings(self) -> list[Listing]:
        files = [Source(file.entries, file.path, file is self._option) for file in self._all_files()]
        listings = list_servers([*files, Source(self._saved.pasted)], self._saved)
        secrets.remember(*(secret for listing in listings for secret in listing.secrets))
        return listings

    def _save(self) -> None:
        if self.damage:
            Saved.load(self._path)  # raises while the file is damaged, which keeps it from being overwritten
            self.damage = ""
        private_file.save(self._path, self._saved)
        self._apply()

    def _apply(self) -> None:
        """Makes the servers match the configs. One whose settings changed stops until it is agreed to again."""
        before = {server.listing.key: server for server in self.servers}
        servers, listings = [], self._listings()
        self._reset_changed_rules(listings)
        for listing in listings:
            if listing.key in before and before[listing.key].listing == listing:
                servers.append(before.pop(listing.key))
                continue
            servers.append(Server(listing, self._program(listing), self._path.parent))
            if self._starts_servers and self._is_agreed(listing):
                servers[-1].start()
        self.servers = servers
        for server in before.values():
            self._retire(server)

    def _program(self, listing: Listing) -> str:
        return hashlib.sha256(f"{self._saved.salt}{listing.spec.fingerprint}".encode()).hexdigest()[:32]

    def _reset_changed_rules(self, listings: list[Listing]) -> None:
        """Rules for single tools go by the server's name, so what they allow ends when another program takes it."""
        before = self._preferences.get(_PROGRAMS)
        changed = [one for one in listings if one.can_start and before.get(one.name) != self._program(one)]
        names = {program: name for name, program in before.items()}
        for one in changed:
            program = self._program(one)
            is_unrecorded = one.name not in before and program not in names
            # A database may hold rules and no record of programs. They stand for the server that the user agreed to.
            if not (is_unrecorded and self._saved.agreed.get(one.key) == one.spec.fingerprint):
                Rules(self._preferences).forget_server(one.name, names.get(program, ""))
        if changed:
            self._preferences.set(_PROGRAMS, before | {one.name: self._program(one) for one in changed})
            if not self.damage and "salt" not in self._saved.model_fields_set:
                private_file.save(self._path, self._saved)

    def _retire(self, server: Server) -> None:
        server.stop()
        if server.task:
            self._leaving.add(server.task)
            server.task.add_done_callback(self._leaving.discard)
