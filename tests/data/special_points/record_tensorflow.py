"""Writes tensorflow.pb, and what TensorFlow computes for it. Run it with TF_ENABLE_ONEDNN_OPTS=0."""

from collections.abc import Iterator

import numpy as np
import sweep
import tensorflow as tf
from sweep import FEW, FINITE_ROWS, NOT_INF, POINTS, ROWS, SINGULAR, Case, grid

raw = tf.raw_ops


def elementwise() -> Iterator[Case]:
    functions = (
        "Abs Acos Asin Atan Atanh Ceil Cos Cosh Erf Floor Log Log1p Neg Rint Round Sigmoid Sign Sin Sinh Sqrt Tan"
    )
    for name in functions.split():
        yield Case(name, lambda x, name=name: getattr(raw, name)(x=x), [POINTS])
    # TensorFlow flushes a tiny slope to 0, so an infinite gradient gives NaN there and Inf here.
    for name in ("Acosh", "Asinh", "Exp", "Expm1", "Inv", "Reciprocal", "Rsqrt", "Square", "Tanh"):
        yield Case(name, lambda x, name=name: getattr(raw, name)(x=x), [POINTS], incoming=NOT_INF)
    for name in ("Elu", "Selu", "Softplus", "Softsign"):
        yield Case(name, lambda x, name=name: getattr(raw, name)(features=x), [POINTS], incoming=NOT_INF)
    for name in ("LeakyRelu", "Relu", "Relu6"):
        yield Case(name, lambda x, name=name: getattr(raw, name)(features=x), [POINTS])
    yield Case("Lgamma", tf.math.lgamma, [np.add(POINTS, 0)])
    yield Case("Expm1_tail", tf.math.expm1, [[-20, -50]], absolute=0)
    yield Case("Erfc", tf.math.erfc, [[*POINTS, *np.linspace(-1, 9, 32)]], absolute=1e-37)
    yield Case("gelu", tf.nn.gelu, [POINTS])
    yield Case("log_sigmoid", tf.math.log_sigmoid, [POINTS], incoming=NOT_INF)
    yield Case("guarded_sqrt", lambda x: tf.where(x > 0, tf.sqrt(x), 0), [POINTS])
    yield Case("guarded_log", lambda x: tf.where(x > 0, tf.math.log(x), 0), [POINTS])
    yield Case("clip_by_value", lambda x: tf.clip_by_value(x, -1, 1), [POINTS])
    yield Case(
        "ClipByValue", lambda x: tf.stop_gradient(raw.ClipByValue(t=x, clip_value_min=-1, clip_value_max=1)), [POINTS]
    )
    yield Case("floor_of_sqrt", lambda x: tf.floor(tf.sqrt(x)) + tf.round(tf.math.log(x)), [POINTS])
    yield Case("FloorDiv_of_tenths", lambda x, y: x // y, [[1, 2, 3], [0.1, 0.1, 0.1]])
    for name in ("DivNoNan", "Xdivy"):
        yield Case(name, lambda x, y, name=name: getattr(raw, name)(x=x, y=y), grid(FEW), incoming=NOT_INF)
    operations = """AddV2 Atan2 Div FloorDiv FloorMod Maximum Minimum Mul MulNoNan Pow RealDiv SquaredDifference Sub
        TruncateDiv Xlog1py Xlogy"""
    for name in operations.split():
        yield Case(name, lambda x, y, name=name: getattr(raw, name)(x=x, y=y), grid(FEW))
    yield Case("sigmoid_cross_entropy", tf.nn.sigmoid_cross_entropy_with_logits, grid(FEW))
    yield Case("SqrtGrad", lambda y, dy: tf.stop_gradient(raw.SqrtGrad(y=y, dy=dy)), grid(FEW))
    yield Case("ReluGrad", lambda g, x: tf.stop_gradient(raw.ReluGrad(gradients=g, features=x)), grid(FEW))


def reductions() -> Iterator[Case]:
    for name in ["sum", "mean", "prod", "max", "min", "euclidean_norm", "variance", "std"]:
        yield Case(name, lambda x, name=name: getattr(tf.math, f"reduce_{name}")(x, -1), [ROWS])
    yield Case("logsumexp", lambda x: tf.reduce_logsumexp(x, -1), [ROWS], incoming=NOT_INF)
    yield Case("prod_that_underflows", lambda x: tf.reduce_prod(x, -1), [[1e-30, 2, 1e-30]], absolute=0, incoming=[1])
    yield Case("cumprod", lambda x: tf.math.cumprod(x, -1), [FINITE_ROWS], incoming=NOT_INF)
    for name in ("cumsum", "l2_normalize"):
        yield Case(name, lambda x, name=name: getattr(tf.math, name)(x, axis=-1), [ROWS])
    yield Case("norm", lambda x: tf.norm(x, axis=-1), [ROWS])
    yield Case("softmax", tf.nn.softmax, [ROWS])
    yield Case("log_softmax", tf.nn.log_softmax, [ROWS])
    yield Case("argmax", lambda x: tf.cast(tf.argmax(x, -1), tf.float32), [[*ROWS, [np.nan, 1, 3, 2]]])
    yield Case("argmin", lambda x: tf.cast(tf.argmin(x, -1), tf.float32), [[*ROWS, [np.nan, 3, 1, 2]]])
    yield Case("top_k", lambda x: tf.math.top_k(x, 2).values, [ROWS[:-1]])
    yield Case("max_pool", lambda x: tf.nn.max_pool2d(x[..., None], [1, 2], [1, 2], "VALID"), [ROWS])
    first = [[[np.nan, 1, np.nan, np.nan]]]
    yield Case(
        "max_pool_from_nan", lambda x: tf.stop_gradient(tf.nn.max_pool2d(x[..., None], [1, 2], [1, 2], "VALID")), first
    )
    yield Case("avg_pool", lambda x: tf.nn.avg_pool2d(x[..., None], [1, 2], [1, 2], "VALID"), [ROWS])
    labels = [[0.25, 0.75, 0, 0]] * (len(ROWS) - 1)
    yield Case(
        "cross_entropy", tf.nn.softmax_cross_entropy_with_logits, [[[0, 1, 0, 0], *labels], ROWS], incoming=NOT_INF
    )
    yield Case(
        "cross_entropy_unnormalised",
        tf.nn.softmax_cross_entropy_with_logits,
        [[[0, 0], [1, 1]], [[1, 2]] * 2],
        incoming=NOT_INF,
    )
    sparse = tf.nn.sparse_softmax_cross_entropy_with_logits
    yield Case("sparse_cross_entropy", lambda x: sparse(tf.ones(x.shape[:-1], tf.int32), x), [ROWS], incoming=NOT_INF)
    yield Case("slogdet", lambda x: tf.stop_gradient(tf.stack(tf.linalg.slogdet(x), -1)), [SINGULAR])


def main() -> None:
    cases = [*elementwise(), *reductions()]
    x = tf.constant(sweep.operands_of(cases))
    with tf.GradientTape() as tape:
        tape.watch(x)
        results = sweep.results_of(cases, x, tf.reshape)
    incoming = sweep.incoming_for(cases, results)
    gradient = tape.gradient(results, x, tf.split(incoming, [len(y) for y in results]))
    sweep.save("tensorflow", cases, results, gradient.numpy())

    def model(x: tf.Tensor, incoming: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        y = tf.concat(sweep.results_of(cases, x, tf.reshape), 0)
        return tf.reduce_sum(y * incoming), y

    specs = tf.TensorSpec(x.shape, name="x"), tf.TensorSpec(incoming.shape, name="incoming")
    graph = tf.function(model, autograph=False).get_concrete_function(*specs).graph.as_graph_def()
    graph.ClearField("debug_info")
    (sweep.FOLDER / "tensorflow.pb").write_bytes(graph.SerializeToString(deterministic=True))


if __name__ == "__main__":
    main()
