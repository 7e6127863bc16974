#!/usr/bin/env python3
"""Runs the manual's commands as written, with the programs of the given folder, and checks the links between pages.

A command is a line of an `sh` block, or a line of any block that begins with "$ ". What follows the latter is its
output, which must match, numbers included; "..." stands for any lines, and a line at the debugger's prompt is typed.
Commands that build or measure a checkout are left out.
"""

import argparse
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROMPT = "(backstep) "
FOR_A_CHECKOUT = re.compile(r"(\w+=\S+ )*(cmake|ctest|python3?|pip|sudo|(\.ci|build|docs|packaging|tests)/\S+)\b")
NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
RELATIVE_TOLERANCE = 5e-3
ROUNDING_ERROR = 1e-5

# What stands in for the reader's own files, from tests/data: on every page, and on single ones.
FILES = {
    "model.onnx": "cases/programs/elman_rnn/model.onnx",
    "model.pt": "cases/programs/elman_rnn/model.pt",
    "batch.npz": "cases/programs/elman_rnn/inputs.npz",
    "bad-step.backstep": "training/bad-step.backstep",
    "model.pt2": "cases/programs/export_scan_lstm/model.pt2",
}
FILES_OF_PAGE = {
    "pytorch.md": {
        "model.pt": "torch/guarded.pt",
        "model.ir": "torch/guarded.ir",
        "batch.pt": "torch/batch.pt",
        "checkpoint.pt": "torch/checkpoint.pt",
    },
    "tensorflow.md": {
        "saved": "cases/saved-models/keras",
        "batch.npz": "cases/saved-models/keras/inputs.npz",
    },
    "training.md": {"model.onnx": "training/model.onnx", "data.npz": "training/data.npz"},
}

# Open MPI on one machine, which may be a container with few cores.
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


@dataclass
class Command:
    line: str
    typed: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)


def commands_of(page: str) -> Iterator[Command]:
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.replace("\\\n", ""), re.MULTILINE | re.DOTALL):
        if language == "sh":
            yield from (Command(re.sub(r"\s+# .*", "", line)) for line in block.splitlines() if line[:1] not in "#")
            continue
        for transcript in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            first, *rest = transcript.splitlines()
            typed = [line.removeprefix(PROMPT) for line in rest if line.startswith(PROMPT)]
            yield Command(first, typed, [line for line in rest if not line.startswith(PROMPT)])


def numbers_agree(shown: str, printed: str) -> bool:
    """A whole number must be the same. The last digits of others, and errors of rounding, depend on the processor."""
    if shown.lstrip("-").isdigit() and printed.lstrip("-").isdigit():
        return shown == printed
    return math.isclose(float(shown), float(printed), rel_tol=RELATIVE_TOLERANCE, abs_tol=ROUNDING_ERROR)


def lines_agree(shown: str, printed: str) -> bool:
    same_words = NUMBER.sub("0", shown).split() == NUMBER.sub("0", printed).split()
    return same_words and all(map(numbers_agree, NUMBER.findall(shown), NUMBER.findall(printed)))


def matches(shown: list[str], output: str) -> bool:
    printed = [line for line in output.splitlines() if line.strip()]
    # The counts of printed lines that the shown lines so far can stand for.
    ends = {0}
    for line in filter(str.strip, shown):
        if line.strip() == "...":
            ends = {end for start in ends for end in range(start, len(printed) + 1)}
        else:
            ends = {end + 1 for end in ends if end < len(printed) and lines_agree(line, printed[end])}
    return not shown or len(printed) in ends


def failure_of(command: Command, folder: Path, environment: dict[str, str]) -> str | None:
    line, typed = command.line, command.typed
    if line.startswith("backstep open "):
        # Nobody is there to close the window. A script does, and fails if the model does not run.
        line, typed = line + " -x /dev/stdin", ["step"]
    result = subprocess.run(
        ["bash", "-o", "pipefail", "-c", line],
        input="".join(each + "\n" for each in typed),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        cwd=folder,
        env=environment,
        timeout=300,
    )
    # Backstep's status is 1 for a finding.
    if result.returncode not in ((0, 1) if line.startswith("backstep ") else (0,)):
        return f"ended with status {result.returncode}:\n{result.stdout}"
    return None if matches(command.shown, result.stdout) else f"does not print what the page shows:\n{result.stdout}"


def broken_links(page: Path) -> Iterator[str]:
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        linked = page.parent / target if target else page
        if not linked.exists():
            yield target
        elif anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            if anchor not in (re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings):
                yield f"{target}#{anchor}"


def check(page: Path, programs: Path) -> bool:
    failures = [f"the link to {link} leads nowhere" for link in broken_links(page)]
    commands = [each for each in commands_of(page.read_text()) if not FOR_A_CHECKOUT.match(each.line)]
    with tempfile.TemporaryDirectory() as folder:
        for name, source in (FILES | FILES_OF_PAGE.get(page.name, {})).items():
            stand_in = ROOT / "tests/data" / source
            copy = shutil.copytree if stand_in.is_dir() else shutil.copy
            copy(stand_in, Path(folder, name))
        path = f"{programs}:{os.environ['PATH']}"
        environment = MPI_SETTINGS | {"PATH": path, "HOME": folder, "QT_QPA_PLATFORM": "offscreen"}
        for command in commands:
            if failure := failure_of(command, Path(folder), environment):
                failures.append(f"`{command.line}` {failure}")
    for message in failures or [f"ran {len(commands)}"] * bool(commands):
        print(f"{page.relative_to(ROOT)}: {message}", flush=True)
    return not failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder that has backstep and backstep-gui")
    parser.add_argument("pages", type=Path, nargs="*", default=[ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])
    arguments = parser.parse_args()
    passed = [check(page.resolve(), arguments.programs.resolve()) for page in arguments.pages]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
