"""Exports models to ONNX, and checks the files with onnx.checker and ONNX Runtime.

    check.py BACKSTEP [FOLDER...] [--suffix .pt .pb] [--examples] [--operators]

A FOLDER holds one case per subfolder, as tests/data/cases does. Needs numpy, onnx and onnxruntime.
"""

import argparse
import json
import re
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

DATA = Path(__file__).resolve().parent.parent / "data"
DTYPES = {"bool": "?"} | {f"{kind}{8 * size}": f"{kind}{size}" for kind in "fiu" for size in (1, 2, 4, 8)}
# ONNX Runtime's names that NumPy reads otherwise.
FEEDS = {"float": "float32"}
DOCUMENTED_REFUSAL = re.compile(r"can be exported only|no operator for (qr|svd|eigh|matrix_exp)$|gives complex numbers")


class MismatchError(Exception):
    pass


def call(backstep, *arguments):
    done = subprocess.run([backstep, *map(str, arguments)], capture_output=True, text=True, timeout=120)
    if done.returncode != 0:
        raise MismatchError(f"{arguments[0]}: {done.stderr.strip()[-300:]}")
    return done.stdout


def exported(backstep, scratch, model, *options):
    file = scratch / "model.onnx"
    call(backstep, "convert", model, "--out", file, *options)
    onnx.checker.check_model(file, full_check=True)
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.intra_op_num_threads = 1
    settings.log_severity_level = 4
    return onnxruntime.InferenceSession(file, settings)


def results_of(session, inputs):
    ports = [*session.get_inputs(), *session.get_overridable_initializers()]
    dtypes = {port.name: port.type[7:-1] for port in ports if port.name in inputs}
    feeds = {name: inputs[name].astype(FEEDS.get(dtype, dtype)) for name, dtype in dtypes.items()}
    return [part for result in session.run(None, feeds) for part in (result if isinstance(result, list) else [result])]


def compare(results, expected, tolerance):
    if len(results) != len(expected):
        raise MismatchError(f"{len(results)} outputs, expected {len(expected)}")
    for index, (result, wanted) in enumerate(zip(results, expected, strict=True)):
        if result.shape != wanted.shape or (result.dtype.kind == "f") != (wanted.dtype.kind == "f"):
            raise MismatchError(f"output {index} is {result.dtype}{result.shape}, not {wanted.dtype}{wanted.shape}")
        close = np.isfinite(wanted) & (wanted.dtype.kind == "f")
        distance = np.linalg.norm(result[close].astype(float) - wanted[close])
        limit = tolerance * np.linalg.norm(wanted[close].astype(float))
        if not distance <= limit or not np.array_equal(result[~close], wanted[~close], equal_nan=True):
            raise MismatchError(f"output {index} differs")


def own_results(backstep, scratch, model, *options):
    call(backstep, "run", model, "--device", "cpu", "--out", scratch / "own.npz", *options)
    return list(np.load(scratch / "own.npz").values())


def check_case(model, case, backstep, scratch):
    """A fault has no expected results, so it is held to Backstep's, unless it never ends."""
    options = ["--inputs", model.parent / "inputs.npz"]
    session = exported(backstep, scratch, model, *options)
    if "finding" not in case:
        stored = np.load(model.parent / "expected.npz")
        expected = [stored[f"output.{index}"] for index in range(sum(key.startswith("output.") for key in stored))]
    elif (case["finding"] or {}).get("kind") in ("runaway", "exploding"):
        return
    else:
        expected = own_results(backstep, scratch, model, *options)
    compare(results_of(session, np.load(options[1])), expected, case.get("tolerance", 1e-3))


def check_graph(model, backstep, scratch):
    """For a graph that declares its inputs, against Backstep. Of random results, only the shapes can agree."""
    session = exported(backstep, scratch, model)
    generator = np.random.default_rng(0)
    inputs = {
        port.name: generator.normal(size=[size if isinstance(size, int) else 3 for size in port.shape]).astype("f")
        for port in session.get_inputs()
    }
    np.savez(scratch / "inputs.npz", **inputs)
    options = ["--inputs", scratch / "inputs.npz"] if inputs else []
    is_random = any(node.op_type.startswith("Random") for node in onnx.load(scratch / "model.onnx").graph.node)
    tolerance = np.inf if is_random else 1e-3
    compare(results_of(session, inputs), own_results(backstep, scratch, model, *options), tolerance)


def parse_tensor(text):
    kind, sizes, elements = re.fullmatch(r"(\w+)\[(.*?)\] ?(.*)", text).groups()
    shape = [int(size) for size in sizes.split(",") if size]
    values = np.array([(float if kind[0] == "f" else int)(word) for word in elements.split()], DTYPES[kind])
    return np.full(shape, values[0]) if values.size == 1 else values.reshape(shape)


