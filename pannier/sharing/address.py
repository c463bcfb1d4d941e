"""The addresses that Pannier answers at."""

import errno
import os
import re
import socket
from dataclasses import dataclass
from ipaddress import IPv4Address
from typing import Self

import psutil

from pannier.core.errors import PannierError
from pannier.core.network import is_loopback

# Containers, virtual machines and tunnels have private addresses too, which a teammate in the room cannot reach.
_VIRTUAL = ("docker", "br-", "bridge", "veth", "virbr", "vmnet", "vmware", "vbox", "tun", "utun", "wg", "tailscale")
_EVERY_INTERFACE = ("0.0.0.0", "::")


@dataclass(frozen=True)
class Site:
    listen: str = "127.0.0.1"
    for_guests: str = ""
    public_url: str = ""  # of a reverse proxy

    @classmethod
    def shared(cls, host: str | None) -> Self:
        listen = (host or network_address()).lower()
        public_url = _public_url()
        return cls(listen, network_address() if listen in _EVERY_INTERFACE and not public_url else listen, public_url)

    @property
    def is_encrypted(self) -> bool:
        return self.public_url.startswith("https:")

    def owner_url(self, port: int) -> str:
        return _url("127.0.0.1" if self.listen in _EVERY_INTERFACE else self.listen, port)

    def guest_url(self, port: int) -> str:
        return self.public_url or _url(self.for_guests, port)

    def origins(self, reached: str, port: int) -> set[str]:
        """Returns what a browser may call Pannier, on a connection that reached one of this machine's addresses."""
        names = [reached, *(["localhost"] if is_loopback(reached) else [])]
        return {self.owner_url(port), *(_url(name, port) for name in names)}


def check_free(address: str, port: int | None) -> None:
    """Refuses now, in a sentence, what the server would fail on later. With no port, the server finds a free one."""
    try:
        socket.create_server((address, port or 0), family=socket.AF_INET6 if ":" in address else socket.AF_INET).close()
    except OSError as error:
        if error.errno in (errno.EADDRINUSE, errno.EACCES):
            raise PannierError(f"Port {port} is taken or reserved; choose another with --port.") from error
        raise PannierError(f"{address} is not an address of this machine; check --host, or leave it out.") from error


def _url(host: str, port: int) -> str:
    return "http://" + (f"[{host}]" if ":" in host else host) + ("" if port == 80 else f":{port}")


def _public_url() -> str:
    url = os.environ.get("PANNIER_PUBLIC_URL", "").strip().rstrip("/").lower()
    if url and not re.fullmatch(r"https?://[a-z0-9.-]+(:\d+)?", url):
        raise PannierError("PANNIER_PUBLIC_URL must be an address with no path, such as https://chat.example.com.")
    return url.removesuffix(":443" if url.startswith("https:") else ":80")


def network_address() -> str:
    """Reads the list of interfaces, so no packet is sent and no name is looked up."""
    up = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    found = [
        (name.lower().startswith(_VIRTUAL), IPv4Address(entry.address))
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up and entry.family == socket.AF_INET
    ]
    # A public address is served only if --host names it.
    local = [(virtual, ip) for virtual, ip in found if not (ip.is_loopback or ip.is_link_local or ip.is_global)]
    if not local:
        raise PannierError("This machine has no address on a local network; connect to one, or name one with --host.")
    return str(min(local, key=lambda one: one[0])[1])
