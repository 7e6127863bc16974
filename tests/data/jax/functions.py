"""JAX's functions with operands for them, in groups. A case is a function and its arguments."""

from functools import partial
from math import inf, nan

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, nn, random
from jax.scipy import linalg, ndimage, signal, special, stats

generator = np.random.default_rng(0)


def floats(*shape, low=-2.0, high=2.0):
    return generator.uniform(low, high, shape).astype(np.float32)


def f32(*values):
    return np.array(values, np.float32)


def i32(*values):
    return np.array(values, np.int32)


def each(module, names, *args):
    return {name: (getattr(module, name), *args) for name in names.split()}


X, Y, CUBE, SQUARE = floats(2, 3), floats(2, 3), floats(2, 3, 4), floats(3, 3)
POSITIVE, UNIT = floats(2, 3, low=0.3, high=3), floats(2, 3, low=0.1, high=0.9)
KINKS = f32(-6, -3, -1, -0.5, 0, 0.5, 1, 1.5, 2.5, 3, 6, 30)
INTEGERS, DIVISORS = i32(7, -7, 0, 100, -2), i32(2, 3, 5, -7, -2)
KEY = np.asarray(random.PRNGKey(7))


def smooth():
    return {
        **each(jnp, "sin cos tan sinh cosh tanh arctan arcsinh exp exp2 expm1 square cbrt sinc i0 deg2rad", X),
        **each(jnp, "log log2 log10 log1p sqrt reciprocal", POSITIVE),
        **each(jnp, "arcsin arccos arctanh", UNIT),
        **each(jnp, "divide arctan2 hypot logaddexp logaddexp2 remainder fmod floor_divide copysign", X, Y),
        **each(special, "erf erfc expit ndtr log_ndtr i0e i1e", X),
        **each(special, "gammaln digamma gamma entr", POSITIVE),
        **each(special, "erfinv logit ndtri", UNIT),
        **each(special, "gammainc gammaincc xlogy xlog1py betaln", POSITIVE, UNIT),
        "arccosh": (jnp.arccosh, POSITIVE + 1),
        "rsqrt": (lax.rsqrt, POSITIVE),
        "power": (jnp.power, POSITIVE, X),
        "integer_powers": (lambda x: [x**0, x**1, x**3, x**-2], X),
        "polygamma": (lambda x: [special.polygamma(n, x) for n in (0, 1, 2)], POSITIVE),
        "zeta": (lambda q: special.zeta(2.5, q), POSITIVE),
        "betainc": (lambda x: special.betainc(2.0, 3.0, x), UNIT),
        "normal_density": (stats.norm.logpdf, X, Y, POSITIVE),
    }


