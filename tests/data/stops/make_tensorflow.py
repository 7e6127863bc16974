#!/usr/bin/env python3
"""As make_torch.py, for frozen TensorFlow graphs. Needs tensorflow and numpy."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

FOLDER = Path(__file__).parent
ROW = [1.0, 2.0, 3.0]


def frozen(
    name: str, program: Callable[[Any, Any], Any], good: Sequence[Any], bad: Sequence[Any], lower: bool = False
) -> None:
    """With `lower`, loops and branches are written as TensorFlow 1 wrote them."""
    specs = [tf.TensorSpec.from_tensor(tf.constant(value), key) for key, value in zip("xy", good, strict=True)]
    traced = tf.function(program, autograph=False).get_concrete_function(*specs)
    function = convert_variables_to_constants_v2(traced, lower_control_flow=lower)
    try:
        function(*map(tf.constant, bad))
    except tf.errors.InvalidArgumentError:
        pass
    else:
        raise AssertionError(f"TensorFlow does not raise for {name}")
    arrays: dict[str, Any] = {"output": function(*map(tf.constant, good))[0].numpy()}
    for kind, values in (("good", good), ("bad", bad)):
        arrays |= {f"{kind}.{key}": tf.constant(value).numpy() for key, value in zip("xy", values, strict=True)}
    np.savez_compressed(FOLDER / f"tf_{name}.npz", **arrays)
    (FOLDER / f"tf_{name}.pb").write_bytes(function.graph.as_graph_def().SerializeToString())


def asserts(x: Any, y: Any) -> Any:
    tf.Assert(x[0] < y, ["too large:", x])
    return x + 1


def checks_numerics(x: Any, y: Any) -> Any:
    tf.debugging.check_numerics(tf.sqrt(x - y), "the root")
    return x + 1


def asserts_in_a_loop(x: Any, y: Any) -> Any:
    def trip(t: Any, h: Any) -> tuple[Any, Any]:
        tf.Assert(h < y, ["too large:", h])
        return t + 1, h + x

    return tf.while_loop(lambda t, _: t < 40, trip, (0, x))[1]


def asserts_in_a_branch(x: Any, y: Any) -> Any:
    return tf.cond(y > 0, lambda: asserts(x, y), lambda: x)


if __name__ == "__main__":
    for lowered, suffix in ((False, ""), (True, "_v1")):
        frozen("assert" + suffix, asserts, (ROW, 2.0), (ROW, 1.0), lowered)
        frozen("loop" + suffix, asserts_in_a_loop, (1.0, 50.0), (1.0, 21.0), lowered)
        frozen("branch" + suffix, asserts_in_a_branch, (ROW, -1.0), (ROW, 1.0), lowered)
    frozen("check_numerics", checks_numerics, (ROW, 1.0), (ROW, 1.5))
    frozen("gather", tf.gather, (ROW, [2, 0]), (ROW, [1, -1]))
    frozen("gather_nd", tf.gather_nd, ([ROW, ROW], [[1, 2]]), ([ROW, ROW], [[1, -1]]))
    frozen("scatter", lambda x, y: tf.scatter_nd(y[:, None], x, [3]), (ROW, [2, 0, 0]), (ROW, [2, -1, 0]))
    frozen("segments", lambda x, y: tf.math.unsorted_segment_sum(x, y, 2), (ROW, [1, -1, 0]), (ROW, [1, 2, 0]))
    frozen("order", tf.math.segment_sum, (ROW, [0, 0, 1]), (ROW, [1, 0, 1]))
    frozen("slice", lambda x, y: tf.slice(x, [y], [2]), (ROW, 1), (ROW, 2))
    frozen("shape", lambda x, y: tf.ensure_shape(x[:y], [2]) + 1, (ROW, 2), (ROW, 3))
    frozen("power", tf.pow, (2, 3), (2, -1))
    frozen("inverse", lambda x, y: tf.linalg.inv(x) + y, ([[2.0]], 0.0), ([[0.0]], 0.0))
