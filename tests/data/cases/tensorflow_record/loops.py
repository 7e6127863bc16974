"""Control flow, in each of TensorFlow's dialects."""

import tensorflow as tf
from program import ALL, BOTH, integers, program


@program({"x": (3, 2)}, {"w": (2, 2), "gain": ()}, files=ALL)
def nested_loops(x, w, gain):
    """A loop in a loop, whose inner length is the outer counter, with a cond in the inner body."""

    def inner(i, j, h):
        return i, j + 1, tf.cond(tf.equal((i + j) % 2, 0), lambda: tf.tanh(h @ w), lambda: h * gain + x)

    def outer(i, h, total):
        h = tf.while_loop(lambda i, j, _: j < i, inner, (i, 0, h))[2]
        return i + 1, h, total + tf.reduce_mean(h * h)

    _, h, total = tf.while_loop(lambda i, *_: i < 4, outer, (0, x, 0.0))
    return total, h


@program({"x": (4,), "n": integers(3)}, {"w": (4,)}, files=ALL)
def loops_in_branches(x, n, w):
    """Conds in conds, a loop in a branch, constant branches, and two conds on one predicate."""
    many = n > 1

    def repeated():
        return tf.while_loop(lambda i, _: i < n, lambda i, y: (i + 1, tf.sin(y * w) + x), (0, x))[1], tf.constant(1.0)

    def once():
        return tf.cond(x[0] > 0, lambda: x * w, lambda: -x), tf.constant(2.0)

    y, mark = tf.cond(many, repeated, once)
    z = tf.cond(many, lambda: tf.cond(y[0] > 100, lambda: y, lambda: y * y), lambda: w)
    other, _ = tf.cond(n > 5, repeated, once)
    return z * mark + other, mark


@program({"x": (5, 3)}, {"w": (3, 3)}, files=ALL, open_shapes=True)
def scans(x, w):
    """tf.scan forwards and backwards, tf.map_fn and tf.foldl."""
    step = lambda h, row: tf.tanh(tf.linalg.matvec(w, h) + row)  # noqa: E731
    forwards = tf.scan(step, x, tf.zeros(3))
    backwards = tf.scan(step, forwards, tf.ones(3), reverse=True)
    norms = tf.map_fn(lambda row: tf.norm(row), backwards)
    return tf.foldl(lambda a, b: 0.5 * a + b, norms) * backwards, forwards


@program({"x": (2, 3)}, {"w": (3, 3)}, files=ALL)
def arrays_in_any_order(x, w):
    """TensorArrays that grow, are read back, skip places, are gathered and scattered, and join unequal parts."""

    def step(t, history, sparse, parts):
        h = tf.tanh(history.read(t - 1) @ w)
        return t + 1, history.write(t, h), sparse.write(6 - 2 * t, h), parts.write(t - 1, tf.tile(h, [t, 1]))

    history = tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False).write(0, x)
    sparse = tf.TensorArray(tf.float32, 6, element_shape=(2, 3))
    parts = tf.TensorArray(tf.float32, 3, infer_shape=False, element_shape=(None, 3))
    _, history, sparse, parts = tf.while_loop(lambda t, *_: t < 4, step, (1, history, sparse, parts))
    shuffled = tf.TensorArray(tf.float32, 2).scatter([1, 0], x).stack()
    results = history.gather([3, 1]), sparse.stack(), parts.concat(), shuffled
    return tf.add_n([tf.reduce_sum(tf.sin(r)) for r in results]), *results, history.size()


@program({"h": (1, 4), "limit": integers(7)}, {"table": (6, 4), "out": (4, 6)}, files=BOTH, needs_graph=True)
def autograph_decoder(h, limit, table, out):
    """Python's for, if and break through AutoGraph, with a cache that grows and an array that is left unfinished."""
    scores = tf.TensorArray(tf.float32, limit)
    cache = h
    for t in tf.range(limit):
        tf.autograph.experimental.set_loop_options(shape_invariants=[(cache, tf.TensorShape([None, 4]))])
        context = tf.nn.softmax(tf.matmul(h, cache, transpose_b=True)) @ cache
        logits = context @ out
        h = tf.tanh(context + tf.nn.embedding_lookup(table, tf.argmax(logits, -1)))
        cache = tf.concat([cache, h], 0)
        scores = scores.write(t, tf.nn.log_softmax(logits)[0])
        if tf.shape(cache)[0] > 4:
            break
    return scores.stack(), cache


@program({"x": (2, 3), "which": integers(1)}, {"w": (3, 3)}, files=(*BOTH, "calls.pb"))
def cases_and_calls(x, which, w):
    """tf.switch_case in a loop, out of range too, with functions that call functions."""

    @tf.function
    def squash(y):
        return tf.nn.softsign(y), tf.reduce_sum(y)

    @tf.function
    def layer(y, w):
        squashed, total = squash(y @ w)
        return squashed + 0.1 * total

    def step(i, y):
        return i + 1, tf.switch_case(i - which, [lambda: layer(y, w), lambda: y * x, lambda: tf.cos(y)])

    return layer(tf.while_loop(lambda *_: True, step, (0, x), maximum_iterations=5)[1], w)


@program({"x": (3,), "n": integers(0)}, {"w": (3,)}, files=BOTH, needs_graph=True)
def no_trips(x, n, w):
    """A loop that is never entered, and the stack of its empty array."""
    start = (0, x * w, tf.TensorArray(tf.float32, n, element_shape=(3,)))
    _, y, ys = tf.while_loop(lambda i, *_: i < n, lambda i, y, ys: (i + 1, y * w, ys.write(i, y)), start)
    return y, ys.stack()


@program({"x": (4, 2)}, {"w": (2, 2)}, files=BOTH, needs_graph=True)
def inner_gradient(x, w):
    """Gradient descent as the loop's body, so the file has TensorFlow's own gradient operators."""

    def step(i, y):
        with tf.GradientTape() as tape:
            tape.watch(y)
            energy = tf.reduce_mean(tf.tanh(y @ w) * tf.sigmoid(y)) + tf.reduce_sum(tf.nn.relu(y[1:, 0]) ** 2)
        return i + 1, y - 0.3 * tape.gradient(energy, y)

    return tf.while_loop(lambda i, _: i < 3, step, (0, x))[1]


@program({"x": (4, 3)}, {"w": (3, 3)}, files=ALL, open_shapes=True)
def guarded_writes(x, w):
    """An array that only a branch writes, a loop in a predicate, and an assertion."""

    def has_room(t, *_):
        return t < tf.while_loop(lambda k, n: k < n, lambda k, n: (k + 1, n), (0, tf.shape(x)[0]))[0]

    def step(t, count, h, kept):
        with tf.control_dependencies([tf.debugging.assert_less(t, 100)]):
            h = tf.tanh(h @ w + x[t])
        count, kept = tf.cond(tf.not_equal(t, 1), lambda: (count + 1, kept.write(count, h)), lambda: (count, kept))
        return t + 1, count, h, kept

    start = (0, 0, tf.zeros((1, 3)), tf.TensorArray(tf.float32, 0, dynamic_size=True))
    return tf.while_loop(has_room, step, start)[3].stack()