def kinks():
    activations = "relu relu6 leaky_relu elu celu selu silu softplus log_sigmoid mish gelu sigmoid soft_sign hard_tanh"
    ties = f32(1, 2, 2, 0, 2, 1)
    return {
        **each(nn, activations + " hard_sigmoid hard_silu squareplus sparse_plus glu standardize", KINKS),
        **each(jnp, "abs sign floor ceil round trunc signbit", KINKS),
        **each(jnp, "max min prod cumprod sort median argmax argmin argsort ptp", ties),
        **each(lax, "cummax cummin", ties),
        **each(jnp, "maximum minimum fmax", ties, np.ones(6, np.float32)),
        **each(jnp, "nan_to_num isfinite isnan isinf nansum nanmax", f32(nan, inf, -inf, 1)),
        "exact_gelu": (partial(nn.gelu, approximate=False), KINKS),
        "round_away": (lax.round, KINKS),
        "clip": (lambda x: jnp.clip(x, -1, 1), KINKS),
        "clamp": (lax.clamp, KINKS * 0 - 1, KINKS, KINKS * 0 + 1),
        "relu_of_nan": (nn.relu, f32(nan, 1)),
        "root_of_maximum": (lambda x: jnp.sqrt(jnp.maximum(x, 0)), f32(-1, 0, 4)),
        "root_of_relu": (lambda x: jnp.sqrt(nn.relu(x)), f32(-1, 0, 4)),
        "root_under_where": (lambda x: jnp.where(x > 0, jnp.sqrt(x), 0), f32(-1, 0, 4)),
        "floor_of_root": (lambda x: jnp.floor(jnp.sqrt(x)), f32(0, 5)),
        "norm_of_zero": (jnp.linalg.norm, f32(0, 0)),
        "power_at_zero": (jnp.power, f32(0, 0, 0, -2), f32(0, 2, 0.5, 2)),
        "integer_power_at_zero": (jnp.power, f32(0, 0, 2), i32(0, 2, -1)),
        "tiny_divisor": (jnp.divide, f32(1e-25, 1, 0), f32(1e-25, 0, 0)),
        "angle_at_origin": (jnp.arctan2, f32(0, 1), f32(0, 0)),
        "masked_softmax": (nn.softmax, f32([0, -inf, 1], [-inf, -inf, -inf])),
        "masked_logsumexp": (partial(nn.logsumexp, axis=1), f32([0, -inf, 1], [-inf, -inf, -inf])),
        "logaddexp_of_infinities": (jnp.logaddexp, f32(-inf, -inf, 1), f32(-inf, 1, inf)),
        "xlogy_at_zero": (special.xlogy, f32(0, 0, 1), f32(0, 1, 0)),
    }


def integers():
    extremes = f32(nan, inf, -inf, 3e9, -3e9, 300.7, -1.5, 2.9)
    return {
        **each(jnp, "floor_divide remainder fmod bitwise_and bitwise_or bitwise_xor gcd", INTEGERS, DIVISORS),
        **each(jnp, "invert sign abs cumsum square all any", INTEGERS),
        **each(lax, "shift_left shift_right_logical shift_right_arithmetic", INTEGERS, i32(1, 2, 3, 40, 31)),
        "saturation": (lambda x: [x.astype(dtype) for dtype in ("int32", "uint8", "int8", "uint32", "bool")], extremes),
        "wrapping": (lambda i: [i.astype("uint8") * 3, i.astype("uint32") + 9, i * 2**30], INTEGERS),
        "bit_cast": (lambda x: lax.bitcast_convert_type(x, jnp.int32), X),
        "next_after": (lambda x: [jnp.nextafter(lax.stop_gradient(x), to) - x for to in (-inf, inf)], f32(1, -2, 0.3)),
        "frexp": (lambda x: jnp.frexp(lax.stop_gradient(x)), X),
        "select": (lax.select_n, i32(0, 2, 1), *floats(3, 3)),
        "one_hot": (partial(nn.one_hot, num_classes=3), i32(0, 2, 5, -1)),
        "search": (jnp.searchsorted, f32(0, 1, 2, nan), f32(-1, 1, 1.5, nan)),
        "unique": (partial(jnp.unique, size=4), i32(3, 1, 3, 2, 1)),
        "nonzero": (partial(jnp.nonzero, size=3), i32(0, 1, 0, 2)),
        "bincount": (partial(jnp.bincount, length=3), i32(0, 2, 2, 7)),
        "lexsort": (lambda a, b: jnp.lexsort((a, b)), i32(3, 1, 2, 0), i32(1, 0, 1, 0)),
        "matmul": (jnp.matmul, INTEGERS, DIVISORS),
        "window_sums": (lambda i: lax.reduce_window(i, 0, lax.add, (3,), (1,), "SAME"), INTEGERS),
    }


