"""Ends the programs that a plugin or an MCP server started, also one that has made itself a daemon.

A daemon leaves its parent and its process group, but keeps its environment, so that is where it is marked.
"""

import os
from contextlib import suppress

MARK = "PANNIER_PROCESS"


def end_marked(mark: str) -> None:
    """Ends every other process that has this value of MARK, with its descendants."""
    import psutil

    marked = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(MARK) == mark:
                marked += [process, *process.children(recursive=True)]
    for process in marked:
        with suppress(psutil.Error):
            if process.pid != os.getpid():
                process.kill()
