"""Records what PyTorch and ONNX give for each case, as the named tests/data/operators*.jsonl, or all.

Needs torch, onnx and onnxruntime. A smooth case that PyTorch computes is also run by ONNX, and the
two must agree, so the function named as an operator's equal is known to be one.
"""

import json
import sys
from pathlib import Path
from typing import Any

import beyond_onnx
import buffers
import elementwise
import layers
import matrices
import movement
import networks
import numpy as np
import onnx
import onnx.reference
import onnxruntime
import scientific
import spectra
import standard
import torch
import xla
from case import Array, Case, arriving_gradient, generator, spell

DATA = Path(__file__).parents[2] / "data"
RECORDS = {
    "operators": [elementwise, movement, layers, beyond_onnx],
    "operators_matrices": [matrices],
    "operators_networks": [networks, buffers],
    "operators_scientific": [scientific],
    "operators_spectra": [spectra],
    "operators_standard": [standard],
    "operators_xla": [xla],
}
OPSET, IR_VERSION = 24, 11
# ONNX Runtime has these only in older opsets.
RUNTIME_OPSETS = {"max_roi_pool": 21, "multinomial": 21}
TRAINING_DOMAIN = "ai.onnx.preview.training"
ONNX_NAMES = {schema.name.lower(): schema.name for schema in onnx.defs.get_all_schemas()}


def onnx_attribute(name: str, value: Any) -> Any:
    if name == "weights":
        return value.tolist()
    if name in ("to", "dtype", "output_dtype", "output_datatype", "output_type"):
        return onnx.helper.np_dtype_to_tensor_dtype(np.dtype(value))
    return onnx.numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value


def run_onnx(case: Case) -> list[Array]:
    names = ["" if x is None else f"x{i}" for i, x in enumerate(case.inputs)]
    feeds = {name: x for name, x in zip(names, case.inputs, strict=True) if x is not None}
    results = [f"y{i}" for i in range(case.outputs)]
    attributes = {name: onnx_attribute(name, value) for name, value in case.attributes.items() if name != "convention"}
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(ONNX_NAMES[case.op.replace("_", "")], names, results, **attributes)],
        case.op,
        [onnx.helper.make_tensor_value_info(n, onnx_attribute("to", x.dtype), x.shape) for n, x in feeds.items()],
        [onnx.ValueInfoProto(name=name) for name in results],
    )
    opsets = [
        onnx.helper.make_opsetid("", case.opset or RUNTIME_OPSETS.get(case.op, OPSET)),
        onnx.helper.make_opsetid(TRAINING_DOMAIN, 1),
    ]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
    if case.op in ("adagrad", "adam", "momentum"):
        model.graph.node[0].domain = TRAINING_DOMAIN
        # The reference widens some results by accident.
        return [y.astype(np.float32) for y in onnx.reference.ReferenceEvaluator(model).run(None, feeds)]
    if case.opset:
        return [np.asarray(y) for y in onnx.reference.ReferenceEvaluator(model).run(None, feeds)]
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        outputs: Any = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
    except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented:
        outputs = onnx.reference.ReferenceEvaluator(model).run(None, feeds)
    return [np.asarray(y) for y in outputs]


def run_torch(case: Case) -> tuple[list[Array], list[Array | None]]:
    assert case.torch
    leaves = {
        i: torch.tensor(x, requires_grad=x.dtype.kind in "fc" and i not in case.fixed)
        for i, x in enumerate(case.inputs)
        if x is not None
    }
    results = case.torch(*leaves.values())
    outputs = list(results) if isinstance(results, tuple) else [results]
    if smooth := [y for y in outputs if y.requires_grad]:
        torch.autograd.backward(smooth, [arriving_gradient(y, case.upstream) for y in smooth])
    gradients: list[Array | None] = [None] * len(case.inputs)
    for i, x in leaves.items():
        if x.requires_grad:
            gradients[i] = (torch.zeros_like(x) if x.grad is None else x.grad).numpy(force=True)
    return [y.detach().numpy() for y in outputs], gradients


def expectations(case: Case) -> dict[str, Any]:
    if case.moments:
        samples = run_onnx(case) if case.in_onnx else case.inputs[:1]
        return {"outputs": [spell(np.zeros_like(y)) for y in samples], "moments": case.moments}
    if not case.torch:
        return {"outputs": [spell(y) for y in run_onnx(case)]}
    outputs, gradients = run_torch(case)
    if case.smooth and case.in_onnx and all(y.size for y in outputs):
        for ours, theirs in zip(outputs, run_onnx(case), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, strict=True, err_msg=str(case))
    return {"outputs": [spell(y) for y in outputs], "gradients": [g if g is None else spell(g) for g in gradients]}


def record(case: Case) -> str:
    fields = {
        "op": case.op,
        "attributes": {k: spell(v) if isinstance(v, np.ndarray) else v for k, v in case.attributes.items()},
        "inputs": [x if x is None else spell(x) for x in case.inputs],
        "smooth": case.smooth and not case.moments,
        "upstream": case.upstream != 1 and str(case.upstream),
        **expectations(case),
    }
    return json.dumps({name: value for name, value in fields.items() if value}, separators=(",", ":"))


def main() -> None:
    # PyTorch's own kernels, which oneDNN's differ from at Inf.
    torch._C._set_mkldnn_enabled(False)
    onnxruntime.set_default_logger_severity(4)
    start = generator.bit_generator.state
    for name in sys.argv[1:] or RECORDS:
        generator.bit_generator.state = start
        cases = [case for module in RECORDS[name] for case in module.cases()]
        (DATA / f"{name}.jsonl").write_text("".join(record(case) + "\n" for case in cases))


if __name__ == "__main__":
    main()
