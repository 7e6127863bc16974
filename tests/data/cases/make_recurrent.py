"""Writes the cases in variants/ that use the options of LSTM, GRU and RNN. Needs onnx and onnxruntime."""

from typing import Any

import numpy as np
import onnx
import onnxruntime
from case_files import Arrays, case_folder, write_case
from onnx import helper

TIME, BATCH, FEATURES, HIDDEN = 5, 3, 2, 4
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
OPERANDS = ("X", "W", "R", "B", "sequence_lens", "initial_h", "initial_c", "P")
STATES = ("initial_h", "initial_c", "Y_h", "Y_c")


def random_operands(op: str, directions: int) -> Arrays:
    rows = GATES[op] * HIDDEN
    shapes = {
        "X": (TIME, BATCH, FEATURES),
        "W": (directions, rows, FEATURES),
        "R": (directions, rows, HIDDEN),
        "B": (directions, 2 * rows),
        "initial_h": (directions, BATCH, HIDDEN),
        "initial_c": (directions, BATCH, HIDDEN),
        "P": (directions, 3 * HIDDEN),
    }
    rng = np.random.default_rng(1)
    operands: Arrays = {name: (0.7 * rng.standard_normal(shape)).astype(np.float32) for name, shape in shapes.items()}
    return operands | {"sequence_lens": np.array([5, 2, 4], np.int32)}


def model_of(op: str, inputs: Arrays, outputs: list[str], attributes: dict[str, Any]) -> onnx.ModelProto:
    operands = [name if name in inputs else "" for name in OPERANDS[: 8 if op == "LSTM" else 6]]
    node = helper.make_node(op, operands, outputs, hidden_size=HIDDEN, **attributes)
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in inputs.items()
    ]
    results = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
    graph = helper.make_graph([node], op, declared, results)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def batch_first(arrays: Arrays) -> Arrays:
    """ONNX Runtime has no layout 1, so its arrays are transposed as the specification says."""
    axes = {"X": (1, 0, 2), "Y": (2, 0, 1, 3)} | dict.fromkeys(STATES, (1, 0, 2))
    return {name: array.transpose(axes[name]).copy() if name in axes else array for name, array in arrays.items()}


def write(name: str, op: str, optional: str, layout: int = 0, **attributes: Any) -> None:
    operands = random_operands(op, 2 if attributes.get("direction") == "bidirectional" else 1)
    inputs = {key: operands[key] for key in ["X", "W", "R", *optional.split()]}
    names = ["Y", "Y_h", "Y_c"] if op == "LSTM" else ["Y", "Y_h"]
    runtime = onnxruntime.InferenceSession(model_of(op, inputs, names, attributes).SerializeToString())
    outputs = dict(zip(names, runtime.run(None, inputs), strict=True))
    if layout == 1:
        inputs, outputs = batch_first(inputs), batch_first(outputs)

    folder = case_folder(name)
    onnx.save(model_of(op, inputs, names, attributes | {"layout": layout}), folder / "model.onnx")
    about = f"{op} with {', '.join([*optional.split(), *attributes])} and layout {layout}."
    expected = {f"output.{index}": output for index, output in enumerate(outputs.values())}
    write_case(folder, about, inputs, expected, {"model.onnx": []})


def main() -> None:
    both = "bidirectional"
    write("lstm_lengths_peepholes", "LSTM", "B sequence_lens initial_h initial_c P", direction=both)
    write("lstm_clipped_batch_first", "LSTM", "B initial_c P", layout=1, direction=both, clip=0.6)
    write("lstm_coupled_reverse", "LSTM", "initial_h", direction="reverse", input_forget=1)
    write(
        "lstm_activations",
        "LSTM",
        "B",
        direction=both,
        activations=["HardSigmoid", "LeakyRelu", "Softsign", "Sigmoid", "ScaledTanh", "Affine"],
        activation_alpha=[0.3, 0.1, 1.5, 0.8],
        activation_beta=[0.4, 0.7, 0.1],
    )
    write("gru_lengths_reverse", "GRU", "B sequence_lens initial_h", direction="reverse", clip=1.0)
    write("gru_linear_before_reset", "GRU", "B sequence_lens", layout=1, direction=both, linear_before_reset=1)
    write("rnn_activations", "RNN", "B initial_h", direction=both, activations=["Relu", "Softplus"], clip=2.0)


if __name__ == "__main__":
    main()