def shapes():
    return {
        **each(jnp, "transpose ravel flip tril diff unstack mean var std cumsum", CUBE),
        **each(jnp, "diag trace triu rot90 cov", SQUARE),
        **each(jnp, "kron outer inner cross", X, Y),
        "joining": (lambda x, y: [jnp.stack([x, y], 1), jnp.concatenate([x, y], 1), jnp.block([[x], [y]])], X, Y),
        "split": (lambda x: jnp.split(x, [1, 3], 2), CUBE),
        "repeating": (lambda x: [jnp.tile(x, (2, 1, 2)), jnp.repeat(x, 2, 1), jnp.broadcast_to(x, (2, 2, 3))], X),
        "roll": (lambda x, by: jnp.roll(x, by, 1), X, i32(4)[0]),
        "padding": (lambda x: [jnp.pad(x, 1, mode) for mode in ("constant", "reflect", "edge", "wrap")], X),
        "spreading": (lambda x, fill: lax.pad(x, fill, [(1, -1, 2), (-1, 2, 1)]), X, f32(7)[0]),
        "fortran_order": (lambda x: x.reshape(4, 6, order="F"), CUBE),
        "strides": (lambda x: [x[::-1, 1:, ::2], x[1, None, :, -1], x[:0].sum(), x[:, :0].reshape(0, 5)], CUBE),
        "outer_sum": (lambda x: x[0][:, None] + x[1] + jnp.eye(3) + jnp.linspace(0, 1, 3), X),
        "means": (lambda x: [x.mean(1), x.mean((0, 2), keepdims=True), x.mean(where=x > 0)], CUBE),
        "softmaxes": (lambda x: [f(x, axis) for f in (nn.softmax, nn.log_softmax) for axis in (0, -1, (0, 1))], CUBE),
        "mapped_softmaxes": (lambda x: [jax.vmap(f, 1)(x) for f in (nn.softmax, nn.log_softmax, nn.logsumexp)], CUBE),
        "logsumexps": (lambda x: [nn.logsumexp(x, 1, keepdims=True), nn.logsumexp(x, b=x * x)], CUBE),
        "from_the_end": (lambda x: [f(x, 1, reverse=True) for f in (lax.cumsum, lax.cummax, lax.cumlogsumexp)], CUBE),
        "best": (lambda x: [lax.top_k(x, 2), jnp.sort(x, 1, descending=True), lax.sort((x, -x), 0)], CUBE),
        "quantile": (lambda x: jnp.quantile(x, 0.3, 2), CUBE),
        "interp": (lambda x, y: jnp.interp(x, jnp.array([-1.0, 0, 1]), y[0]), X, Y),
    }


def indexing():
    rows, table, outside = i32(2, 0, 2, 9, -1, -9), floats(4, 3), i32(9)[0]
    modes = ("clip", "fill", "promise_in_bounds")
    numbers = lax.GatherDimensionNumbers(offset_dims=(0, 2), collapsed_slice_dims=(0,), start_index_map=(2, 0))

    def written(how, **options):
        return (lambda x, i, new: getattr(x.at[i], how)(new, **options), table, rows, floats(6, 3))

    return {
        **{how: written(how) for how in ("set", "add", "subtract", "max", "min")},
        "set_clipped": written("set", mode="clip"),
        "multiply": (lambda x, i, y: x.at[i].mul(y, unique_indices=True), table, i32(3, 1), X),
        "rows": (lambda x, i: [x[i], *(x.at[i].get(mode=mode, fill_value=5) for mode in modes)], table, rows),
        "take": (lambda x, i: [jnp.take(x, i, 0), jnp.take(i, i)], table, rows),
        "take_along_axis": (partial(jnp.take_along_axis, axis=1), X, i32([2, 0], [1, 1])),
        "pairs": (lambda x, i, j: [x[i, :, j], x[:, i, j], x[i[:, None], j]], CUBE, i32(1, 0), i32(2, 0)),
        "write_pairs": (lambda x, i, j, new: x.at[i, :, j].set(new), CUBE, i32(1, 0), i32(2, 0), X),
        "windows": (lambda x, at: lax.gather(x, at, numbers, (1, 2, 2), mode="clip"), CUBE, i32([1, 0], [5, 1])),
        "one_row": (
            lambda x, i: [x[i], x[i - 8], x.at[i].set(1), x.at[i - 8].set(x[0]), x.at[i].add(1)],
            table,
            outside,
        ),
        "static_writes": (lambda x, y: [x.at[1:3].set(y), x.at[::2, 1].add(y[:, 0])], table, X),
        "dynamic_slice": (lambda x, i: lax.dynamic_slice(x, (0, i, i - 8), (2, 2, 2)), CUBE, outside),
        "dynamic_update": (lambda x, y, i: lax.dynamic_update_slice(x, y[None], (i, 0, 1)), CUBE, X, outside),
        "computed_start": (lambda x: lax.dynamic_update_slice(x, x[x[:, 0].argmax(), None], (x.argmin(), 0)), table),
        "mapped_reads": (jax.vmap(lambda x, i: [x[i], lax.dynamic_slice(x, (i, 1), (2, 2))]), CUBE, i32(2, 0)),
        "mapped_writes": (jax.vmap(lambda x, i, y: x.at[:, i].set(y), (0, 0, 0), 2), CUBE, i32(3, 7), X),
        "segments": (
            lambda x, i: [f(x, i, 3) for f in (jax.ops.segment_sum, jax.ops.segment_max)],
            table,
            i32(0, 2, 0, 1),
        ),
        "coordinates": (lambda x, at: ndimage.map_coordinates(x, list(at), 1), table, POSITIVE),
    }


