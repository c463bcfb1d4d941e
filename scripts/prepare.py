"""Makes .venv if it is missing or out of date, then starts the app or runs the checks.

    prepare.py start [ARGS]    runs `pannier ARGS`
    prepare.py test [ARGS]     checks lint, layers and types, and runs the tests; with ARGS, only `pytest ARGS`

The scripts beside this one only find a Python for it. It uses nothing but the standard library.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CONSTRAINTS = "constraints.txt"  # the versions that the tests passed with
NEWEST_PYTHON = (3, 14)  # that all of those have wheels for


def succeeds(*command: object) -> bool:
    """Runs a step of the set-up. Its output goes to standard error, so that `ask --json` can be piped."""
    return (
        subprocess.run(list(map(str, command)), cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode == 0
    )


def make_venv() -> None:
    if PYTHON.exists():  # uv, or an interrupted run, leaves one without pip
        has_pip = subprocess.run([PYTHON, "-m", "pip", "--version"], capture_output=True).returncode == 0
        made = has_pip or succeeds(PYTHON, "-m", "ensurepip")
    else:
        made = succeeds(sys.executable, "-m", "venv", "--clear", VENV)
    if not made:
        sys.exit("Python could not make .venv; on Debian or Ubuntu, run `sudo apt install python3-venv` first.")


def install(*lists: str) -> None:
    """Installs Pannier and the listed libraries, unless that has been done since they last changed."""
    described = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "requirements.txt", CONSTRAINTS))
    stamps = {
        VENV / f"{name}.installed": hashlib.sha256(bytes(ROOT) + described + (ROOT / name).read_bytes()).hexdigest()
        for name in lists
    }
    if PYTHON.exists() and all(path.exists() and path.read_text() == stamp for path, stamp in stamps.items()):
        return
    print("Installing libraries into .venv. This takes about a minute, once.", file=sys.stderr, flush=True)
    make_venv()
    # Python compiles the few modules that are used as it imports them; compiling all would double the wait.
    options = ["--quiet", "--no-compile", "--prefer-binary", "--disable-pip-version-check", "--editable", "."]
    options += [f"--requirement={name}" for name in lists]
    if sys.version_info[:2] <= NEWEST_PYTHON:
        options.append(f"--constraint={CONSTRAINTS}")
    else:
        print("Pannier is untested on this Python, so it takes the newest libraries that fit.", file=sys.stderr)
    if not succeeds(PYTHON, "-m", "pip", "install", *options):
        sys.exit(
            "The libraries could not be installed; see pip's message above, check the network, and run this again."
        )
    for path, stamp in stamps.items():
        path.write_text(stamp)


def get_browser() -> None:
    if os.environ.get("PANNIER_TEST_BROWSER") or shutil.which("chromium") or shutil.which("chromium-browser"):
        return
    can_apt = shutil.which("apt-get") and os.geteuid() == 0
    if succeeds(PYTHON, "-m", "playwright", "install", "--only-shell", "chromium"):
        if can_apt:
            succeeds(PYTHON, "-m", "playwright", "install-deps", "chromium")
        return
    apt_install = ("apt-get", "install", "-qqy", "--no-install-recommends", "chromium")
    if not (can_apt and succeeds("apt-get", "update", "-qq") and succeeds(*apt_install)):
        sys.exit("No browser for the tests could be fetched; install Chromium, or set PANNIER_TEST_BROWSER to Chrome.")


def start(arguments: list[str]) -> None:
    install("requirements.txt")
    # -P keeps the folder that the user is in off the import path.
    command = [str(PYTHON), "-P", "-m", "pannier", *arguments]
    if os.name == "nt":  # where exec would hand the terminal back at once
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


def test(arguments: list[str]) -> None:
    install("requirements.txt", "requirements-dev.txt")
    get_browser()
    checks = [["ruff", "check"], ["ruff", "format", "--check"], ["lint-imports"], ["mypy"]]
    checks.append(["pytest", "-n", "2", "--dist", "loadfile"])
    checks = [["pytest", *arguments]] if arguments else checks
    failed = [
        " ".join(check) for check in checks if subprocess.call([PYTHON.with_name(check[0]), *check[1:]], cwd=ROOT)
    ]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    try:
        {"start": start, "test": test}[sys.argv[1]](sys.argv[2:])
    except KeyboardInterrupt:
        sys.exit(130)
