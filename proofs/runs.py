"""Runs a notebook's cells, and reads what they printed."""

import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from proofs.cases import Case, Conversion
from proofs.kernels import Json, Kernels
from proofs.stacks import python_of

# How far a weight may be from the reference's, where results are claimed to be kept.
TOLERANCE = 1e-4


class ProofError(Exception):
    """The framework did not do what the proof needs."""


def result_of(cells: list[Json]) -> Json:
    """Read the line `RESULT {"losses": […], "weights": […]}` with which every case ends."""
    match = re.search(r"^RESULT (.*)$", text_of(cells), re.MULTILINE)
    if match is None or any(map(has_failed, cells)):
        raise ProofError(f"the notebook did not finish:\n{text_of(cells)[-3000:]}")
    result: Json = json.loads(match[1])
    return result


@contextmanager
def kernels_for(case: Case | Conversion) -> Iterator[Kernels]:
    # Ray's socket paths must be short, so this does not follow TMPDIR.
    with (
        tempfile.TemporaryDirectory(
            prefix="proof-", dir="/tmp", ignore_cleanup_errors=True
        ) as folder,
        Kernels(python_of(case.stack), case.workers, Path(folder)) as kernels,
    ):
        yield kernels


def run_cells(kernels: Kernels, sources: list[str], until: str | None = None) -> list[list[Json]]:
    """Run cells until one fails, and return every worker's cells."""
    rows: list[list[Json]] = []
    is_stopped = False
    for source in sources:
        not_run: Json = {"execution_count": None, "outputs": []}
        results = [not_run] * len(rows[0]) if is_stopped else kernels.run(source, until)
        is_stopped = is_stopped or any(map(has_failed, results))
        rows.append([{"source": source} | result for result in results])
    return [list(cells) for cells in zip(*rows, strict=True)]


def has_failed(cell: Json) -> bool:
    return any(output["output_type"] == "error" for output in cell["outputs"])


def text_of(cells: Iterable[Json]) -> str:
    outputs = [output for cell in cells for output in cell["outputs"]]
    text = "\n".join(output.get("text") or "\n".join(output["traceback"]) for output in outputs)
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def distance(weights: list[float], others: list[float]) -> float:
    return max(abs(a - b) for a, b in zip(weights, others, strict=True))
