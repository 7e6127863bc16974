#!/usr/bin/env python3
"""Times solve, SVD, FFT and sort in Backstep and PyTorch on the CPU, and fails if one takes over twice as long.

Needs numpy and torch. The operand is a square float32 matrix: the FFT and the sort work on each of its rows.
A Backstep figure counts only after its first result has matched PyTorch's in float64.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch


@dataclass(frozen=True)
class Routine:
    # The body of a graph of %a and %b, whose first result is %y.
    graph: str
    # Its first result is the one that is compared.
    torch: Callable[[torch.Tensor, torch.Tensor], tuple[torch.Tensor, ...]]


def routines(size: int) -> dict[str, Routine]:
    return {
        "solve": Routine("%y = solve(%a, %b, checked=1) return %y", lambda a, b: (torch.linalg.solve(a, b),)),
        "svd": Routine("%y, %u, %vt = svd(%a) return %y, %u, %vt", lambda a, _: (torch.linalg.svd(a).S,)),
        "fft": Routine(
            "%y = dft(unsqueeze(%a, i64[1]{2}), onesided=1) return %y",
            lambda a, _: (torch.view_as_real(torch.fft.rfft(a)),),
        ),
        "sort": Routine(
            f"%y, %order = top_k(%a, i64[1]{{{size}}}, largest=0) return %y, %order", lambda a, _: a.sort()
        ),
    }


def torch_ms(routine: Routine, operands: list[np.ndarray], repeat: int) -> float:
    tensors = [torch.tensor(x) for x in operands]
    times = []
    for _ in range(repeat + 1):
        start = time.perf_counter()
        routine.torch(*tensors)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) * 1e3


def backstep_ms(program: str, name: str, routine: Routine, operands: list[np.ndarray], repeat: int) -> float:
    expected = routine.torch(*(torch.tensor(x, dtype=torch.float64) for x in operands))[0].numpy()
    with tempfile.TemporaryDirectory() as scratch:
        model, inputs, out = (Path(scratch, file) for file in ("routine.bir", "inputs.npz", "out.npz"))
        model.write_text(f"graph {name}(%a, %b) {{ {routine.graph} }}\n")
        np.savez(inputs, a=operands[0], b=operands[1])
        common = [str(model), "--inputs", str(inputs), "--device", "cpu"]
        subprocess.run([program, "run", *common, "--out", str(out)], check=True, stdout=subprocess.DEVNULL)
        if not np.linalg.norm(np.load(out)["y"] - expected) <= 2e-3 * np.linalg.norm(expected):
            raise SystemExit(f"the result of {name} is wrong")
        timed = [program, "bench", *common, "--mode", "run", "--repeat", str(repeat), "--json"]
        return float(json.loads(subprocess.check_output(timed))["median_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--backstep", required=True, help="path of the backstep program")
    parser.add_argument("--size", type=int, default=1000)
    parser.add_argument("--repeat", type=int, default=7)
    args = parser.parse_args()

    generator = np.random.default_rng(0)
    operands = [generator.normal(size=shape).astype(np.float32) for shape in ((args.size, args.size), (args.size,))]
    ratios = []
    for name, routine in routines(args.size).items():
        theirs = torch_ms(routine, operands, args.repeat)
        ours = backstep_ms(args.backstep, name, routine, operands, args.repeat)
        ratios.append(ours / theirs)
        print(
            f"{name:7}pytorch {theirs:8.2f} ms   backstep {ours:8.2f} ms   {ratios[-1]:.2f} times as long", flush=True
        )
    raise SystemExit(max(ratios) > 2)


if __name__ == "__main__":
    main()
