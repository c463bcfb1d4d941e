"""Whether a connection from this machine was made by the account that runs Pannier. Loopback is open to all."""

import os
import platform
import socket
import sys
from contextlib import suppress
from itertools import chain
from pathlib import Path

import psutil

Address = tuple[str, int]

_last_client: list[psutil.Process] = []  # asked first, as it is nearly always the same browser


def is_own_account(client: Address, server: Address) -> bool:
    if sys.platform != "linux":
        return _own_process_holds(client, server)
    account = _linux_account(client, server)
    # Under WSL the browser is a Windows program, which arrives through a relay of root's or from no socket at all.
    return account == os.geteuid() or (not account and "microsoft" in platform.release().lower())


def _linux_account(client: Address, server: Address) -> int | None:
    """The kernel's own table also covers a browser whose sandbox hides its open files."""
    for table in ("tcp", "tcp6"):
        with suppress(FileNotFoundError), Path("/proc/net", table).open() as rows:
            ends = [_as_listed(end, table) for end in (client, server)]
            for fields in (row.split() for row in rows if ends[0] in row):
                # A socket that its program has closed has inode 0, and is listed as root's.
                if fields[1:3] == ends and fields[9] != "0":
                    return int(fields[7])
    return None


def _as_listed(end: Address, table: str) -> str:
    host, port = end
    packed = socket.inet_pton(socket.AF_INET6, host if ":" in host else f"::ffff:{host}")
    words = memoryview(packed[12:] if table == "tcp" and ":" not in host else packed).cast("I")
    return "".join(f"{word:08X}" for word in words) + f":{port:04X}"


def _own_process_holds(client: Address, server: Address) -> bool:
    account = psutil.Process().username()
    for process in chain(_last_client, psutil.process_iter()):
        with suppress(psutil.Error):
            held = process.net_connections("tcp") if process.username() == account else []
            if any((one.laddr, one.raddr) == (client, server) for one in held):
                _last_client[:] = [process]
                return True
    return False