def products():
    image, kernel = floats(2, 5, 4, 2), floats(3, 2, 2, 4)
    convolve = partial(lax.conv_general_dilated, dimension_numbers=("NHWC", "HWIO", "NHWC"))

    def grouped(x, w):
        return convolve(x, w[:, :, :1], (1, 1), "VALID", feature_group_count=2)

    def pool(x, start=-inf, how=lax.max, **options):
        return lax.reduce_window(x, start, how, (1, 2, 3, 1), (1, 2, 1, 1), "SAME", **options)

    return {
        "matmuls": (lambda x, c: [x @ x.T, x.T @ x, x[0] @ x[1], x[0] @ c, c.mT @ x[0], c @ c.mT], X, CUBE),
        "einsums": (lambda x, c: [jnp.einsum(e, x, c) for e in ("ab,abc->c", "ab,abc->cab", "ab,cbd->dca")], X, CUBE),
        "attention": (lambda q: nn.dot_product_attention(q, q * 0.5, q, is_causal=True), image),
        "conv": (lambda x, w: convolve(x, w, (2, 1), "SAME", rhs_dilation=(1, 2)), image, kernel),
        "conv_spread": (lambda x, w: convolve(x, w, (1, 2), [(-1, 2), (1, -1)], lhs_dilation=(2, 3)), image, kernel),
        "conv_transpose": (lambda x, w: lax.conv_transpose(x, w, (2, 1), "SAME"), image[:1], kernel),
        "conv_grouped": (grouped, image, kernel),
        "conv_gradient": (jax.grad(lambda x, w: (grouped(x, w) ** 2).mean(), (0, 1)), image, kernel),
        "convolve": (lambda x, y: [jnp.convolve(x[0], y[0]), signal.convolve2d(x, y)], X, Y),
        "max_pool": (pool, image.round()),
        "min_pool": (partial(pool, start=inf, how=lax.min), image),
        "sum_pool": (partial(pool, start=0.0, how=lax.add, window_dilation=(1, 2, 1, 1)), image),
        "pool_gradient": (jax.grad(lambda x: (pool(x) ** 2).sum()), image),
        "pool_tangent": (lambda x: jax.jvp(pool, (x,), (x * x,))[1], image),
        "resize": (lambda x: [jax.image.resize(x, (3, 5), how) for how in ("nearest", "linear", "cubic")], X),
    }


