"""Plants pitfalls in copies of real notebooks and scripts, and counts those that Pitstop finds.

usage: python tools/plant.py FOLDER [COPIES]

Each rule below makes one mistake at the first place in a file where it can. The rules know Python's
syntax and nothing of Pitstop's analysis. COPIES keeps the copies in that folder, to be read.
"""

import ast
import json
import re
import subprocess
import sys
import tempfile
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Rule:
    """Rewrites the simple statements that match `place`, in a file that matches all of `needs`."""

    pitfall: str
    place: str
    replacement: str
    needs: tuple[str, ...] = ()
    # What would make the result correct code all the same.
    unless: str = "(?!)"
    everywhere: bool = False
    # A pattern and its replacement in the whole text, where the pitfall takes more than that.
    also: tuple[str, str] = ("(?!)", "")


TRAINS = r"\.fit\(|\.apply_gradients\(|\.step\(\)"
WRAPS = r"^([\w.]+) = [\w.]*(?:DDP|DistributedDataParallel)\(\s*([\w.]+)[,)].*"
MAKES_GROUP = r"^[\w.]*init_process_group\(.*"
RANKS_GPU = (
    r"(\.to\(|\.cuda\(|device(?:_ids?)? ?= ?\[?|device\(.cuda., |cuda:)"
    r"\{?[\w.]*(?:rank|gpu_id)\b\}?"
)
RULES = [
    Rule(
        "horovod-no-broadcast",
        r"hvd\.(?:callbacks\.BroadcastGlobalVariablesCallback\([^()]*\),?|broadcast_\w+\(.*)",
        "",
        (r"hvd\.Distributed", TRAINS),
        r"seed\(|load_|restore\(|elastic|Hook",
        everywhere=True,
    ),
    Rule(
        "horovod-gradients-not-averaged",
        r"^([\w.]+) = hvd\.Distributed(?:Optimizer|GradientTape)\(\s*([\w.]+)\s*[,)].*",
        r"\1 = \2",
        (TRAINS,),
        everywhere=True,
    ),
    Rule("horovod-not-initialized", r"^hvd\.init\(\)$", r"print(hvd.size())\n\g<0>"),
    Rule("horovod-stalled-ranks", r"^hvd\.broadcast_\w+\(.*", r"if hvd.rank() == 0:\n    \g<0>"),
    Rule("tf-unseeded-shuffle", r"\.shard\((?=[^)]*hvd)", ".shuffle(999).shard(", unless=r"seed\("),
    Rule(
        "tf-loss-not-scaled",
        r"tf\.nn\.compute_average_loss\(\s*(\w+)[^()]*\)",
        r"tf.reduce_mean(\1)",
        (r"strategy\.run\(", r"apply_gradients"),
        "ParameterServer",
        everywhere=True,
    ),
    Rule(
        "tf-variable-outside-scope",
        r"^\w+\.compile\((?<!re\.compile\().*",
        r"with (strategy.scope()):\n    \g<0>",
        (r"with strategy\.scope\(\):", r"Input\(|input_shape|applications\.|load_model"),
        everywhere=True,
        also=(r"with strategy\.scope\(\):", "if True:"),
    ),
    Rule(
        "tf-merge-call-nested",
        r"^[\w.]+\.apply_gradients\(.*",
        r"@tf.function\ndef update():\n    \g<0>\nupdate()",
        (r"strategy\.run\(", r"MirroredStrategy\("),
        everywhere=True,
    ),
    Rule(
        "tf-config-after-strategy",
        r"^\w+ = tf\.[\w.]+MultiWorkerMirroredStrategy\(\)",
        r"\g<0>\nos.environ['TF_CONFIG'] = open('cluster.json').read()",
        (r"\.fit\(|strategy\.run\(",),
        r"TF_CONFIG['\"]\] *=",
    ),
    Rule(
        "tf-collective-ops-startup",
        r"^\w+ = tf\.[\w.]+MultiWorkerMirroredStrategy\(.*",
        r"scale = tf.constant(2.0)\n\g<0>",
        (r"TF_CONFIG|[rR]esolver",),
    ),
    Rule(
        "tf-devices-already-initialized",
        r"^\w+ = tf\.distribute\.MirroredStrategy\(.*",
        r"\g<0>\ntf.config.set_visible_devices(tf.config.list_physical_devices('GPU')[:1], 'GPU')",
    ),
    Rule(
        "torch-sampler-no-set-epoch",
        r"^[\w.]*\.set_epoch\(.*",
        "pass",
        (r"DistributedSampler\(", r"for .* in range\(.*epoch"),
        everywhere=True,
    ),
    Rule(
        "torch-gradients-not-synced",
        WRAPS,
        r"\1 = \2",
        (r"init_process_group\(", r"\.backward\("),
        r"FSDP|deepspeed",
        everywhere=True,
    ),
    Rule(
        "torch-wrapper-attribute",
        WRAPS,
        r"\g<0>\n\1.save_pretrained('out')",
        # The model inside must have the method.
        also=(r"(?m)^( +)def forward\(", r"\1def save_pretrained(self, path): pass\n\g<0>"),
    ),
    Rule("torch-process-group-twice", MAKES_GROUP, r"\g<0>\n\g<0>"),
    Rule(
        "nccl-duplicate-gpu",
        r"^torch\.cuda\.set_device\(.*rank.*",
        "torch.cuda.set_device(0)",
        (r"init_process_group\(.*nccl",),
        everywhere=True,
        # A rank that names its own GPU for its tensors does not use the current one.
        also=(RANKS_GPU, r"\g<1>0"),
    ),
    Rule(
        "torch-cuda-before-fork",
        r"^notebook_launcher\((?:(.*), num_processes=\w+(.*)|(.*))\)$",
        r"import torch\ntorch.zeros(1).cuda()\nnotebook_launcher(\1\2\3, num_processes=2)",
    ),
    Rule(
        "ray-remote-called-directly",
        r"(?<![\w.])(\w+)\.remote\((?<!ray\.remote\()",
        r"\1(",
        (r"@ray\.remote",),
    ),
    Rule("ray-init-twice", r"^ray\.init\(.*", r"\g<0>\nray.init()"),
]


