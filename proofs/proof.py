"""Runs one proof inside `scripts/isolated`: `python -m proofs.proof NAME RECORD`."""

import json
import sys
from pathlib import Path

from proofs import conversion, fixes
from proofs.cases import Case, load_all
from proofs.runs import ProofError
from proofs.stacks import SKIPPED, UnavailableError

if __name__ == "__main__":
    case = next(case for case in load_all() if case.name == sys.argv[1])
    try:
        record = fixes.prove(case) if isinstance(case, Case) else conversion.prove(case)
    except ProofError as failure:
        sys.exit(f"\nnot proven: {failure}")
    except UnavailableError as reason:
        print(reason, file=sys.stderr)
        sys.exit(SKIPPED)
    Path(sys.argv[2]).write_text(json.dumps(record))
