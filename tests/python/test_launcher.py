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