def matrices():
    definite, tall = SQUARE @ SQUARE.T + np.eye(3, dtype=np.float32), floats(4, 3)
    options = [(left, turned) for left in (True, False) for turned in (True, False)]

    def triangular(a, b):
        return [lax.linalg.triangular_solve(a, b, left_side=left, transpose_a=turned) for left, turned in options]

    return {
        **each(jnp.linalg, "inv det slogdet cholesky eigvalsh", definite),
        **each(jnp.linalg, "qr pinv svdvals", tall),
        "solve": (jnp.linalg.solve, SQUARE, X.T),
        "mapped_solve": (jax.vmap(jnp.linalg.solve, (None, 0)), SQUARE, X),
        "large_slogdet": (jnp.linalg.slogdet, floats(2, 4, 4)),
        "lu": (linalg.lu, tall),
        "triangular": (triangular, definite, SQUARE),
        "cho_solve": (lambda a, b: linalg.cho_solve(linalg.cho_factor(a), b), definite, X[0]),
        "eigenvectors": (lambda a: [jnp.linalg.eigh(a, symmetrize_input=s)[1] ** 2 for s in (True, False)], definite),
        "singular_vectors": (lambda a: [part**2 for part in jnp.linalg.svd(a, full_matrices=False)], tall),
        "least_squares": (lambda a, b: jnp.linalg.lstsq(a, b)[0], tall, floats(4)),
        "exponential": (linalg.expm, SQUARE),
        "conjugate_gradients": (lambda a, b: jax.scipy.sparse.linalg.cg(a @ a.T + jnp.eye(3), b)[0], SQUARE / 3, X[0]),
    }


def complex_numbers():
    @jax.custom_vjp
    def turned(z):
        return z * (1 + 2j)

    turned.defvjp(lambda z: (turned(z), None), lambda _, gradient: (gradient * (3 + 1j),))

    def of_parts(function, real=X, imaginary=Y):
        return (lambda a, b: function(lax.complex(a, b)), real, imaginary)

    return {
        **{name: of_parts(f) for name, (f,) in each(jnp, "exp log sqrt tanh abs angle conj square cumsum").items()},
        "arithmetic": of_parts(lambda z: [z * z[::-1] / (z + 1j), z**3, z @ z.T, z[jnp.array([1, 0])].mean()]),
        "ffts": of_parts(lambda z: [jnp.fft.fft(z), jnp.fft.ifft2(z), jnp.fft.irfft(z, 4), jnp.fft.irfft2(z, (2, 5))]),
        "real_ffts": (lambda x: [jnp.fft.rfft(x), jnp.fft.rfft2(x), jnp.fft.fftshift(jnp.fft.fft(x, 5))], CUBE),
        "custom_gradient": of_parts(turned),
        "recurrence": of_parts(lambda z: lax.associative_scan(jnp.multiply, z, axis=1)),
    }


def draws():
    def drawn(function, *args):
        return (lambda key: function(key, *args), KEY)

    def in_loop(key, x):
        keys = random.split(random.wrap_key_data(key), 3)
        return lax.scan(lambda h, own: (h * random.bernoulli(own, 0.8, h.shape) + 1,) * 2, x, keys)

    return {
        **{name: drawn(f, (2, 3)) for name, (f,) in each(random, "bits uniform normal gumbel rademacher").items()},
        "narrow_bits": (lambda key: [random.bits(key, (5,), dtype) for dtype in ("uint8", "uint16")], KEY),
        "split": drawn(random.split, (2, 2)),
        "fold_in": (lambda key, i: jax.vmap(random.fold_in, (None, 0))(key, i), KEY, INTEGERS),
        "seed": (lambda seed: random.uniform(random.key(seed)), i32(-3)[0]),
        "randint": drawn(random.randint, (4,), -5, 100),
        "permutation": (random.permutation, KEY, KINKS),
        "categorical": (random.categorical, KEY, CUBE),
        "truncated_normal": (random.truncated_normal, KEY, -POSITIVE, UNIT),
        "gamma": (random.gamma, KEY, POSITIVE[0]),
        "in_loop": (in_loop, KEY, X),
    }


