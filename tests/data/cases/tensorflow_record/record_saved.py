"""Writes the cases in ../saved-models: `python record_saved.py`, with TensorFlow 2.22 and Keras 3.

Results and gradients are those of the program before it is saved. `next.NAME` is what a call leaves in a variable.
"""

import json
import shutil
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

CASES = Path(__file__).resolve().parent.parent / "saved-models"
random = np.random.default_rng(0)
v1 = tf.compat.v1


def normal(*shape):
    return random.standard_normal(shape).astype(np.float32)


def write(name, about, x, expected):
    folder = CASES / name
    (folder / "fingerprint.pb").unlink(missing_ok=True)
    shutil.rmtree(folder / "assets", ignore_errors=True)
    np.savez_compressed(folder / "inputs.npz", x=x)
    np.savez_compressed(folder / "expected.npz", **expected)
    grads = [key.removeprefix("grad.") for key in expected if key.startswith("grad.")]
    description = {"about": about, "tolerance": 1e-4, "models": {"saved_model.pb": {"grads": grads}}}
    (folder / "case.json").write_text(json.dumps(description, indent=2) + "\n")


def results_of(function, x, variables):
    leaves = {"x": tf.constant(x)} | {name: variable for name, variable in variables.items() if variable.trainable}
    before = {name: variable.numpy() for name, variable in variables.items()}
    with tf.GradientTape() as tape:
        tape.watch(leaves["x"])
        outputs = tf.nest.flatten(function(leaves["x"]))
        total = tf.reduce_sum(outputs[0])
    gradients = {name: gradient for name, gradient in tape.gradient(total, leaves).items() if gradient is not None}
    return (
        {f"output.{index}": output.numpy() for index, output in enumerate(outputs)}
        | {f"grad.{name}": tf.convert_to_tensor(gradient).numpy() for name, gradient in gradients.items()}
        | {f"next.{name}": now.numpy() for name, now in variables.items() if np.any(now.numpy() != before[name])}
    )


def record(name, function, x, variables, **others):
    module = tf.Module()
    for path, variable in variables.items():
        owner = module
        *owners, attribute = path.split("/")
        for step in owners:
            setattr(owner, step, getattr(owner, step, tf.Module()))
            owner = getattr(owner, step)
        setattr(owner, attribute, variable)
    spec = tf.TensorSpec(x.shape, x.dtype, "x")
    functions = {"serving_default": function, **others}
    signatures = {key: tf.function(each).get_concrete_function(spec) for key, each in functions.items()}
    tf.saved_model.save(module, str(CASES / name), signatures)
    write(name, function.__doc__, x, results_of(tf.function(function), x, variables))


def state():
    weight = tf.Variable(normal(3, 3))
    hidden, table, peak = (tf.Variable(normal(*shape), trainable=False) for shape in [(1, 3), (4, 3), ()])
    steps = tf.Variable(7, dtype=tf.int64, trainable=False)

    @tf.function
    def count():
        steps.assign_add(1)

    def stream(x):
        """State that is assigned in a loop, a branch and a call, and read again."""
        total = tf.zeros([1, 3])
        for t in tf.range(5):
            h = tf.tanh(hidden @ weight + x[t])
            hidden.assign(h)
            total += h * hidden
            if h[0, 0] > 0:
                peak.assign_sub(h[0, 1])
            count()
        table.scatter_update(tf.IndexedSlices(total, [2]))
        table.scatter_nd_add([[0, 1]], [peak])
        table[3, :2].assign(total[0, 1:])
        return {"loss": total * table, "steps": steps + 0}

    variables = {"cell/weight": weight, "cell/hidden": hidden, "table": table, "peak": peak, "steps": steps}
    record("state", stream, normal(5, 1, 3), variables, doubled=lambda x: {"twice": 2 * x})


def constrained():
    weight = tf.Variable(normal(4))

    def project(x):
        """A trainable variable that is assigned before it is read, and so still gets the gradient."""
        weight.assign(tf.nn.l2_normalize(weight * x))
        return weight * weight * x

    record("constrained", project, normal(4), {"weight": weight})


def custom_gradients():
    weight = tf.Variable(normal(4))

    @tf.custom_gradient
    def quantize(value, scale):
        scaled = value * scale
        return tf.round(scaled), lambda upstream: (tf.where(tf.abs(scaled) < 2, upstream * scale, 0.1), None)

    def run(x):
        """Custom gradients that read values of the forward pass, outside a loop and in one."""
        h = quantize(x * weight, tf.constant(3.0)) + tf.nn.silu(x)
        for _ in tf.range(2):
            h = quantize(h * weight, tf.constant(1.5)) + x
        return h

    record("custom_gradients", run, normal(4), {"weight": weight})


