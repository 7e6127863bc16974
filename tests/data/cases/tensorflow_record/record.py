"""Writes the cases in ../tensorflow: `python record.py [case ...]`, with TensorFlow 2.19 and Keras 3.

Results and gradients are those of the program itself, before it is frozen.
"""

import json
import shutil
import sys
from pathlib import Path

import keras
import layers
import loops
import numpy as np
import operators
import tensorflow as tf
from program import PROGRAMS
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

assert layers and loops and operators, "importing them fills PROGRAMS"
CASES = Path(__file__).resolve().parent.parent / "tensorflow"
v1 = tf.compat.v1


def specs_of(program):
    return [
        tf.TensorSpec([None, *x.shape[1:]] if program.open_shapes and x.ndim else x.shape, x.dtype, name)
        for name, x in program.inputs.items()
    ]


def frozen(program, function, lowered):
    traced = tf.function(lambda *inputs: function(*inputs)).get_concrete_function(*specs_of(program))
    return convert_variables_to_constants_v2(traced, lower_control_flow=lowered).graph.as_graph_def()


def with_constants(program):
    """Not frozen, which keeps the calls of inner functions."""

    def function(*inputs):
        return program.run(*inputs, **{name: tf.constant(w, name=name) for name, w in program.weights.items()})

    return tf.function(function).get_concrete_function(*specs_of(program)).graph.as_graph_def()


def version_1(program):
    """As TensorFlow 1 wrote it, with TensorArrays, and frozen by a session."""
    v1.disable_control_flow_v2()
    with tf.Graph().as_default() as graph, v1.Session() as session:
        inputs = [v1.placeholder(spec.dtype, spec.shape, spec.name) for spec in specs_of(program)]
        weights = {name: v1.Variable(w, name=name, use_resource=False) for name, w in program.weights.items()}
        results = tf.nest.flatten(program.run(*inputs, **{name: w.value() for name, w in weights.items()}))
        names = [tf.identity(result, f"result_{index}").op.name for index, result in enumerate(results)]
        session.run(v1.global_variables_initializer())
        definition = v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), names)
    v1.enable_control_flow_v2()
    return definition


def constants_of(definition):
    functions = [node for function in definition.library.function for node in function.node_def]
    return {
        node.name: tf.make_ndarray(node.attr["value"].tensor)
        for node in [*definition.node, *functions]
        if node.op == "Const" and node.attr["dtype"].type == tf.float32
    }


def record(name, program):
    function, variables = program.instantiate()
    inputs = {key: tf.constant(value) for key, value in program.inputs.items()}
    leaves = {key: value for key, value in inputs.items() if value.dtype.is_floating}
    with tf.GradientTape() as tape:
        tape.watch(leaves)
        outputs = tf.nest.flatten((tf.function(function) if program.needs_graph else function)(*inputs.values()))
        total = tf.reduce_sum(outputs[0])
    by_input, by_variable = tape.gradient(total, (leaves, variables), unconnected_gradients="zero")
    expected = {f"output.{index}": output.numpy() for index, output in enumerate(outputs)}
    expected |= {f"grad.{key}": tf.convert_to_tensor(gradient).numpy() for key, gradient in by_input.items()}

    writers = {
        "model.pb": lambda: frozen(program, function, False),
        "frames.pb": lambda: frozen(program, function, True),
        "calls.pb": lambda: with_constants(program),
        "version1.pb": lambda: version_1(program),
    }
    folder = CASES / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    models = {}
    for file in program.files:
        definition = writers[file]()
        definition.ClearField("debug_info")
        (folder / file).write_bytes(definition.SerializeToString(deterministic=True))
        constants = constants_of(definition)
        models[file] = {"grads": list(leaves)}
        for variable, gradient in zip(variables, by_variable, strict=True):
            (node,) = (key for key, value in constants.items() if np.array_equal(value, variable.numpy()))
            gradient = tf.convert_to_tensor(gradient).numpy()
            assert np.array_equal(expected.setdefault(f"grad.{node}", gradient), gradient), node
            models[file]["grads"].append(node)
    assert all(np.isfinite(value).all() for value in expected.values())
    np.savez_compressed(folder / "inputs.npz", **program.inputs)
    np.savez_compressed(folder / "expected.npz", **expected)
    description = {"about": program.about, "tolerance": 1e-4, "models": models}
    (folder / "case.json").write_text(json.dumps(description, indent=2) + "\n")


def main():
    for name in sys.argv[1:] or PROGRAMS:
        keras.backend.clear_session()
        keras.utils.set_random_seed(3)
        record(name, PROGRAMS[name])


if __name__ == "__main__":
    main()
