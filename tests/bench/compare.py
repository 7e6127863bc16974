#!/usr/bin/env python3
"""Times Backstep beside PyTorch, JAX and ONNX Runtime on the same programs, in one run.

Needs: pip install numpy torch jax onnx onnxruntime. Without --backstep it times the peers alone.
Modes: run (forward), grad (loss and every input's gradient), record (grad, with the norm and
non-finite count of every value and gradient at every iteration; the peer is PyTorch's anomaly mode).
A Backstep figure counts only after its gradients have matched PyTorch's in float64.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
import onnxruntime
import torch
from export import MODELS
from workloads import WORKLOADS, Workload

MODES = ("run", "grad", "record")


def median_ms(work: Callable[[], object], repeat: int) -> float:
    work()
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def peers(name: str, workload: Workload, mode: str, cuda: bool) -> dict[str, Callable[[], object]]:
    arrays = workload.arrays()
    tensors = [torch.tensor(a, device="cuda" if cuda else "cpu", requires_grad=mode != "run") for a in arrays.values()]

    def eager() -> float:
        with torch.autograd.set_detect_anomaly(mode == "record"):
            loss = workload.torch(*tensors)
            if mode != "run":
                torch.autograd.grad(loss, tensors)
        return loss.item()

    found: dict[str, Callable[[], object]] = {"pytorch": eager}
    if workload.jax and mode != "record":
        function = workload.jax if mode == "run" else jax.value_and_grad(workload.jax, range(len(arrays)))
        compiled, placed = jax.jit(function), jax.device_put(list(arrays.values()))
        found["jax"] = lambda: jax.block_until_ready(compiled(*placed))
    if mode == "run" and not cuda:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = torch.get_num_threads()
        session = onnxruntime.InferenceSession(str(MODELS / f"{name}.onnx"), options)
        found["onnxruntime"] = lambda: session.run(None, arrays)
    return found


def backstep_ms(program: str, device: str, name: str, workload: Workload, mode: str, repeat: int) -> float:
    arrays = workload.arrays()
    exact = [torch.tensor(a, dtype=torch.float64, requires_grad=True) for a in arrays.values()]
    expected = torch.autograd.grad(workload.torch(*exact), exact)
    with tempfile.TemporaryDirectory() as scratch:
        inputs, out = Path(scratch, "inputs.npz"), Path(scratch, "out.npz")
        np.savez(inputs, **arrays)
        common = [str(MODELS / f"{name}.onnx"), "--inputs", str(inputs), "--device", device]
        subprocess.run([program, "grad", *common, "--out", str(out)], check=True, stdout=subprocess.DEVNULL)
        got = np.load(out)
        scale = max(float(g.norm()) for g in expected)
        for key, reference in zip(arrays, expected, strict=True):
            if not np.linalg.norm(got[key] - reference.numpy()) <= 2e-3 * max(float(reference.norm()), 1e-6 * scale):
                raise SystemExit(f"{name}: the gradient of {key} is wrong on {device}")
        timed = [program, "bench", *common, "--mode", mode, "--repeat", str(repeat), "--json"]
        return float(json.loads(subprocess.check_output(timed))["median_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--backstep", help="path of the backstep program")
    parser.add_argument("--device", default="cpu", help="Backstep's device")
    parser.add_argument("--cuda", action="store_true", help="run PyTorch on CUDA (JAX picks its own device)")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--repeat", type=int, default=7)
    parser.add_argument("--at-least", type=float, default=0, help="fail if a mode's mean speed-up is lower")
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    means = {}
    for mode in args.modes:
        speedups = []
        for name in args.only:
            workload = WORKLOADS[name]
            times = {p: median_ms(work, args.repeat) for p, work in peers(name, workload, mode, args.cuda).items()}
            row = f"{mode:7}{name:12}" + "".join(f"{peer} {ms:.2f} ms   " for peer, ms in times.items())
            if args.backstep:
                ours = backstep_ms(args.backstep, args.device, name, workload, mode, args.repeat)
                speedups.append(min(times.values()) / ours)
                row += f"backstep {ours:.2f} ms   {speedups[-1]:.2f}x the fastest peer"
            print(row, flush=True)
        if speedups:
            means[mode] = statistics.geometric_mean(speedups)
    if means:
        print("speed-up over the fastest peer, geometric mean: " + ", ".join(f"{m} {x:.2f}x" for m, x in means.items()))
        raise SystemExit(min(means.values()) < args.at_least)


if __name__ == "__main__":
    main()
