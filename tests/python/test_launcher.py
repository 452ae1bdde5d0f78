import subprocess
import sys
from pathlib import Path


def launch(*arguments, **options):
    command = [sys.executable, "-m", "jupyterlab_pitstop", *arguments]
    root = Path(__file__).parents[2]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, check=False, **options)


def test_passes_arguments_and_status_through():
    run = launch("show", "nope")
    assert (run.returncode, run.stderr.split(";")[0]) == (2, "pitstop: there is no pitfall nope")


def test_says_that_node_is_missing(tmp_path):
    run = launch("list", env={"PATH": str(tmp_path)})
    assert run.returncode == 2
    assert "needs Node.js" in run.stderr


def test_refuses_an_old_node(tmp_path):
    node = tmp_path / "node"
    node.write_text("#!/bin/sh\necho v18.20.4\n")
    node.chmod(0o755)
    run = launch("list", env={"PATH": str(tmp_path)})
    assert (run.returncode, run.stdout) == (2, "")
    assert "needs Node.js 20.19" in run.stderr
