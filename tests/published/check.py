#!/usr/bin/env python3
"""Checks Backstep on the models that fetch.py wrote: outputs against ONNX Runtime, and gradients against PyTorch.

With --bench it also times the forward pass beside ONNX Runtime's, both on all cores. Exits with 1 if anything fails.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

OUTPUT_TOLERANCE = 1e-4
# A value that lies between two 8-bit levels goes either way with the last bit of a sum, and the layers pass that on.
QUANTIZED_TOLERANCE = 0.1
GRADIENT_TOLERANCE = 1e-4
# Of a million ReLU inputs, one may be so near 0 that rounding picks its side, which moves a gradient by about 1e-3.
RELU_GRADIENT_TOLERANCE = 1e-2


class Mismatch(Exception):
    pass


def backstep(args, command, folder, *options):
    line = [args.backstep, command, folder / "model.onnx", "--inputs", folder / "inputs.npz", "--device", args.device]
    done = subprocess.run([*line, *options], capture_output=True, text=True)
    if done.returncode != 0:
        raise Mismatch(done.stderr.strip() or done.stdout.strip() or f"exit status {done.returncode}")
    return done.stdout


def arrays_from(args, command, folder):
    with tempfile.TemporaryDirectory() as scratch:
        backstep(args, command, folder, "--out", Path(scratch, "out.npz"))
        return dict(np.load(Path(scratch, "out.npz")))


def require_close(name, got, expected, tolerance, floor=0.0):
    if got.shape != expected.shape:
        raise Mismatch(f"{name} has the shape {got.shape}, not {expected.shape}")
    error = np.linalg.norm(got - expected) / max(np.linalg.norm(expected), floor)
    if not error <= tolerance:
        raise Mismatch(f"{name} is off by {error:.1e} of its norm")
    return error


def check_outputs(args, folder, session, inputs):
    got = arrays_from(args, "run", folder)
    tolerance = QUANTIZED_TOLERANCE if folder.name.endswith("-quantized") else OUTPUT_TOLERANCE
    expected = zip(session.get_outputs(), session.run(None, inputs), strict=True)
    return f"outputs {max(require_close(out.name, got[out.name], array, tolerance) for out, array in expected):.1e}"


def check_gradients(args, folder, source, inputs):
    """Exporters rename, transpose and copy parameters, so these are matched by value. One that was folded into another,
    as a batch normalisation into its convolution, has no gradient of its own in the file."""
    got = arrays_from(args, "grad", folder)
    graph = onnx.load(folder / "model.onnx").graph
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    tolerance = RELU_GRADIENT_TOLERANCE if any(node.op_type == "Relu" for node in graph.node) else GRADIENT_TOLERANCE
    expected = dict(np.load(source / "gradients.npz"))
    ours = {name: got[name] for name in inputs if name in expected}
    for name, weight in np.load(source / "parameters.npz").items():
        parts = [got[key] for key, array in stored.items() if np.array_equal(array, weight)]
        if weight.ndim == 2:
            parts += [got[key].T for key, array in stored.items() if np.array_equal(array.T, weight)]
        if parts:
            ours[name] = sum(parts)
        elif folder.name.endswith("-unfolded"):
            raise Mismatch(f"the file has no parameter {name}")
    floor = 1e-6 * max(np.linalg.norm(gradient) for gradient in expected.values())
    error = max(require_close(name, ours[name], expected[name], tolerance, floor) for name in ours)
    return f"gradients {error:.1e} ({len(ours)} of {len(expected)})"


def runtime_ms(args, session, inputs):
    times = []
    for _ in range(args.repeat + 1):
        start = time.perf_counter()
        session.run(None, inputs)
        times.append(1e3 * (time.perf_counter() - start))
    # Its threads spin for a while after a run.
    time.sleep(0.5)
    return statistics.median(times[1:])


def backstep_ms(args, folder):
    timed = backstep(args, "bench", folder, "--mode", "run", "--repeat", str(args.repeat), "--json")
    return json.loads(timed)["median_ms"]


def bench(args, folder, session, inputs):
    """The two take turns, since a shared machine's speed drifts."""
    turns = [(runtime_ms(args, session, inputs), backstep_ms(args, folder)) for _ in range(args.turns)]
    theirs, ours = map(statistics.median, zip(*turns, strict=True))
    line = f"forward {ours:.1f} ms, ONNX Runtime {theirs:.1f} ms, {ours / theirs:.2f}x"
    if ours > args.at_most * theirs:
        raise Mismatch(line)
    return line


def check(args, folder):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = os.cpu_count()
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    inputs = dict(np.load(folder / "inputs.npz"))
    yield check_outputs(args, folder, session, inputs)
    source = folder.with_name(folder.name.split("-")[0])
    if args.bench:
        yield bench(args, folder, session, inputs)
    elif (source / "gradients.npz").exists():
        yield check_gradients(args, folder, source, inputs)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--backstep", default="build/release/bin/backstep", help="path of the backstep program")
    parser.add_argument("--device", default="cpu", help="Backstep's device")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="by default every model in the folder")
    parser.add_argument("--bench", action="store_true", help="time the forward pass instead of checking gradients")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--repeat", type=int, default=7, help="executions in each turn")
    parser.add_argument("--at-most", type=float, default=np.inf, help="fail if Backstep takes more times as long")
    args = parser.parse_args()

    names = args.only or sorted(path.parent.name for path in args.folder.glob("*/model.onnx"))
    if not names:
        raise SystemExit(f"{args.folder} has no models; run fetch.py first")
    failed = False
    for name in names:
        try:
            print(f"{name:22}" + "   ".join(check(args, args.folder / name)), flush=True)
        except Mismatch as mismatch:
            print(f"{name:22}FAILED: {mismatch}", flush=True)
            failed = True
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