def spell_attribute(name, value):
    if name in ("fill", "value", "weights"):
        kind, _, elements = value.partition(" ")
        return f"{name}={kind}{{{elements.replace(' ', ', ')}}}"
    return f"{name}={json.dumps(value).replace('Infinity', 'inf')}"


def is_beyond_the_runtime(op, inputs, attributes):
    """Corners in which ONNX Runtime fails or gives another number, for a file from any exporter."""
    if op in ("reduce_mean", "group_normalization", "negative_log_likelihood_loss", "softmax_cross_entropy_loss"):
        return inputs["x0"].size == 0
    if op in ("grouped_matmul", "log_cumsum_exp") or "dilation" in attributes:
        return True
    if op == "attention":
        return "x3" in inputs and "x6" in inputs
    if op == "lrn":
        return attributes["size"] % 2 == 0
    if op == "pow":
        return inputs["x0"].dtype.kind == "i" and (inputs["x1"] > 33).any()
    return op == "dropout" and inputs.get("x1") == 1


def check_operator(case, backstep, scratch):
    """One recorded case. ONNX leaves the results for Inf and NaN open, so those are only run."""
    case.setdefault("inputs", [])
    given = {f"x{index}": text for index, text in enumerate(case["inputs"]) if text}
    operands = [f"%x{index}" if text else "none" for index, text in enumerate(case["inputs"])]
    operands += [spell_attribute(*item) for item in case.get("attributes", {}).items()]
    results = ", ".join(f"%y{index}" for index in range(len(case["outputs"])))
    declared = ", ".join(f"%{name}: {text.split()[0]}" for name, text in given.items())
    model = scratch / "node.bir"
    model.write_text(f"graph node({declared}) {{ {results} = {case['op']}({', '.join(operands)}) return {results} }}")
    inputs = {name: parse_tensor(text) for name, text in given.items()}
    np.savez(scratch / "inputs.npz", **inputs)
    options = ["--inputs", scratch / "inputs.npz"] if inputs else []
    if is_beyond_the_runtime(case["op"], inputs, case.get("attributes", {})):
        call(backstep, "convert", model, "--out", scratch / "model.onnx", *options)
        return
    got = results_of(exported(backstep, scratch, model, *options), inputs)
    expected = [parse_tensor(text) for text in case["outputs"]]
    if [result.dtype for result in got] != [result.dtype for result in expected]:
        raise MismatchError("the dtypes differ")
    if "moments" not in case and all(np.isfinite(x).all() for x in inputs.values()):
        compare(got, expected, 1e-4)


def checks_of(options):
    for description in sorted(path for folder in options.folders for path in folder.glob("*/case.json")):
        case = json.loads(description.read_text())
        for model in (description.parent / name for name in case["models"] if name.endswith(tuple(options.suffix))):
            yield model, partial(check_case, model, case)
    if options.examples:
        for file in sorted((DATA.parent.parent / "resources" / "examples").glob("*.bir")):
            yield file.stem, partial(check_graph, f"example:{file.stem}")
        for file in sorted((DATA / "export").glob("*.bir")):
            yield file.name, partial(check_graph, file)
    if options.operators is not None:
        # The spectra are the cases of complex numbers.
        for file in sorted(set(DATA.glob("operators*.jsonl")) - {DATA / "operators_spectra.jsonl"}):
            for number, line in enumerate(file.read_text().splitlines(), 1):
                case = json.loads(line)
                # An `update` speaks to training alone, and an export leaves it out.
                # Nor can ONNX say whether a recorded step still holds.
                if case["op"] in ("update", "decision", "replayed", "recorded_draw"):
                    continue
                # ONNX has no arithmetic on complex numbers.
                if any(text and text.startswith(("c64", "c128")) for text in case.get("inputs", [])):
                    continue
                if case["op"] in options.operators or not options.operators:
                    yield f"{file.name}:{number} {case['op']}", partial(check_operator, case)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("backstep")
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--suffix", nargs="+", default=[""], help="only model files that end this way")
    parser.add_argument("--examples", action="store_true", help="the built-in examples, and tests/data/export")
    parser.add_argument("--operators", nargs="*", help="the recorded cases of these operators, or of all")
    options = parser.parse_args()

    passed = failed = refused = 0
    for name, check in checks_of(options):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                check(options.backstep, Path(scratch))
                passed += 1
            except Exception as error:  # ONNX Runtime's errors have no narrower base.
                print(f"{name}: {str(error).strip()[-400:]}", flush=True)
                is_documented = DOCUMENTED_REFUSAL.search(str(error)) is not None
                refused += is_documented
                failed += not is_documented
    print(f"{passed} passed, {refused} refused as documented, {failed} failed")
    raise SystemExit(failed > 0 or passed == 0)


if __name__ == "__main__":
    main()