def control():
    @jax.custom_jvp
    def rounded(x, scale):
        return jnp.round(x * scale)

    rounded.defjvps(lambda tangent, _, x, scale: tangent * scale, None)

    @jax.custom_vjp
    def clipped(x):
        return x, x.argmax()

    clipped.defvjp(lambda x: (clipped(x), x), lambda x, gradients: (jnp.clip(gradients[0], -0.3, 0.3) * x,))

    def cell(h, x):
        return jnp.tanh(h * x + 1), (h + x, x.argmax())

    def switch(i, x):
        return lax.switch(i, [jnp.sin, jnp.cos, jnp.square], x)

    def halvings(x):
        return lax.while_loop(lambda c: c[0].sum() > 1, lambda c: (c[0] / 2, c[1] + 1), (lax.stop_gradient(x), 0))

    def unrolled(x, h):
        for _ in range(9):
            h = jnp.tanh(h * x)
            h = h + 0.5
        return h

    def root(x):
        def newton(f, start):
            return lax.fori_loop(0, 8, lambda _, y: y - f(y) / (2 * y), start)

        return lax.custom_root(lambda y: y * y - x, 1.0, newton, lambda g, y: y / g(1.0))

    return {
        "scan": (partial(lax.scan, cell), X[0], Y),
        "scan_reversed": (partial(lax.scan, cell, reverse=True), X[0], Y),
        "scan_of_nothing": (lambda h, xs: lax.scan(cell, h, xs[:0]), X[0], Y),
        "scan_in_scan": (lambda h, xs: lax.scan(lambda c, x: lax.scan(cell, c, x), h, xs), CUBE[0, 0], CUBE),
        "checkpoint": (partial(lax.scan, jax.checkpoint(cell)), X[0], Y),
        "fori_loop": (lambda x: lax.fori_loop(1, 3, lambda i, c: c.at[:, i].set(c[:, i - 1] * i), x), X),
        "map": (partial(lax.map, jnp.sin, batch_size=2), SQUARE),
        "cond": (lambda x: [lax.cond(x[0, 0] > limit, jnp.sin, jnp.exp, x) for limit in (-9, 9)], X),
        "switch": (lambda i, x: [switch(i + k, x) for k in range(4)], i32(0)[0], X),
        "mapped_switch": (jax.vmap(switch), i32(2, 0), X),
        "while_loop": (halvings, POSITIVE),
        "mapped_while_loop": (jax.vmap(halvings), POSITIVE * f32([1], [9])),
        "python_loop": (unrolled, X, Y),
        "custom_jvp": (lambda x, scale: rounded(x, jnp.sqrt(scale)), X[0], f32(0, 2, 3)),
        "custom_vjp": (jax.vmap(clipped), X),
        "custom_vjp_in_scan": (lambda h, xs: lax.scan(lambda c, x: clipped(c * x), h, xs), X[0], Y),
        "custom_root": (root, f32(2)[0]),
        "hessian": (jax.hessian(lambda x: nn.logsumexp(nn.softplus(x) * nn.relu(x))), X[0]),
        "gradient_of_scan": (jax.grad(lambda h, xs: lax.scan(cell, h, xs)[0].sum()), X[0], Y),
        "jit_twice": (lambda x: (f := jax.jit(lambda y: y * X))(f(x)), Y),
    }


def halves():
    def narrow(function, dtype):
        return (lambda x, y: function(x.astype(dtype), y.astype(dtype)), X, Y)

    functions = {
        "arithmetic": lambda x, y: nn.relu(x * y + 1) / 3,
        "softmax": lambda x, y: nn.softmax(x - y),
        "wide_product": lambda x, y: jnp.matmul(x, y.T, preferred_element_type=jnp.float32),
        "mean": lambda x, y: (x @ y.T).mean(),
    }
    return {
        **{f"{name}_{dtype}": narrow(f, dtype) for name, f in functions.items() for dtype in ("float16", "bfloat16")},
        "overflow": (lambda x: x.astype("float16") * 300, f32(1, 300)),
        "reduced_precision": (lambda x: lax.reduce_precision(x, 8, 7), X),
    }


GROUPS = [smooth, kinks, integers, shapes, indexing, products, matrices, complex_numbers, draws, control, halves]
