#!/usr/bin/env python3
"""Cuts sample models short and changes their bytes, and checks how `backstep` ends on each.

It must give a result, or status 2 with a message: no signal and no hang, with 2 GB of memory.
"""

import argparse
import collections
import io
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODEL_SUFFIXES = {".backstep", ".bir", ".ir", ".onnx", ".pb", ".pt", ".pt2"}
MEMORY_BYTES = 2 << 30
# Seconds of the processor, so that a busy machine is no hang.
CPU_SECONDS = 20
# Commands that run a model, each with the statuses that mean a result.
COMMANDS = {"run": {0}, "grad": {0}, "diagnose": {0, 1}}


def damage_bytes(data, generator):
    if not data:
        return data
    if generator.random() < 0.15:
        return data[: generator.randrange(len(data))]
    changed = bytearray(data)
    for _ in range(generator.choice([1, 1, 1, 2, 4, 16])):
        at = generator.randrange(len(changed))
        old = changed[at]
        nearby = [old ^ (1 << generator.randrange(8)), (old + generator.choice([1, -1])) % 256]
        changed[at] = generator.choice([*nearby, 0, 0x7F, 0xFF, generator.choice(data), generator.randrange(256)])
    return bytes(changed)


def damage_member(data, generator):
    """Packs the archive anew, or its checksums would keep the damage from the members' readers."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    chosen = generator.choices(list(members), [len(member) ** 0.5 for member in members.values()])[0]
    members[chosen] = damage(members[chosen], generator)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member)
    return packed.getvalue()


def damage(data, generator):
    if data.startswith(b"PK\3\4") and generator.random() < 0.75:
        return damage_member(data, generator)
    return damage_bytes(data, generator)


def limit_resources():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS + 1))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def outcome_of(arguments):
    """Gives "result" or "refusal", or else what went wrong."""
    try:
        ended = subprocess.run(
            arguments, capture_output=True, preexec_fn=limit_resources, timeout=30 * CPU_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        return "a hang"
    message = ended.stderr.decode(errors="replace").strip()
    if ended.returncode in COMMANDS[arguments[1]]:
        return "result"
    if ended.returncode == 2 and message:
        return "refusal"
    if ended.returncode == -signal.SIGXCPU:
        return "a hang"
    how = signal.Signals(-ended.returncode).name if ended.returncode < 0 else f"status {ended.returncode}"
    return f"{how} {message[-300:]}"


def try_model(model, options, scratch):
    """Yields the outcome of each round. A round's damage follows from the seed, the model's name and its number."""
    copy = scratch / model.name
    for weights in model.parent.glob("*.data"):
        shutil.copyfile(weights, scratch / weights.name)
    if model.name == "saved_model.pb":
        shutil.copytree(model.with_name("variables"), scratch / "variables", dirs_exist_ok=True)
    inputs = model.with_name("inputs.npz")
    flags = ["--device", "cpu", "--max-trips", "2000", *(["--inputs", str(inputs)] if inputs.exists() else [])]
    for number in range(options.rounds):
        name = f"{options.seed}-{number}-{model.parent.name}-{model.name}"
        generator = random.Random(name)
        copy.write_bytes(damage(model.read_bytes(), generator))
        command = generator.choice(list(COMMANDS))
        outcome = outcome_of([options.program, command, copy, *flags])
        if outcome not in ("result", "refusal"):
            options.keep.mkdir(parents=True, exist_ok=True)
            kept = shutil.copyfile(copy, options.keep / name)
            print(f"{outcome}\n    {options.program} {command} {kept} {' '.join(flags)}", flush=True)
            outcome = "failure"
        yield outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of backstep")
    parser.add_argument("folders", nargs="*", type=Path, default=[ROOT / "tests/data", ROOT / "resources/examples"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=20, help="damaged copies of each model")
    parser.add_argument("--keep", type=Path, default=ROOT / "build/damaged", help="for the copies that end badly")
    options = parser.parse_args()

    models = sorted(path for folder in options.folders for path in folder.rglob("*") if path.suffix in MODEL_SUFFIXES)
    counts = collections.Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for model in models:
            counts.update(try_model(model, options, Path(scratch)))
    print(
        f"{len(models)} models: {counts['result']} results, {counts['refusal']} refusals, {counts['failure']} failures"
    )
    return 1 if counts["failure"] or not models else 0


if __name__ == "__main__":
    sys.exit(main())