def fused_cells():
    shapes = {"w": (5, 8), "wci": (2,), "wcf": (2,), "wco": (2,), "b": (8,)}
    gru_shapes = {"w_ru": (5, 4), "w_c": (5, 2), "b_ru": (4,), "b_c": (2,)}
    lstm, gru = ({name: tf.Variable(normal(*shape)) for name, shape in each.items()} for each in (shapes, gru_shapes))
    start = {"cs_prev": 3 * normal(2, 2), "h_prev": normal(2, 2)}

    def run(x):
        """BlockLSTM in both versions and the single cells, with peepholes, a clip and steps left out."""
        raw = tf.raw_ops
        first = raw.BlockLSTM(seq_len_max=4, x=x, **start, **lstm, use_peephole=True, cell_clip=0.8)
        second = raw.BlockLSTMV2(seq_len_max=3, x=x, **start, **lstm, use_peephole=True)
        cell = raw.LSTMBlockCell(x=x[0], **start, **lstm)
        # TensorFlow differentiates the second version as if it had the first one's order of gates.
        second = tf.stop_gradient(tf.stack(second))
        shorter = raw.BlockLSTM(seq_len_max=3, x=x, **start, **lstm, forget_bias=0.5)
        total = first.h + first.cs + shorter.h * 2 + shorter.cs
        gru_cell = raw.GRUBlockCell(x=x[1], h_prev=start["h_prev"], **gru)
        # TensorFlow no longer has the gradients of the single cells.
        cells = tf.stop_gradient(tf.stack([*cell, *gru_cell]))
        return total, tf.stack(first), second[:, :3], cells

    record("fused_cells", run, normal(4, 2, 3), lstm | gru)


def segments():
    def run(x):
        """Segment reductions, with a tie, an empty segment and a row that is left out."""
        math, ordered, mixed, rows = tf.math, [0, 0, 2, 2, 2, 3], [2, 2, -1, 0, 3, 0], [5, 0, 0, 3, 1, 2]
        of_sorted = [math.segment_sum, math.segment_mean, math.segment_max, math.segment_min]
        of_unsorted = [math.unsorted_segment_sum, math.unsorted_segment_prod, math.unsorted_segment_sqrt_n]
        of_sparse = [tf.sparse.segment_sum, tf.sparse.segment_mean, tf.sparse.segment_sqrt_n]
        extremes = tf.stack([math.unsorted_segment_max(x, mixed, 4), math.unsorted_segment_min(x, mixed, 4)])
        results = [
            *(each(x, ordered) for each in of_sorted),
            *(each(x, mixed, 4) for each in of_unsorted),
            *(each(x, rows, ordered) for each in of_sparse),
            *(each(x, rows, ordered, num_segments=5) for each in of_sparse),
            *tf.unstack(tf.clip_by_value(extremes, -9, 9)),
        ]
        return tf.sin(tf.concat(results, 0)), math.segment_prod(x, ordered), extremes[:, 1]

    x = normal(6, 2)
    x[1, 0] = x[0, 0]
    record("segments", run, x, {})


def keras_export():
    layers = [keras.Input((4, 3)), keras.layers.GRU(3), keras.layers.BatchNormalization(), keras.layers.Dense(2)]
    model = keras.Sequential(layers)
    x = normal(2, 4, 3)
    model.export(str(CASES / "keras"), input_signature=[tf.TensorSpec([None, 4, 3], name="x")], verbose=False)
    weights = {weight.path: weight.value for weight in model.weights}
    write("keras", "A recurrent Keras model, as model.export writes it.", x, results_of(model, x, weights))


def version_1():
    x = normal(2, 3)
    with tf.Graph().as_default(), v1.Session() as session:
        given = v1.placeholder(tf.float32, [None, 3], "features")
        kernel = v1.Variable(normal(3, 2), name="dense/kernel", use_resource=False)
        bias = v1.Variable(normal(2), name="dense/bias", use_resource=True)
        calls = v1.Variable(2.0, name="calls", trainable=False, use_resource=False)
        y = tf.tanh(given @ kernel + bias) * v1.assign_add(calls, 1.0)
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(CASES / "version_1"), {"x": given}, {"y": y})
        names = ["output.0", "grad.x", "grad.dense/kernel", "grad.dense/bias"]
        expected = dict(zip(names, session.run([y, *tf.gradients(y, [given, kernel, bias])], {given: x}), strict=True))
        expected["next.calls"] = session.run(calls)
    write("version_1", "As TensorFlow 1 saved it, with both kinds of variable.", x, expected)


def main():
    shutil.rmtree(CASES, ignore_errors=True)
    keras.utils.set_random_seed(3)
    for case in (state, constrained, custom_gradients, fused_cells, segments, keras_export, version_1):
        case()


if __name__ == "__main__":
    main()