def statements_of(source: str) -> Iterator[ast.stmt]:
    """Yield a cell's simple statements in order, with magics and shell lines taken for `pass`."""
    try:
        tree = ast.parse(re.sub(r"(?m)^([ \t]*)[%!].*", r"\1pass", source))
    except SyntaxError:
        return
    simple = [node for node in ast.walk(tree) if isinstance(node, ast.Expr | ast.Assign)]
    yield from sorted(simple, key=lambda node: node.lineno)


def plant(rule: Rule, sources: list[str]) -> list[str] | None:
    """Return the sources with the rule's mistake, or None if they have no place for it."""
    code = "\n".join(sources)
    if re.search(rule.unless, code) or not all(re.search(each, code) for each in rule.needs):
        return None
    planted: list[str] = []
    is_done = False
    for source in sources:
        lines = source.split("\n")
        for node in statements_of(source):
            rows = slice(node.lineno - 1, node.end_lineno)
            text = ast.unparse(node)
            is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if is_done or is_text or not re.search(rule.place, text):
                continue
            new = re.sub(rule.place, rule.replacement, text, count=1)
            new = re.sub(r"^[\w.]+\.append\(\)$|^$", "pass", new)
            indent = lines[rows][0][: node.col_offset]
            lines[rows] = [textwrap.indent(new, indent), *[""] * (len(lines[rows]) - 1)]
            is_done = not rule.everywhere
        planted.append("\n".join(lines))
    return [re.sub(*rule.also, each) for each in planted] if planted != sources else None


def write_copies(folder: Path, copies: Path) -> dict[str, str]:
    """Write one copy for each file and rule that fit, and return each copy's pitfall."""
    expected: dict[str, str] = {}
    for path in sorted([*folder.rglob("*.py"), *folder.rglob("*.ipynb")]):
        text = path.read_text(errors="replace")
        cells = json.loads(text).get("cells", []) if path.suffix == ".ipynb" else None
        code = [cell for cell in cells or [] if cell["cell_type"] == "code"]
        sources = [text] if cells is None else ["".join(cell["source"]) for cell in code]
        for rule in RULES:
            if planted := plant(rule, sources):
                copy = copies / f"{rule.pitfall}--{len(expected)}--{path.name}"
                notebook = {"cells": [{"cell_type": "code", "source": each} for each in planted]}
                copy.write_text(planted[0] if cells is None else json.dumps(notebook))
                expected[str(copy)] = rule.pitfall
    return expected


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        copies = Path(sys.argv[2] if sys.argv[2:] else scratch)
        copies.mkdir(exist_ok=True)
        expected = write_copies(Path(sys.argv[1]), copies)
        command = ["node", "jupyterlab_pitstop/cli.mjs", "check", str(copies), "--format", "json"]
        answer = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    seen = {(each["file"], each["pitfall"]) for each in json.loads(answer)["findings"]}
    found = Counter(pitfall for _, pitfall in seen & expected.items())
    for copy, _ in sorted(expected.items() - seen):
        print("missed", Path(copy).name)
    for pitfall, count in sorted(Counter(expected.values()).items()):
        print(f"{pitfall}: {found[pitfall]} of {count}")
    print(f"found {found.total()} of {len(expected)}")


if __name__ == "__main__":
    main()
