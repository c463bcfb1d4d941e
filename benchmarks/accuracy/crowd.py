"""Runs the helpdesk suite among 100 tools in a 4,096-token window.

    python -m benchmarks.accuracy.crowd --model NAME

The other 95 tools are the Berkeley Function Calling Leaderboard's. All are served over MCP, with the suite's last,
so that they are not among the few that open the prompt.
"""

import argparse
import functools
import re
import sys
import tempfile
from pathlib import Path

from benchmarks.accuracy import bfcl, tasks

SUITE = tasks.SUITES / "helpdesk"
OTHERS = 95
# A second clock or currency converter would be a right choice that the suite marks wrong.
SAME_JOB = re.compile(r"currenc|exchange|time_?zone|(local|current)_time", re.I)


def other_tools():
    tools = {tool["name"]: tool for case, _ in bfcl.sample("simple_python", 200, 0) for tool in bfcl.tools_of(case)}
    others = [tool for name, tool in tools.items() if not SAME_JOB.search(name)]
    return [tool | {"annotations": {"readOnlyHint": True}} for tool in others[:OTHERS]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", required=True)
    with tempfile.TemporaryDirectory() as folder:
        helpdesk = {"command": sys.executable, "args": ["-m", "pannier", "mcp", "--plugins", str(SUITE)]}
        flags = [*bfcl.serve(other_tools(), Path(folder), suite=helpdesk), "--plugins", folder, "--context", "4096"]
        ask = functools.partial(tasks.ask_pannier, flags=flags)
        tasks.score(SUITE, parser.parse_args().model, ask)
