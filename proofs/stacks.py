"""Makes the environments that proofs run in."""

import json
import shutil
import subprocess
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CURRENT = "current"
# The exit status of what cannot run here, as `scripts/isolated` has it.
SKIPPED = 77


class UnavailableError(Exception):
    """A proof cannot run on this machine. The message says why."""


def python_of(stack: str) -> Path:
    """Return a stack's interpreter, after installing the stack if it is missing or has changed."""
    if stack == CURRENT:
        return ROOT / ".venv/bin/python"
    recipe = tomllib.loads((ROOT / "proofs/stacks.toml").read_text())[stack]
    prefix = ROOT / ".stacks" / stack
    python = prefix / "bin/python"
    stamp = prefix / "recipe.json"
    if stamp.exists() and json.loads(stamp.read_text()) == recipe:
        return python
    if shutil.which("micromamba") is None:
        raise UnavailableError(f"the stack {stack} needs micromamba on PATH")

    print(f"installing the stack {stack}", flush=True)
    shutil.rmtree(prefix, ignore_errors=True)
    create = ["micromamba", "create", "--quiet", "--yes", "--prefix", str(prefix)]
    subprocess.run([*create, "--channel", "conda-forge", "pip", *recipe["conda"]], check=True)
    install = [str(python), "-m", "pip", "install", "--quiet", "--prefer-binary"]
    subprocess.run([*install, "ipykernel", *recipe["pip"]], check=True)
    if "alone" in recipe:
        subprocess.run([*install, "--no-deps", *recipe["alone"]], check=True)
    stamp.write_text(json.dumps(recipe))
    return python
