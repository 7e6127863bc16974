"""Records ordinary PyTorch and JAX programs, and compares Backstep with the framework itself.

    python tests/eager/check.py BACKSTEP [--device NAME] [--only NAME...]

Each file of programs/ runs twice. Healthy, its gradients must be the framework's and `diagnose` must find nothing.
Faulty, the first finding must be its FINDING. Every operator must be computed, and none replayed. This needs the
backstep package and those of requirements.txt.
"""

import argparse
import contextlib
import json
import runpy
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import backstep

TOLERANCE = 2e-3


class MismatchError(Exception):
    pass


def record_jax(program, faulty, path):
    """Returns JAX's gradients by name, by the program's own `grad` if it has one."""
    import jax

    loss_fn, arguments = program["build"](faulty)
    with contextlib.suppress(jax.errors.JaxRuntimeError):
        backstep.capture_jax(path, loss_fn, *arguments)
    gradients = {} if faulty else program.get("grad", jax.grad)(loss_fn)(*arguments)
    return {
        jax.tree_util.keystr(key, simple=True, separator=".").removesuffix(".value"): np.asarray(gradient)
        for key, gradient in jax.tree.leaves_with_path(gradients)
    }


def record_torch(program, faulty, path):
    """Returns PyTorch's gradients by name."""
    import torch

    model, batch = program["build"](faulty)
    torch.manual_seed(1)
    with backstep.capture(path):
        model(**batch).backward()
    return {name: p.grad.numpy() for name, p in model.named_parameters() if p.grad is not None}


def check_gradients(got, expected):
    # A gradient that is far smaller than the others is mostly rounding.
    floor = 1e-2 * max(np.linalg.norm(gradient) for gradient in expected.values())
    for name, reference in expected.items():
        if name not in got or got[name].shape != reference.shape:
            raise MismatchError(f"the gradient of {name} is missing")
        error = np.linalg.norm(got[name] - reference) / max(np.linalg.norm(reference), floor)
        if not error <= TOLERANCE:
            raise MismatchError(f"the gradient of {name} is off by {error:.1e}")


def matches(found, expected):
    operator = f"{found.get('op', '')} {found.get('source_op', '')}"
    trips = found.get("iterations") or []
    return (
        all(found.get(key) == expected[key] for key in ("kind", "phase") if key in expected)
        and any(op in operator for op in expected.get("ops", [""]))
        and ("trip" not in expected or expected["trip"] in trips)
        and (not expected.get("in_loop") or bool(trips))
        and expected.get("line", "") in (found.get("source_text") or "")
        and expected.get("says", "") in found["message"]
    )


def check(args, program, faulty, folder):
    record = record_jax if Path(program["__file__"]).name.startswith("jax_") else record_torch
    gradients = record(program, faulty, folder / "step.backstep")

    def run(command, *options):
        line = [args.backstep, command, folder / "step.backstep", "--device", args.device, "--json", *options]
        done = subprocess.run(line, capture_output=True, text=True, timeout=300, check=False)
        if done.returncode not in (0, 1):
            raise MismatchError(f"{command} exited with {done.returncode}: {done.stderr or done.stdout}")
        return json.loads(done.stdout)

    diagnosis = run("diagnose")
    findings = diagnosis["findings"]
    if diagnosis.get("replayed"):
        raise MismatchError(f"replayed, and not computed: {diagnosis['replayed']}")
    if faulty:
        if not findings or not matches(findings[0], program["FINDING"]):
            raise MismatchError(f"found {findings[:1]}, expected {program['FINDING']}")
        return
    run("grad", "--out", folder / "gradients.npz")
    check_gradients(np.load(folder / "gradients.npz"), gradients)
    if findings:
        raise MismatchError(f"a finding in a healthy program: {findings[0]['message']}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("backstep")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", nargs="+")
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    folder = Path(__file__).resolve().parent / "programs"
    paths = [folder / f"{name}.py" for name in args.only] if args.only else sorted(folder.glob("*.py"))
    failed = set()
    for path in paths:
        program = runpy.run_path(str(path))
        for faulty in (False, True):
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    check(args, program, faulty, Path(scratch))
                except MismatchError as error:
                    failed.add(path)
                    print(f"{path.stem}, {'faulty' if faulty else 'healthy'}: {error}", flush=True)
    print(f"{len(paths) - len(failed)} passed, {len(failed)} failed")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
