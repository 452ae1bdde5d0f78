"""The `pitstop` command: the bundled program, run by the Node on PATH."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

REFUSED = 2


def main() -> int:
    node = shutil.which("node")
    if node is None:
        print(
            "pitstop: the command needs Node.js 20 or later on PATH; "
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
