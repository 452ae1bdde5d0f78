"""The `pitstop` command: the bundled program, run by the Node on PATH."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

REFUSED = 2
# As `engines` in package.json. An older Node ends in a stack trace, with the status of a finding.
OLDEST_NODE = (20, 19)


def is_too_old(node: str) -> bool:
    answer = subprocess.run(
        [node, "--version"], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    version = re.match(rb"v(\d+)\.(\d+)", answer.stdout)
    return version is not None and (int(version[1]), int(version[2])) < OLDEST_NODE


def main() -> int:
    node = shutil.which("node")
    if node is None or is_too_old(node):
        oldest = ".".join(map(str, OLDEST_NODE))
        print(
            f"pitstop: the command needs Node.js {oldest} or later on PATH; "
            "the JupyterLab extension works without it",
            file=sys.stderr,
        )
        return REFUSED
    command = [node, str(Path(__file__).with_name("cli.mjs")), *sys.argv[1:]]
    if sys.platform == "win32":
        # There, `exec` would return to the shell before the program ends.
        return subprocess.call(command)
    os.execv(node, command)


if __name__ == "__main__":
    sys.exit(main())
