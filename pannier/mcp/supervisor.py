"""Runs a server so that it leaves no process behind: `supervisor.py PANNIER_PID IMPORT_PATH COMMAND...`, on POSIX.

The SDK stops a server only when Pannier ends in good order, and misses the children of a server that has
exited. This script leads the server's process group and ends the whole group in both cases. On Windows the
SDK's job object does the same. It imports little, as every server waits for it.
"""

import os
import signal
import subprocess
import sys
import threading
import time


def end_group(pannier: int, grace: float) -> None:
    os.killpg(os.getpid(), signal.SIGTERM)
    try:
        time.sleep(grace)
        if os.getppid() != pannier:  # otherwise Pannier itself ends the daemons that have left the group
            from pannier.core.processes import MARK, end_marked

            end_marked(os.environ[MARK])
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


def watch(pannier: int) -> None:
    while os.getppid() == pannier:
        time.sleep(0.5)
    time.sleep(1)  # the server's input has closed, so it may be leaving by itself
    end_group(pannier, grace=2)


def main(pannier: int, command: list[str]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # a handler, as the server would inherit SIG_IGN
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"The command could not be run: {error.strerror}.")
    try:
        os.close(0)
        os.close(1)
        threading.Thread(target=watch, args=(pannier,), daemon=True).start()
        if status := server.wait():
            print(f"[exit status {status}]", file=sys.stderr, flush=True)
    finally:
        end_group(pannier, grace=0.05)


if __name__ == "__main__":
    sys.path += sys.argv[2].split(os.pathsep)
    main(int(sys.argv[1]), sys.argv[3:])
