"""Keeps standard output for a command's own results."""

import os
import sys
from typing import TextIO


def claim_stdout() -> TextIO:
    """Returns the only way left to standard output. What plugins and their children print goes to standard error."""
    sys.stdout.flush()
    claimed = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="replace")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return claimed
