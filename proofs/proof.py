"""Proves every fix that Pitstop offers for one case, and writes the record as JSON.

Run as `python -m proofs.proof NAME FILE`, inside `scripts/isolated`.
"""

import json
import math
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from proofs import pitstop
from proofs.cases import Case, load_cases
from proofs.kernels import Json, Kernels
from proofs.stacks import ROOT, python_of

# How far a weight may be from the reference's, for a fix that claims to keep results.
TOLERANCE = 1e-4


class ProofError(Exception):
    """The framework did not do what the proof needs."""


def prove(case: Case) -> Json:
    with _kernels(case) as kernels:
        environment = kernels.probe((ROOT / "src/lab/probe.py").read_text())
        broken = _run(kernels, case.sources)[0]
    if case.symptom not in _text(broken):
        raise ProofError(f"the symptom did not show:\n{_text(broken)[-3000:]}")
    findings = pitstop.explain(broken, environment)
    if [finding["pitfall"] for finding in findings] != [case.pitfall] or not findings[0]["fixes"]:
        raise ProofError(f"expected {case.pitfall} with a fix, got {findings}\n{_text(broken)}")

    reference = _reference(case)
    fixes = {}
    for fix in findings[0]["fixes"]:
        sources = pitstop.fix(broken, environment, fix["id"])
        try:
            outcome = _prove_fix(case, fix, sources, environment, reference)
        except ProofError as error:
            raise ProofError(f"{fix['id']}: {error}") from None
        changed = {str(number): sources[number - 1] for number in fix["cells"]}
        fixes[fix["id"]] = {key: fix[key] for key in ("effect", "restart", "rerun")}
        fixes[fix["id"]] |= {"sources": changed, **outcome}
    return {"pitfall": case.pitfall, "environment": environment, "cells": broken, "fixes": fixes}


def _prove_fix(
    case: Case, fix: Json, sources: list[str], environment: Json, reference: list[float] | None
) -> Json:
    with _kernels(case) as kernels:
        runs = _run(kernels, sources)
    results = [_trained(case, cells, environment) for cells in runs]

    if not fix["restart"]:
        # What "Apply and run" does: in the kernel that failed, run just the cells that were named.
        with _kernels(case) as kernels:
            _run(kernels, case.sources[: fix["rerun"][-1]])
            rest = range(fix["rerun"][-1] + 1, len(sources) + 1)
            again = _run(kernels, [sources[number - 1] for number in [*fix["rerun"], *rest]])
        _trained(case, again[0], environment)

    weights = [result["weights"] for result in results if "weights" in result]
    if any(_distance(weights[0], other) > TOLERANCE for other in weights):
        raise ProofError("the workers end with different weights")
    distance = None if reference is None else _distance(weights[0], reference)
    if fix["effect"] == "keeps-results" and distance is not None and distance > TOLERANCE:
        raise ProofError(f"it claims to keep results, but a weight is off by {distance}")
    return {"losses": results[0]["losses"], "distanceFromReference": distance}


def _reference(case: Case) -> list[float] | None:
    """Train the notebook with the replacements that take the pitfall's cause out of it."""
    if case.reference is None:
        return None
    sources = case.sources
    for old, new in case.reference.items():
        if not any(old in source for source in sources):
            raise ProofError(f"the reference replaces {old!r}, which is not in the notebook")
        sources = [source.replace(old, new) for source in sources]
    with _kernels(case) as kernels:
        weights: list[float] = _result(_run(kernels, sources)[0])["weights"]
    return weights


def _trained(case: Case, cells: list[Json], environment: Json) -> Json:
    result = _result(cells)
    if case.symptom in _text(cells) or pitstop.explain(cells, environment):
        raise ProofError(f"the symptom is still there:\n{_text(cells)[-3000:]}")
    losses = result["losses"]
    if not (all(map(math.isfinite, losses)) and losses[-1] < losses[0]):
        raise ProofError(f"the loss did not fall: {losses}")
    return result


def _result(cells: list[Json]) -> Json:
    """Read the line `RESULT {"losses": […], "weights": […]}` with which every case ends."""
    match = re.search(r"^RESULT (.*)$", _text(cells), re.MULTILINE)
    if match is None or any(map(_has_failed, cells)):
        raise ProofError(f"the notebook did not finish:\n{_text(cells)[-3000:]}")
    result: Json = json.loads(match[1])
    return result


@contextmanager
def _kernels(case: Case) -> Iterator[Kernels]:
    # Ray's socket paths must be short, so this does not follow TMPDIR.
    with (
        tempfile.TemporaryDirectory(
            prefix="proof-", dir="/tmp", ignore_cleanup_errors=True
        ) as folder,
        Kernels(python_of(case.stack), case.workers, Path(folder)) as kernels,
    ):
        yield kernels


def _run(kernels: Kernels, sources: list[str]) -> list[list[Json]]:
    """Run cells until one fails, and return every worker's cells."""
    rows: list[list[Json]] = []
    is_stopped = False
    for source in sources:
        not_run: Json = {"execution_count": None, "outputs": []}
        results = [not_run] * len(rows[0]) if is_stopped else kernels.run(source)
        is_stopped = is_stopped or any(map(_has_failed, results))
        rows.append([{"source": source} | result for result in results])
    return [list(cells) for cells in zip(*rows, strict=True)]


def _has_failed(cell: Json) -> bool:
    return any(output["output_type"] == "error" for output in cell["outputs"])


def _text(cells: Iterable[Json]) -> str:
    outputs = [output for cell in cells for output in cell["outputs"]]
    text = "\n".join(output.get("text") or "\n".join(output["traceback"]) for output in outputs)
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def _distance(weights: list[float], others: list[float]) -> float:
    return max(abs(a - b) for a, b in zip(weights, others, strict=True))


if __name__ == "__main__":
    try:
        record = prove(next(case for case in load_cases() if case.name == sys.argv[1]))
    except ProofError as failure:
        sys.exit(f"\nnot proven: {failure}")
    Path(sys.argv[2]).write_text(json.dumps(record))
