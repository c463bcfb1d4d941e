"""Everyday tasks with the official filesystem and git MCP servers, both on, each in a new chat on a new repository.

    python -m benchmarks.accuracy.everyday TASKS --model NAME

`mcp-server-filesystem` (npm) and `mcp-server-git` (PyPI) must be on PATH. TASKS is a file in everyday/, without .jsonl.
A task is right if a tool in its `may` ran, no other tool that writes did, and the reply matches each pattern.
The tasks are model-labelled.
"""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.accuracy import tasks

FILES = {
    "release.md": "# Release 2.4\n\nOwner: Priya Raman\nShips on 14 March.\n",
    "config.json": '{"host": "example.org", "port": 8443}\n',
    "notes/meeting.txt": "We agreed to drop the old importer.\nNext meeting: Thursday at 10.\n",
    "notes/ideas.txt": "Offline mode\nKeyboard shortcuts\n",
    "data/budget.csv": "item,euros\nhosting,320\ntravel,740\n",
    "app.py": "TIMEOUT = 30\n",
}
WRITES = re.compile(r"write|edit|create|move|commit|add|reset|checkout")


def build(root):
    """Makes the repository afresh, and returns the file for --mcp."""
    shutil.rmtree(root, ignore_errors=True)
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)

    def git(*words, author="Ana Ruiz"):
        who = ["-c", f"user.name={author}", "-c", "user.email=dev@example.org"]
        subprocess.run(["git", *who, *words], cwd=root, check=True, capture_output=True)

    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "Start the project")
    git("branch", "dark-mode")
    (root / "app.py").write_text("TIMEOUT = 30\nRETRIES = 3\n")
    git("commit", "-am", "Add retry logic", author="Tomas Berg")
    (root / "app.py").write_text("TIMEOUT = 45\nRETRIES = 3\n")
    servers = {
        "filesystem": {"command": "mcp-server-filesystem", "args": [str(root)]},
        "git": {"command": "mcp-server-git", "args": ["--repository", str(root)]},
    }
    (root.parent / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return root.parent / "mcp.json"


def is_right(task, reply, calls):
    names = {call["name"] for call in calls}
    has_strayed = any(map(WRITES.search, names - set(task["may"])))
    is_answered = all(re.search(pattern, reply, re.I) for pattern in task["reply"])
    return bool(names & set(task["may"])) and is_answered and not has_strayed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks")
    parser.add_argument("--model", required=True)
    args, marks = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder) / "project"
        for line in (tasks.SUITES / "everyday" / f"{args.tasks}.jsonl").read_text("utf-8").splitlines():
            task = json.loads(line)
            question = task["say"].replace("{root}", str(root))
            [(reply, calls)] = tasks.ask_pannier(Path(folder), args.model, [question], ["--mcp", str(build(root))])
            marks.append(is_right(task, reply, calls))
            made = [(call["name"], *call["arguments"].values()) for call in calls]
            print("ok  " if marks[-1] else "FAIL", task["say"], made, repr(reply[:140]), flush=True)
    print(f"{sum(marks)}/{len(marks)} tasks right")
