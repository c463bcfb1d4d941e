"""How a model does on the shipped checks: python -m benchmarks.checks MODEL [PRESET...]"""

import os
import subprocess
import sys
import tempfile

from pannier.checks.cases import SUITES


def main(model: str, *names: str) -> None:
    # An empty data folder, so that no edited preset stands in for a shipped one.
    with tempfile.TemporaryDirectory() as home:
        for name in names or SUITES.shipped():
            command = [sys.executable, "-m", "pannier", "check", name, "--model", model]
            subprocess.run(command, env=os.environ | {"PANNIER_HOME": home}, check=False)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
