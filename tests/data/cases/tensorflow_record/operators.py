"""Operators by family. Output 0 weighs all the others, so that its gradient checks theirs."""

import keras
import tensorflow as tf
from program import integers, program

raw = tf.raw_ops


def weighed(*results):
    total = 0.0
    for index, result in enumerate(results):
        if result.dtype == tf.float32:
            flat = tf.reshape(result, [-1])
            total += tf.reduce_sum(flat * tf.cos(tf.range(tf.size(flat), dtype=tf.float32) + index))
    return total, *results


@program({"x": (2, 3), "y": (3,), "k": integers([7, -7, 0], [-3, 4, 5])})
def elementwise(x, y, k):
    """Functions of one and two tensors, with ties and zeros where TensorFlow has a rule for them."""
    unit, positive, gaps = tf.tanh(x) * 0.9, tf.exp(x), y * [1.0, 0.0, 1.0]
    m = tf.math
    of_any = [m.abs, m.negative, m.sign, m.square, m.sin, m.cos, m.atan, m.sinh, m.cosh, m.asinh, m.erf, m.erfc]
    of_any += [m.expm1, m.floor, m.ceil, m.round, m.rint, m.softplus, m.log_sigmoid, m.is_finite, m.is_nan, m.is_inf]
    of_any += [tf.nn.relu, tf.nn.elu, tf.nn.selu, tf.nn.leaky_relu, tf.nn.silu, tf.nn.l2_loss, tf.stop_gradient]
    of_two = [m.squared_difference, m.atan2, m.floormod, m.less_equal, m.not_equal, m.greater_equal]
    return weighed(
        *(f(x) for f in of_any),
        *(f(unit) for f in [m.tan, m.asin, m.acos, m.atanh, m.log1p]),
        *(f(positive) for f in [m.log, m.sqrt, m.rsqrt, m.reciprocal]),
        *(f(x, y) for f in of_two),
        *(f(k, -2) for f in [m.floordiv, m.floormod, tf.truncatediv, tf.truncatemod, m.maximum, m.divide]),
        m.acosh(positive + 1),
        tf.stop_gradient(x // y),
        positive**y,
        k**2,
        tf.nn.relu6(x * 9),
        tf.maximum(y, tf.stop_gradient(y)),
        tf.minimum(tf.stop_gradient(y), y),
        m.divide_no_nan(x, gaps),
        m.multiply_no_nan(x, gaps),
        m.xlogy(y, positive),
        m.xlog1py(y, positive),
        m.xdivy(gaps, positive),
        tf.clip_by_value(x, -0.5, 0.5),
        tf.clip_by_norm(x, 1.0),
        m.logical_xor(x > 0, k > 0),
        tf.where(x > 0, x, y),
        tf.compat.v1.where(k[:, 0] > 0, x, positive),
        tf.cast(x * 3, tf.int64),
        tf.cast(tf.cast(x, tf.float64) ** 2, tf.float32),
        tf.debugging.check_numerics(tf.ensure_shape(x, [2, 3]), "x"),
        tf.identity_n([x, y])[1],
    )


@program({"x": (3, 4, 5), "i": integers(1)})
def slices(x, i):
    """StridedSlice with every mask, and the operators that cut, join and pad."""
    return weighed(
        x[i],
        x[-1, :, i],
        x[..., -i],
        x[i:, ::2, -2::-1],
        x[::-1, None, ..., None, 1:3],
        x[None, i, ..., 2, None],
        x[:, 5:1],
        x[..., :: i + 1],
        x[:, :: -i - 1],
        x[:, i : i + 2, :-1],
        tf.strided_slice(x, tf.fill([2], i), [3, 4]),
        tf.slice(x, [i, 0, 2], [-1, 2, i]),
        *tf.split(x, 2, 1),
        *tf.split(x, [1, -1, 2], -1),
        *tf.unstack(x[0, :2], axis=-2),
        tf.stack([x[0], x[1]], -1),
        tf.concat([x, x[:, :1]], -2),
        tf.pad(x[0], [[1, 0], [i, 2]]),
        tf.pad(x[0], [[0, 1], [1, 0]], constant_values=2.0),
        tf.pad(x[0], [[2, 1], [0, 3]], "REFLECT"),
        tf.pad(x[0], [[2, 1], [0, 3]], "SYMMETRIC"),
        tf.reverse(x, [0, -1]),
        tf.reverse_sequence(x, [2, 4, 0], seq_axis=1, batch_axis=0),
        tf.roll(x[0], i + 1, 1),
        tf.tile(x[0], [2, i]),
        tf.repeat(x[0], 2, 0),
        tf.squeeze(x[:1, :, :1], -1),
        tf.squeeze(x[:1, :, :1]),
        tf.transpose(tf.expand_dims(x, -2), [2, 0, 3, 1]),
        tf.broadcast_to(x[0, 0], [2, 5]),
        tf.reshape(x, [-1, tf.size(x[0, 0])]),
        tf.nn.depth_to_space(tf.reshape(x, [1, 3, 5, 4]), 2),
        tf.nn.space_to_depth(tf.reshape(x, [1, 2, 6, 5]), 2),
        tf.image.resize(x, [5, 3]),
        tf.image.resize(x, [4, 7], "nearest"),
        tf.compat.v1.image.resize_bilinear(x[None], [4, 6], align_corners=True),
    )


@program({"x": (3, 4, 2), "k": integers([2, 0], [1, 1], [0, 3])}, needs_graph=True)
def indexing(x, k):
    """Gathers, scatters, masks and matrices with structure."""
    rows, square = k[:, 0], x[:, :3, 0]
    picked = tf.boolean_mask(x, rows > 0)
    return weighed(
        tf.gather(x, k, axis=1),
        tf.gather(x, k, batch_dims=1),
        tf.gather(x, k % 2, axis=-1, batch_dims=1),
        tf.gather_nd(x, k),
        tf.gather_nd(x, k[..., None], batch_dims=1),
        tf.scatter_nd(k[:, 1:], x[:, 0], [5, 2]),
        tf.tensor_scatter_nd_update(x, k, x[:, 0] * 2),
        tf.tensor_scatter_nd_add(x, [[1], [1]], x[:2]),
        tf.tensor_scatter_nd_sub(x, k, x[:, 1]),
        tf.math.unsorted_segment_sum(x, [[0, 2, 2, -1]] * 3, 3),
        tf.math.segment_sum(x, [0, 0, 2]),
        tf.one_hot(rows - 1, 3),
        tf.one_hot(k, 4, 5.0, -1.0, axis=1),
        picked,
        tf.where(k > 0),
        tf.sequence_mask(rows, 3),
        *tf.math.top_k(x[..., 0], 2),
        tf.sort(x, 1),
        tf.linalg.band_part(x, 1, 0),
        tf.linalg.band_part(square, -1, 1),
        tf.linalg.diag(x[0]),
        tf.linalg.trace(square) * tf.eye(3),
        tf.linalg.set_diag(square, x[:, 0, 1]),
        tf.range(10, k[0, 0], -3),
        tf.linspace(0.0, 1.0, 4) * tf.fill([4], x[0, 0, 0]),
        tf.ones_like(picked) + tf.zeros_like(picked),
    )


@program({"x": (2, 3, 4), "labels": integers([0, 3, 1], [2, 2, 0])}, {"w": (4, 4)})
def reductions_and_losses(x, labels, w):
    """Reductions, products and losses."""
    m, losses = tf.math, keras.losses
    reductions = [m.reduce_sum, m.reduce_mean, m.reduce_max, m.reduce_min, m.reduce_prod, m.reduce_logsumexp]
    soft, hot = tf.nn.softmax(x @ w), tf.one_hot(labels, 4)
    image, ones = x[None], tf.ones(4)
    return weighed(
        *(f(x, [0, -1]) for f in [*reductions, m.reduce_std, m.reduce_euclidean_norm]),
        m.reduce_sum(x, [], keepdims=True),
        m.reduce_mean(labels),
        m.reduce_any(x > 1, 1, keepdims=True),
        m.reduce_all(x > -1, -1),
        tf.argmax(x, 1),
        tf.argmin(x, -1, tf.int32),
        tf.cumsum(x, 1, exclusive=True, reverse=True),
        tf.matmul(x, x, transpose_a=True),
        tf.matmul(w, x[0], transpose_a=True, transpose_b=True),
        tf.einsum("...ij,jk,...lk->...il", x, w, x),
        tf.tensordot(x, w, [[2], [1]]),
        tf.nn.bias_add(x, w[0, :3], "NCW"),
        tf.nn.softmax(x, 1),
        tf.nn.l2_normalize(x, -1),
        tf.compat.v1.nn.fused_batch_norm(image, w[0], w[1], w[2] * 0 + 0.5, ones, is_training=False)[0],
        tf.compat.v1.nn.fused_batch_norm(image, w[0], w[1])[0],
        *map(tf.stop_gradient, tf.compat.v1.nn.fused_batch_norm(image, w[0], w[1])[1:]),
        tf.nn.conv2d(image, tf.reshape(w, [2, 1, 4, 2]), 1, [[0, 0], [1, 0], [2, 1], [0, 0]]),
        tf.nn.softmax_cross_entropy_with_logits(soft, x),
        tf.nn.sparse_softmax_cross_entropy_with_logits(labels, x),
        tf.nn.sigmoid_cross_entropy_with_logits(hot, x),
        losses.SparseCategoricalCrossentropy()(labels, soft * 1.0),
        losses.CategoricalCrossentropy(label_smoothing=0.1)(hot, soft),
        *(f()(hot, soft * 1.0) for f in [losses.BinaryCrossentropy, losses.Huber, losses.KLDivergence]),
    )


@program({"x": (3, 3), "b": (3,)}, needs_graph=True, open_shapes=True)
def algebra_and_derivatives(x, b):
    """Linear systems, lists as stacks, and the operators that a tape leaves where shapes are open."""
    matrix = tf.matmul(x, x, transpose_b=True) + tf.eye(3)
    with tf.GradientTape() as tape:
        tape.watch(b)
        energy = tf.sqrt(tf.nn.softplus(tf.nn.bias_add(x, b) * b))
    stack = raw.EmptyTensorList(element_shape=[3], max_num_elements=-1, element_dtype=tf.float32)
    for row in (b, x[0], x[1]):
        stack = raw.TensorListPushBack(input_handle=stack, tensor=row)
    stack, top = raw.TensorListPopBack(input_handle=stack, element_shape=[3], element_dtype=tf.float32)
    parts = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [1, 2])
    chosen = tf.cond(
        b[0] > 0, lambda: tf.TensorArray(tf.float32, 2).write(0, b), lambda: tf.TensorArray(tf.float32, 3).write(1, b)
    )
    return weighed(
        tf.linalg.solve(x, matrix, adjoint=True),
        tf.linalg.inv(matrix),
        tf.linalg.cholesky(matrix),
        tf.stop_gradient(tf.linalg.slogdet(x)[1]),
        tf.math.lgamma(tf.exp(b)),
        tf.math.cumprod(x, 1, exclusive=True),
        tape.gradient(energy, b),
        raw.TensorStridedSliceUpdate(input=x, begin=[0, 1], end=[3, 2], strides=[2, 1], value=b[:2, None]),
        raw.TensorListStack(input_handle=stack, element_shape=[3], element_dtype=tf.float32) * top,
        parts.read(1),
        chosen.stack(),
    )


