"""Asks the built `pitstop` command, as a user would."""

import json
import subprocess
import tempfile
from pathlib import Path

from proofs.kernels import Json
from proofs.stacks import ROOT


def explain(cells: list[Json], environment: Json) -> Json:
    """Return the findings, and the unwrapped errors, for a notebook with these cells."""
    return _run(cells, environment, "explain")[0]


def check(cells: list[Json], environment: Json) -> Json:
    """Return the findings in the cells' sources."""
    return _run(cells, environment, "check")[0]


def fix(cells: list[Json], environment: Json, fix_id: str) -> list[str]:
    """Return the cells' sources after a fix."""
    notebook = _run(cells, environment, "fix", "--fix", fix_id)[1]
    return [cell["source"] for cell in notebook["cells"]]


def convert(cells: list[Json], environment: Json, arguments: list[str]) -> tuple[Json, list[str]]:
    """Return what Pitstop says of a conversion, and the converted cells' sources."""
    answer, notebook = _run(cells, environment, "plan", "--output", "new.ipynb", *arguments)
    return answer["conversion"], ["".join(cell["source"]) for cell in notebook["cells"]]


def _run(cells: list[Json], environment: Json, command: str, *options: str) -> tuple[Json, Json]:
    with tempfile.TemporaryDirectory() as folder:
        notebook = Path(folder, "case.ipynb")
        notebook.write_text(json.dumps({"cells": [{"cell_type": "code"} | cell for cell in cells]}))
        arguments = [command, str(notebook), "--format", "json", "--environment", "-", *options]
        result = subprocess.run(
            ["node", str(ROOT / "jupyterlab_pitstop/cli.mjs"), *arguments],
            cwd=folder,
            input=json.dumps(environment),
            capture_output=True,
            text=True,
            check=False,
        )
        if result.stderr:
            raise RuntimeError(result.stderr)
        written = next(Path(folder).glob("new.ipynb"), notebook)
        return json.loads(result.stdout), json.loads(written.read_text())
