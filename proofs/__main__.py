"""Runs proofs, each in a private network."""

import argparse
import fnmatch
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from proofs import records
from proofs.cases import Case, Conversion, load_all
from proofs.stacks import ROOT, SKIPPED, UnavailableError, python_of


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/prove", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as 'stateful-*@current'")
    parser.add_argument("--check", action="store_true", help="leave the records as they are")
    parser.add_argument("--jobs", type=int, default=2, help="how many proofs run at once")
    args = parser.parse_args()

    known = load_all()
    for pattern in args.patterns:
        if not fnmatch.filter([case.name for case in known], pattern):
            parser.error(f"no proof matches {pattern}")
    cases = [case for case in known if any(fnmatch.fnmatch(case.name, p) for p in args.patterns)]

    outcomes: Counter[str] = Counter()
    runnable = []
    for case in cases:
        try:
            python_of(case.stack)
            runnable.append(case)
        except UnavailableError as reason:
            outcomes[_report("skipped", case, str(reason))] += 1
    with ThreadPoolExecutor(args.jobs) as pool:
        outcomes.update(pool.map(lambda case: _prove(case, record=not args.check), runnable))
    if not args.check:
        records.write_proven()
    counts = (f"{outcomes[outcome]} {outcome}" for outcome in ("passed", "failed", "skipped"))
    print(f"proofs: {', '.join(counts)}")
    return 1 if outcomes["failed"] else 0


def _prove(case: Case | Conversion, *, record: bool) -> str:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "record.json")
        command = ["scripts/isolated", sys.executable, "-m", "proofs.proof", case.name, str(file)]
        run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
        if run.returncode == SKIPPED:
            return _report("skipped", case, run.stderr)
        if run.returncode != 0:
            return _report("failed", case, run.stderr.rpartition("\nnot proven: ")[2][-6000:])
        if record:
            records.store(case, file.read_text())
    return _report("passed", case)


def _report(outcome: str, case: Case | Conversion, reason: str = "") -> str:
    print(f"{outcome:7} {case.name} {reason.strip()}".rstrip(), flush=True)
    return outcome


if __name__ == "__main__":
    sys.exit(main())
