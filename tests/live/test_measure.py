"""The tracer and the ways out, against real steps on the CPU."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from memory.accuracy import last_line, peak_of, real_peak, trace
from proofs.stacks import ROOT, UnavailableError, python_of

SCRIPTS = Path(__file__).parent / "scripts"


def python_for(stack):
    try:
        return str(python_of(stack))
    except UnavailableError as error:
        pytest.skip(str(error))


def plan(script, *options):
    command = ["node", ROOT / "jupyterlab_pitstop/cli.mjs", "plan", script, "--format", "json"]
    return json.loads(subprocess.check_output([*command, *options]))


def without_print(script, folder):
    """The tracer follows a script's last statement."""
    copy = folder / "training.py"
    copy.write_text(script.read_text().partition("\nprint(")[0])
    return copy


def test_a_trace_has_the_peak_of_the_real_step_and_starts_no_cuda():
    python, script = python_for("hf"), SCRIPTS / "loop.py"
    found = trace(python, script, "cpu")
    assert peak_of(found["peaks"]) == pytest.approx(real_peak(python, script), rel=0.05)
    assert found["initialisedCuda"] is False


def test_measuring_touches_no_file_and_keeps_less_with_the_kernels_of_cuda(tmp_path):
    python, script = python_for("hf"), Path(shutil.copy(SCRIPTS / "loop.py", tmp_path))
    peak = plan(script, "--measure", "--python", python)["figures"]["peakBytes"]
    assert 10e6 < peak < 0.9 * peak_of(trace(python, script, "cpu")["peaks"])
    assert list(tmp_path.iterdir()) == [script]


@pytest.mark.parametrize(("stack", "name"), [("hf", "trainer.py"), ("raytorch", "module.py")])
def test_the_ways_out_change_results_as_they_say(stack, name, tmp_path):
    python, script = python_for(stack), SCRIPTS / name
    # One trace serves all ways: this interpreter only prints it.
    found = trace(python, without_print(script, tmp_path), "cuda")
    replay = tmp_path / "python"
    replay.write_text(f"#!/bin/sh\ncat >/dev/null\necho 'Trace: {json.dumps(found)}'")
    replay.chmod(0o755)
    machine = tmp_path / "machine.json"
    card = 512 + peak_of(found["peaks"]) * 0.7 / 2**20
    machine.write_text(json.dumps({"gpus": [{"memoryMiB": card}]}))

    def with_way(way, source, output, effect="keeps-results"):
        options = ["--measure", "--python", replay, "--environment", machine]
        answer = plan(source, *options, "--way-out", way, "--output", tmp_path / output)
        assert answer["conversion"]["effect"] == effect
        return tmp_path / output

    lean = with_way("accumulation", with_way("checkpointing", script, "first.py"), "second.py")
    before, after = (json.loads(last_line(python, each)) for each in (script, lean))
    assert after == pytest.approx(before, abs=1e-5)
    peak = peak_of(trace(python, without_print(lean, tmp_path), "cuda")["peaks"])
    assert peak < 0.5 * peak_of(found["peaks"])

    mixed = with_way("mixed-precision", script, "mixed.py", "changes-results")
    rounded = json.loads(last_line(python, mixed))
    assert rounded != before
    assert rounded == pytest.approx(before, abs=0.01)