@program({"x": (2, 12), "y": (3, 4)})
def spectra(x, y):
    """Complex numbers and Fourier transforms."""
    z = tf.complex(y, y[::-1] ** 2) * (1 - 2j) + tf.constant(0.5j, tf.complex64, (3, 4))
    complexes = [
        tf.signal.stft(x, 6, 3, 8),
        tf.signal.ifft(tf.signal.fft2d(z) * z),
        tf.signal.rfft2d(y),
        tf.matmul(z[None], z[None], adjoint_b=True),
        tf.transpose(z, conjugate=True),
        tf.math.conj(tf.sqrt(z)),
    ]
    parts = [part(each) for each in complexes for part in (tf.math.real, tf.math.imag)]
    return weighed(*parts, tf.abs(z), tf.math.angle(z), tf.signal.irfft(z))


@program({"x": (2, 4, 3), "b": (3, 2)})
def decompositions(x, b):
    """Factors of matrices. Vectors are squared or multiplied, as their signs are free. Some eigenvalues tie."""
    gram = tf.matmul(x, x, transpose_a=True) + tf.eye(3)
    values, u, v = tf.linalg.svd(x)
    roots, vectors = tf.linalg.eigh(gram)
    tied = tf.linalg.eigh(tf.eye(3) + 0 * gram)[1]
    return weighed(
        values,
        tf.matmul(u, v, transpose_b=True),
        tf.linalg.svd(b, compute_uv=False),
        roots,
        vectors * vectors,
        tf.matmul(tied, tied, transpose_b=True),
        *tf.linalg.qr(x),
        tf.linalg.det(gram),
        tf.linalg.triangular_solve(gram, b),
        tf.linalg.triangular_solve(gram, b, lower=False, adjoint=True),
    )
