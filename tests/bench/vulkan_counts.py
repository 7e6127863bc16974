#!/usr/bin/env python3
"""Counts the dispatches and submits of the five programs' gradients on Vulkan, and fails if there are too many.

Needs only Python. It also prints the times, which mean little on a driver that runs on the CPU.
"""

from __future__ import annotations

import argparse
import array
import json
import math
import random
import subprocess
import tempfile
from pathlib import Path

from inputs import INPUTS

MODELS = Path(__file__).parent / "models"
MOST_DISPATCHES = {"rnn": 200, "lstm": 8 * 200, "sinkhorn": 12 * 100, "pendulum": 200}
MOST_SUBMITS = 60


def write_normal_npy(path: Path, shape: tuple[int, ...], spread: float) -> None:
    generator = random.Random(path.name)
    values = array.array("f", (generator.gauss(0, spread) for _ in range(math.prod(shape))))
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}".ljust(117).encode() + b"\n"
    path.write_bytes(b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + values.tobytes())


def bench(program: str, device: str, name: str, repeat: int) -> dict[str, float]:
    command = [program, "bench", str(MODELS / f"{name}.onnx"), "--device", device, "--repeat", str(repeat), "--json"]
    with tempfile.TemporaryDirectory() as scratch:
        for key, (shape, spread) in INPUTS[name].items():
            path = Path(scratch, f"{key}.npy")
            write_normal_npy(path, shape, spread)
            command += ["--input", f"{key}={path}"]
        return json.loads(subprocess.check_output([*command, "--mode", "grad"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backstep", required=True, help="path of the backstep program")
    parser.add_argument("--device", default="vulkan")
    parser.add_argument("--only", nargs="+", choices=INPUTS, default=list(INPUTS))
    parser.add_argument("--repeat", type=int, default=1)
    args = parser.parse_args()

    failed = False
    print(f"{'program':12}{'dispatches':>11}{'submits':>9}{'fallbacks':>11}{'ms':>11}")
    for name in args.only:
        got = bench(args.backstep, args.device, name, args.repeat)
        limits = {"dispatches": MOST_DISPATCHES.get(name, math.inf), "submits": MOST_SUBMITS, "cpu_fallbacks": 0}
        excess = "".join(f"  more {key} than {limit}" for key, limit in limits.items() if got[key] > limit)
        counts = f"{got['dispatches']:11}{got['submits']:9}{got['cpu_fallbacks']:11}"
        print(f"{name:12}{counts}{got['median_ms']:11.2f}{excess}", flush=True)
        failed = failed or bool(excess)
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
